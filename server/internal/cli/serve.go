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
			return p.serve(ctx, cfg, readOnly, newLog(cmd, hclog.LevelFromString(cfg.LogLevel)))
		},
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "refuse every change to files and history")
	return cmd
}

func (p *program) serve(ctx context.Context, cfg config.Config, readOnly bool, log hclog.Logger) (err error) {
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
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if readOnly {
		log.Info("read-only: changes are refused, and gc does not run")
	} else if err := prepareForWrites(ctx, pair, log, &upkeep); err != nil {
		return err
	}
	certificate, err := p.loadCertificate(cfg)
	if err != nil {
		return err
	}
	listener, err := p.listen(cfg, certificate, log)
	if err != nil {
		return err
	}
	defer paceCollector()()
	options := server.Options{
		Log: log, TrustedProxies: cfg.Proxies(), Mark: pair.Mark, StoredBytesPerUser: int64(cfg.StoredBytesPerUser), AtRest: releaseMemory,
		ReadOnly: readOnly, PublicURL: cfg.PublicURL, BehindProxy: cfg.BehindProxy,
	}
	if certificate != nil {
		options.Certificate = fingerprint(certificate)
	}
	s := server.New(pair.Meta, pair.Blobs, options)
	defer s.Close()
	if !readOnly {
		upkeep.Go(func() { collectDaily(ctx, cfg, pair, log) })
	}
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

func (p *program) listen(cfg config.Config, pair *tls.Certificate, log hclog.Logger) (net.Listener, error) {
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
