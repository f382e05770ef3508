package certificates

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// These keep within Let's Encrypt's five failures an hour, and autocert's own pause of a minute.
const (
	firstRetry   = 2 * time.Minute
	longestRetry = time.Hour
)

// issuer gets the certificate from an ACME authority, by the TLS-ALPN-01 challenge.
type issuer struct {
	domain  string
	manager *autocert.Manager
	log     hclog.Logger
}

func newIssuer(cfg config.Config, log hclog.Logger) *issuer {
	settings, domain := cfg.TLS.ACME, cfg.Domain()
	log = log.With("domain", domain, "authority", settings.Directory)
	network := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: settings.Roots()}, IdleConnTimeout: time.Minute}
	return &issuer{domain: domain, log: log, manager: &autocert.Manager{
		Prompt:     autocert.AcceptTOS, // the config has accept_terms
		Email:      settings.Email,
		HostPolicy: autocert.HostWhitelist(domain),
		Cache:      loggedCache{cacheOf(cfg), log},
		Client: &acme.Client{
			DirectoryURL: settings.Directory,
			UserAgent:    "craft-cloud",
			HTTPClient:   &http.Client{Transport: witness{network, cfg.Listen, log}, Timeout: time.Minute},
		},
	}}
}

// isChallenge reports whether the manager would answer hello with a challenge's token, and never with an order.
func (i *issuer) isChallenge(hello *tls.ClientHelloInfo) bool {
	return hello.ServerName == i.domain && slices.Equal(hello.SupportedProtos, []string{acme.ALPNProto})
}

// obtain sends the certificate, from the cache or else from the authority.
// From then on the manager renews it, into the cache.
func (i *issuer) obtain(ctx context.Context, issued chan<- *Pair) {
	// The manager would order for a client, so this poses as one that takes ECDSA.
	hello := &tls.ClientHelloInfo{ServerName: i.domain, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}}
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		certificate, err := i.manager.GetCertificate(hello)
		if err == nil {
			issued <- &Pair{*certificate}
			return
		}
		i.log.Error("no certificate was issued, so agents cannot connect", "error", err, "retry_in", pause.String(),
			"next", "mend the cause, which the lines above may give; restart serve to try again sooner")
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
