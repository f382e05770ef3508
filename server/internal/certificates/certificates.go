// Package certificates provides the server's TLS certificate: the one that the
// config gives, the self-signed one that it makes, or one from an ACME authority.
//
// Each kind lies in files. [Load] reads them, and a [Keeper] goes on reading them
// while the server runs, so whatever renews a certificate need tell nobody.
package certificates

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/certs"
	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// ErrNone means that the certificate has yet to be made or issued.
var ErrNone = errors.New("there is no certificate")

// Pair is a certificate chain and its key.
type Pair struct{ tls.Certificate }

// Load reads the certificate of a config that has TLS.
func Load(cfg config.Config) (*Pair, error) {
	if cfg.Transport() == config.GivenCertificate {
		given, err := cfg.TLS.Certificate()
		if err != nil {
			return nil, err
		}
		return &Pair{given}, nil
	}
	both, err := private.ReadFile(Path(cfg))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNone, Path(cfg))
	} else if err != nil {
		return nil, err
	}
	kept, err := tls.X509KeyPair(both, both)
	if err != nil {
		return nil, fmt.Errorf("read the certificate %s: %w", Path(cfg), err)
	}
	return &Pair{kept}, nil
}

// Path returns the certificate's file, or nothing if it has none.
func Path(cfg config.Config) string {
	switch cfg.Transport() {
	case config.OwnCertificate:
		return OwnPath(cfg)
	case config.ACMECertificate:
		return cacheOf(cfg).path(cfg.Domain())
	default:
		return cfg.TLS.CertFile
	}
}

// Fingerprint is what an agent pins.
func (p *Pair) Fingerprint() string { return certs.Fingerprint(p.Leaf.Raw) }

// SelfSigned reports whether no authority vouches for it, so that agents must pin it.
func (p *Pair) SelfSigned() bool { return bytes.Equal(p.Leaf.RawIssuer, p.Leaf.RawSubject) }

// longestNotice is less than the 30 days before the end at which renewal is usual.
const longestNotice = 21 * 24 * time.Hour

// CheckDates says if the certificate is not valid at that time, or is overdue for renewal.
func (p *Pair) CheckDates(now time.Time) error {
	from, until := p.Leaf.NotBefore, p.Leaf.NotAfter
	switch {
	case now.Before(from):
		return fmt.Errorf("the certificate is not valid until %s", from.Format(time.RFC3339))
	case now.After(until):
		return fmt.Errorf("the certificate expired at %s", until.Format(time.RFC3339))
	case until.Sub(now) < min(until.Sub(from)/4, longestNotice):
		return fmt.Errorf("the certificate expires at %s", until.Format(time.RFC3339))
	}
	return nil
}

// Remedy is the next step after a complaint from [Pair.CheckDates].
func Remedy(cfg config.Config, p *Pair) string {
	switch {
	case cfg.Transport() == config.ACMECertificate:
		return "serve renews it by itself; its log says why that fails"
	case p.SelfSigned():
		return "agents that pinned it ignore its dates, and each must sign in again if you replace it"
	default:
		return "renew it, as agents stop while it is not valid; serve picks up new files by itself"
	}
}
