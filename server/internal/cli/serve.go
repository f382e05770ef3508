package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/platform/gather"
	"github.com/craft-cloud/craft-cloud/server"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

func (p *program) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server until it is interrupted or sent SIGTERM. Requests that are
running then get 20 seconds to finish. It also runs gc once a day.`,
		Example: `  craft-cloud-server serve
  craft-cloud-server serve --config /etc/craft-cloud.toml`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.loadConfig()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return p.serve(ctx, cfg, newLog(cmd, hclog.LevelFromString(cfg.LogLevel)))
		},
	}
}

func (p *program) serve(ctx context.Context, cfg config.Config, log hclog.Logger) (err error) {
	pair, err := stores.Choose(cfg, log).Open(ctx)
	if err != nil {
		return p.suggestInit(err)
	}
	defer func() { err = errors.Join(err, pair.Close()) }()
	lock, err := pair.LockForServing()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := pair.Probe(ctx); errors.Is(err, core.ErrNoSpace) {
		log.Warn("uploads will be refused until there is room", "error", err)
	} else if err != nil {
		return err
	}
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := reconcileAtStart(ctx, pair, log, &upkeep); err != nil {
		return fmt.Errorf("check the database against the blob store: %w", err)
	}
	listener, err := p.listen(cfg, log)
	if err != nil {
		return err
	}
	defer paceCollector()()
	s := server.New(pair.Meta, pair.Blobs, server.Options{
		Log: log, TrustedProxies: cfg.Proxies(), Mark: pair.Mark, StoredBytesPerUser: int64(cfg.StoredBytesPerUser), AtRest: releaseMemory,
	})
	defer s.Close()
	upkeep.Go(func() { collectDaily(ctx, cfg, pair, log) })
	return s.Serve(ctx, listener)
}

func (p *program) listen(cfg config.Config, log hclog.Logger) (net.Listener, error) {
	pair, err := p.loadCertificate(cfg)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; see that the address is this machine's and the port is free, or change listen in %s", err, p.configPath)
	}
	log = log.With("version", console.Version(), "data", cfg.DataDir, "meta", cfg.Meta.Backend, "blobs", cfg.Blobs.Backend)
	if pair == nil {
		log.Info("serving", "url", "http://"+listener.Addr().String())
		return listener, nil
	}
	log.Info("serving", "url", "https://"+listener.Addr().String(), "fingerprint", fingerprint(pair))
	return tls.NewListener(gather.Listener{Listener: listener}, &tls.Config{Certificates: []tls.Certificate{*pair}, NextProtos: []string{"http/1.1"}}), nil
}

func (p *program) configCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check",
		Short:   "Check the config file and the files that it names, without opening the stores",
		Example: "  craft-cloud-server config check --config /etc/craft-cloud.toml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.loadConfig()
			if err != nil {
				return err
			}
			// Before init there is no certificate of the server's own, and that is no mistake.
			if _, err := p.loadCertificate(cfg); err != nil && !errors.Is(err, errNoCertificate) {
				return err
			}
			choice := stores.Choose(cfg, hclog.NewNullLogger())
			if err := choice.Check(); err != nil {
				return fmt.Errorf("%s: %w", p.configPath, err)
			}
			transport := map[config.Transport]string{
				config.PlainHTTP:        "plain HTTP",
				config.GivenCertificate: "TLS with the certificate in [tls]",
				config.OwnCertificate:   "TLS with the certificate that init makes",
			}[cfg.Transport()]
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid.\nListens on %s, by %s.\nKeeps accounts and history in %s.\nKeeps content in %s.\n",
				p.configPath, cfg.Listen, transport, choice.MetaName(), choice.BlobsName())
			return err
		},
	}
}
