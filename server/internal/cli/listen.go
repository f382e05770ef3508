package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/platform/gather"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// listen also returns what tells the fingerprint of the certificate that is shown, or nil for plain HTTP.
func (p *program) listen(_ context.Context, cfg config.Config, log hclog.Logger) (_ net.Listener, shown func() string, _ error) {
	pair, err := p.loadCertificate(cfg)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; see that the address is this machine's and the port is free, or change listen in %s", err, p.configPath)
	}
	log = log.With("version", console.Version(), "data", cfg.DataDir, "meta", cfg.Meta.Backend, "blobs", cfg.Blobs.Backend)
	if pair == nil {
		log.Info("serving", "url", "http://"+listener.Addr().String())
		return listener, nil, nil
	}
	log.Info("serving", "url", "https://"+listener.Addr().String(), "fingerprint", fingerprint(pair))
	secured := tls.NewListener(gather.Listener{Listener: listener}, &tls.Config{Certificates: []tls.Certificate{*pair}, NextProtos: []string{"http/1.1"}})
	return secured, func() string { return fingerprint(pair) }, nil
}
