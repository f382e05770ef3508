package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/platform/gather"
	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// listen also returns what tells the fingerprint of the certificate that is shown, or nil for plain HTTP.
// The certificate is kept current until ctx ends.
func (p *program) listen(ctx context.Context, cfg config.Config, log hclog.Logger) (_ net.Listener, shown func() string, _ error) {
	pair, err := p.loadCertificate(cfg)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; see that the address is this machine's and the port is free and allowed to this user, or change listen in %s", err, p.configPath)
	}
	banner := log.With("version", console.Version(), "data", cfg.DataDir, "meta", cfg.Meta.Backend, "blobs", cfg.Blobs.Backend)
	url := "https://" + listener.Addr().String()
	switch {
	case cfg.Transport() == config.PlainHTTP:
		banner.Info("serving", "url", "http://"+listener.Addr().String())
		return listener, nil, nil
	case pair == nil:
		banner.Info("serving once a certificate is issued", "url", url, "domain", cfg.Domain(), "authority", cfg.TLS.ACME.Directory)
	default:
		banner.Info("serving", "url", url, "fingerprint", pair.Fingerprint())
	}
	keeper := certificates.NewKeeper(cfg, pair, log)
	go keeper.Run(ctx)
	return tls.NewListener(gather.Listener{Listener: listener}, keeper.TLSConfig()), keeper.Fingerprint, nil
}

// loadCertificate returns nil for plain HTTP, and while an authority has issued none.
func (p *program) loadCertificate(cfg config.Config) (*certificates.Pair, error) {
	transport := cfg.Transport()
	if transport == config.PlainHTTP {
		return nil, nil
	}
	pair, err := certificates.Load(cfg)
	none := errors.Is(err, certificates.ErrNone)
	switch {
	case err == nil, transport == config.GivenCertificate:
		return pair, err
	case transport == config.ACMECertificate && none:
		return nil, nil
	case transport == config.ACMECertificate:
		return nil, fmt.Errorf("%w; delete that file, and serve will get a new one", err)
	case none:
		return nil, fmt.Errorf("listening on %s needs TLS, and %w: run `%s` again to make one, give one under [tls], or set behind_proxy. "+
			"If another server uses the same stores, copy its tls.pem there", cfg.Listen, err, p.command("init --admin NAME"))
	default:
		return nil, fmt.Errorf("%w; restore it, or run `%s` for one that every agent must confirm anew", err, p.command("cert rotate"))
	}
}
