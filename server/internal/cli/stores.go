package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

func (p *program) suggestInit(err error) error {
	if errors.Is(err, stores.ErrNotSetUp) {
		return fmt.Errorf("%w; check %s and that its drives are mounted, or run `%s`", err, p.configPath, p.command("init --admin NAME"))
	}
	return err
}

// openStores is for a command that needs the content too.
func (p *program) openStores(ctx context.Context, cmd *cobra.Command, cfg config.Config) (*stores.Pair, error) {
	pair, err := stores.Choose(cfg, quietLog(cmd, cfg)).Open(ctx)
	return pair, p.suggestInit(err)
}

// withMeta makes a command's RunE of a function that needs only the metadata.
func (p *program) withMeta(run func(cmd *cobra.Command, args []string, meta core.MetaStore) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := p.loadConfig()
		if err != nil {
			return err
		}
		meta, err := stores.Choose(cfg, quietLog(cmd, cfg)).OpenMeta(cmd.Context())
		if err != nil {
			return p.suggestInit(err)
		}
		return errors.Join(run(cmd, args, meta), meta.Close())
	}
}
