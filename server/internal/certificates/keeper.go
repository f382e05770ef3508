package certificates

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/crypto/acme"

	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

const (
	// The files are polled, as events miss a link that is pointed elsewhere, and some mounts have none.
	readEvery   = time.Second
	remindEvery = 24 * time.Hour
)

// Keeper holds the certificate that a running server shows.
type Keeper struct {
	cfg    config.Config
	log    hclog.Logger
	issuer *issuer // nil without ACME
	shown  atomic.Pointer[Pair]

	// These belong to Run.
	lastRead string // the chain, or why there was none
	warning  string
	warnedAt time.Time
}

// NewKeeper starts from what [Load] returned. Only with ACME may that be nil.
func NewKeeper(cfg config.Config, first *Pair, log hclog.Logger) *Keeper {
	k := &Keeper{cfg: cfg, log: log}
	if first != nil {
		k.shown.Store(first)
		k.lastRead = first.chain()
	}
	if cfg.Transport() == config.ACMECertificate {
		k.issuer = newIssuer(cfg, log)
	}
	return k
}

// TLSConfig is for the listener. No handshake reads the certificate's files, or asks anything of an authority.
func (k *Keeper) TLSConfig() *tls.Config {
	protocols := []string{"http/1.1"}
	if k.issuer != nil {
		protocols = append(protocols, acme.ALPNProto)
	}
	return &tls.Config{NextProtos: protocols, GetCertificate: k.certificateFor}
}

func (k *Keeper) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if k.issuer != nil && k.issuer.isChallenge(hello) {
		return k.issuer.manager.GetCertificate(hello)
	}
	if pair := k.shown.Load(); pair != nil {
		return &pair.Certificate, nil
	}
	return nil, errors.New("the authority has not issued a certificate yet")
}

// Fingerprint returns that of the certificate now shown, or nothing if there is none yet.
func (k *Keeper) Fingerprint() string {
	if pair := k.shown.Load(); pair != nil {
		return pair.Fingerprint()
	}
	return ""
}

// Run keeps the certificate current until ctx ends. With ACME, the listener must be open.
func (k *Keeper) Run(ctx context.Context) {
	issued := make(chan *Pair, 1)
	if k.issuer != nil {
		go k.issuer.obtain(ctx, issued)
	}
	for {
		k.remind()
		select {
		case <-ctx.Done():
			return
		case pair := <-issued: // it serves even if it could not be saved
			k.show(pair)
		case <-time.After(readEvery):
			k.reload()
		}
	}
}

// reload acts only when the files say something new, so that each trouble is logged once.
func (k *Keeper) reload() {
	pair, err := Load(k.cfg)
	before := k.lastRead
	if err == nil {
		if k.lastRead = pair.chain(); k.lastRead != before {
			k.show(pair)
		}
	} else if k.lastRead = err.Error(); k.lastRead != before && k.shown.Load() != nil {
		k.log.Warn("keeping the old certificate, as its files cannot be used", "error", err, "next", "mend them before serve next starts")
	}
}

func (k *Keeper) show(pair *Pair) {
	old := k.shown.Swap(pair)
	if old != nil && old.chain() == pair.chain() {
		return
	}
	k.log.Info("showing a new certificate", "fingerprint", pair.Fingerprint(), "expires", pair.Leaf.NotAfter.Format(time.RFC3339))
	if old == nil || old.Fingerprint() == pair.Fingerprint() || !old.SelfSigned() && !pair.SelfSigned() {
		return
	}
	next := "run `craft-cloud-agent login` on each machine, with no --fingerprint"
	if pair.SelfSigned() {
		next = "run `craft-cloud-agent login` on each machine, with --fingerprint " + pair.Fingerprint()
	}
	k.log.Warn("agents that trusted the old certificate will stop", "next", next)
}

func (k *Keeper) remind() {
	pair := k.shown.Load()
	if pair == nil {
		return
	}
	if err := pair.CheckDates(time.Now()); err != nil && (err.Error() != k.warning || time.Since(k.warnedAt) >= remindEvery) {
		k.warning, k.warnedAt = err.Error(), time.Now()
		k.log.Warn(k.warning, "next", Remedy(k.cfg, pair))
	}
}

// chain tells pairs apart also where only an intermediate differs.
func (p *Pair) chain() string { return string(bytes.Join(p.Certificate.Certificate, nil)) }
