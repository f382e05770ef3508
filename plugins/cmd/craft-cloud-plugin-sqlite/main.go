// Craft-cloud-plugin-sqlite is a metadata store plugin: the server's own SQLite
// store, in a process of its own. It uses every call of the protocol, and is the
// model for other metadata plugins.
//
// Its one option is path, the database file. The default is meta.db in the
// plugin's private folder.
package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins"
)

func main() { plugins.ServeMeta(open) }

func open(ctx context.Context, config plugins.Config) (core.MetaStore, error) {
	path := filepath.Join(config.Dir, "meta.db")
	for name, value := range config.Options {
		switch {
		case name != "path":
			return nil, fmt.Errorf("there is no option %q; the only one is path", name)
		case !filepath.IsAbs(value):
			return nil, fmt.Errorf("the option path must be absolute, and %q is not", value)
		case !config.Scratch:
			path = value
		}
	}
	config.Log.Debug("opening the database", "path", path)
	return sqlite.Open(ctx, path)
}
