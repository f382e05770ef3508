// Bench-disk-plugin serves the server's own disk store as a plugin, so that the
// benchmark can show what the plugin protocol alone costs.
package main

import (
	"context"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins"
)

func main() {
	plugins.ServeBlobs(func(_ context.Context, config plugins.Config) (core.BlobBackend, error) {
		return disk.Open(filepath.Join(config.Dir, "chunks"))
	})
}
