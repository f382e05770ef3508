package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/server"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

func (p *program) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server until it is interrupted or sent SIGTERM. Requests that are
running then get 20 seconds to finish.`,
		Example: `  craft-cloud-server serve
  craft-cloud-server serve --config /etc/craft-cloud.toml`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.loadConfig()
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // A second signal ends the program at once.
			log := hclog.New(&hclog.LoggerOptions{Output: cmd.ErrOrStderr(), Level: hclog.LevelFromString(cfg.LogLevel)})
			return p.serve(ctx, cfg, log)
		},
	}
}

func (p *program) serve(ctx context.Context, cfg config.Config, log hclog.Logger) (err error) {
	meta, err := p.openMeta(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, meta.Close()) }()
	backend, err := openBlobs(cfg)
	if err != nil {
		return err
	}
	listener, err := p.listen(cfg, log)
	if err != nil {
		return err
	}
	s := server.New(meta, backend, server.Options{Log: log, TrustedProxies: cfg.Proxies()})
	defer s.Close()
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
	log = log.With("version", console.Version(), "data", cfg.DataDir)
	if pair == nil {
		log.Info("serving", "url", "http://"+listener.Addr().String())
		return listener, nil
	}
	log.Info("serving", "url", "https://"+listener.Addr().String(), "fingerprint", fingerprint(pair))
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*pair}, NextProtos: []string{"http/1.1"}}), nil
}

func (p *program) configCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check",
		Short:   "Check the config file and the files that it names, and change nothing",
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
			transport := map[config.Transport]string{
				config.PlainHTTP:        "plain HTTP",
				config.GivenCertificate: "TLS with the certificate in [tls]",
				config.OwnCertificate:   "TLS with the certificate that init makes",
			}[cfg.Transport()]
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid.\nListens on %s, by %s.\nKeeps its data in %s.\n",
				p.configPath, cfg.Listen, transport, cfg.DataDir)
			return err
		},
	}
}
