package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server"
	"github.com/craft-cloud/craft-cloud/server/internal/audit"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

// remoteStoreCalls hides the round trips to a store in another process. No lane alone can take Postgres's ten connections.
const remoteStoreCalls = 3

func (p *program) serveCommand() *cobra.Command {
	var readOnly bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server until it is interrupted or sent SIGTERM. Requests that are
running then get 20 seconds to finish. It also runs gc once a day.

With --read-only, files and history can be read but not changed, and gc does not
run. People can still sign in, and manage their passwords, tokens and keys.`,
		Example: `  craft-cloud-server serve
  craft-cloud-server serve --config /etc/craft-cloud.toml
  craft-cloud-server serve --read-only`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.loadConfig()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return p.serve(ctx, cfg, readOnly, newLog(cmd, cfg))
		},
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "refuse every change to files and history")
	return cmd
}

func (p *program) serve(wanted context.Context, cfg config.Config, readOnly bool, log hclog.Logger) (err error) {
	starting := true
	defer func() {
		if starting && wanted.Err() != nil { // a stop is no failure, however early it comes
			log.Info("stopped while starting")
			err = nil
		}
	}()
	pair, err := stores.Choose(cfg, log).Open(wanted)
	if err != nil {
		return p.suggestInit(err)
	}
	defer func() { err = errors.Join(err, pair.Close()) }()
	lock, err := pair.LockForServing()
	if err != nil {
		return err
	}
	defer lock.Close()
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	ctx, stop := context.WithCancel(wanted)
	defer stop()
	if readOnly {
		log.Info("read-only: changes are refused, and gc does not run")
	} else if err := prepareForWrites(ctx, pair, log, &upkeep); err != nil {
		return err
	}
	listener, shown, err := p.listen(ctx, cfg, log)
	if err != nil {
		return err
	}
	defer paceCollector()()
	options := server.Options{
		Log: log, TrustedProxies: cfg.Proxies(), Mark: pair.Mark, StoredBytesPerUser: int64(cfg.StoredBytesPerUser), AtRest: releaseMemory,
		ReadOnly: readOnly, PublicURL: cfg.PublicURL, BehindProxy: cfg.BehindProxy, Certificate: shown,
		Limits: cfg.Limits, Audit: audit.In(cfg.DataDir), MetricsToken: cfg.Metrics.Token,
	}
	if cfg.Meta.Backend != config.BackendSQLite {
		options.StoreCalls = remoteStoreCalls
	}
	s := server.New(pair.Meta, pair.Blobs, options)
	defer s.Close()
	if !readOnly {
		upkeep.Go(func() { collectDaily(ctx, cfg, pair, log) })
	}
	starting = false
	return s.Serve(ctx, listener)
}

func prepareForWrites(ctx context.Context, pair *stores.Pair, log hclog.Logger, upkeep *sync.WaitGroup) error {
	if err := pair.Probe(ctx); errors.Is(err, core.ErrNoSpace) {
		log.Warn("uploads will be refused until there is room", "error", err)
	} else if err != nil {
		return err
	}
	if err := reconcileAtStart(ctx, pair, log, upkeep); err != nil {
		return fmt.Errorf("check the database against the blob store: %w", err)
	}
	return nil
}
