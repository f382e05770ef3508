// Craft-cloud-plugin-sftp is a blob store plugin that keeps a server's file
// contents on an SFTP server, such as a NAS. docs/backends.md lists its options.
package main

import (
	"context"

	"github.com/craft-cloud/craft-cloud/backends/sftp"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins"
)

func main() {
	plugins.ServeBlobs(func(ctx context.Context, config plugins.Config) (core.BlobBackend, error) {
		return sftp.Open(ctx, config.Options)
	})
}
