package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// Opening a store would create it, so each is looked for first: serving an empty one
// in place of a drive that is not mounted would look like the loss of everything.

// errNotSetUp means that init has not run to its end, which is the first account.
var errNotSetUp = errors.New("has not been set up")

func databasePath(cfg config.Config) string { return filepath.Join(cfg.DataDir, "meta.db") }
func blobsPath(cfg config.Config) string    { return filepath.Join(cfg.DataDir, "chunks") }

func createStores(ctx context.Context, cfg config.Config) (core.MetaStore, error) {
	if err := private.MkdirAll(cfg.DataDir); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	if _, err := disk.Open(blobsPath(cfg)); err != nil {
		return nil, err
	}
	return sqlite.Open(ctx, databasePath(cfg))
}

func (p *program) openMeta(ctx context.Context, cfg config.Config) (core.MetaStore, error) {
	if _, err := os.Stat(databasePath(cfg)); errors.Is(err, fs.ErrNotExist) {
		return nil, p.explainNoAccounts(ctx, cfg)
	}
	meta, err := sqlite.Open(ctx, databasePath(cfg))
	if err != nil {
		return nil, err
	}
	users, err := meta.Users(ctx)
	if err == nil && len(users) == 0 {
		err = p.explainNoAccounts(ctx, cfg)
	}
	if err != nil {
		return nil, errors.Join(err, meta.Close())
	}
	return meta, nil
}

// explainNoAccounts tells a new data folder from one that has lost its database,
// which init must not paper over with an empty one.
func (p *program) explainNoAccounts(ctx context.Context, cfg config.Config) error {
	if backend, err := openBlobs(cfg); err == nil {
		for _, err := range backend.List(ctx, "") {
			return cmp.Or(err, fmt.Errorf("the database %s is missing or empty, but %s holds files' content; restore the database, or move that folder away to start afresh",
				databasePath(cfg), blobsPath(cfg)))
		}
	}
	return fmt.Errorf("the data folder %s %w; check data_dir and that its drive is mounted, or run `%s`",
		cfg.DataDir, errNotSetUp, p.command("init --admin NAME"))
}

func openBlobs(cfg config.Config) (core.BlobBackend, error) {
	// Even a store with no blobs has a marker in it.
	if entries, err := os.ReadDir(blobsPath(cfg)); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil, fmt.Errorf("the folder %s, which holds every file's content, is missing or empty; mount its drive or restore it", blobsPath(cfg))
	}
	return disk.Open(blobsPath(cfg))
}

// withMeta makes a command's RunE of a function that needs only the metadata.
func (p *program) withMeta(run func(cmd *cobra.Command, args []string, meta core.MetaStore) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := p.loadConfig()
		if err != nil {
			return err
		}
		meta, err := p.openMeta(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		return errors.Join(run(cmd, args, meta), meta.Close())
	}
}
