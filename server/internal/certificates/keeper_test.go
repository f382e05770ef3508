package certificates

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/crypto/acme"

	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

const day = 24 * time.Hour

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// issue returns a certificate from some authority, valid from now, and its key.
func issue(t *testing.T, life time.Duration) (cert, key string) {
	public, secret, err := ed25519.GenerateKey(nil)
	must(t, err)
	certDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{NotBefore: time.Now(), NotAfter: time.Now().Add(life)},
		&x509.Certificate{Subject: pkix.Name{CommonName: "Authority"}}, public, secret)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(secret)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

// rig is a folder, and a keeper of the certificate in it.
type rig struct {
	*Keeper
	t      *testing.T
	dir    string
	mu     sync.Mutex
	output bytes.Buffer
}

func newRig(t *testing.T) *rig { return &rig{t: t, dir: t.TempDir()} }

func (r *rig) write(name, text string) {
	must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func (r *rig) config(text string) config.Config {
	cfg, err := config.Parse(text, r.dir)
	must(r.t, err)
	return cfg
}

func (r *rig) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Output: &r.output, Mutex: &r.mu})
}

func (r *rig) keep(cfg config.Config) {
	first, err := Load(cfg)
	must(r.t, err)
	r.Keeper = NewKeeper(cfg, first, r.logger())
}

func (r *rig) give(cert, key string) {
	r.write("cert", cert)
	r.write("key", key)
	r.keep(r.config("tls = {cert_file = 'cert', key_file = 'key'}"))
}

// expectLog wants a line for each text since it was last called, and no other.
func (r *rig) expectLog(texts ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.output.Reset()
	logged := r.output.String()
	for _, text := range texts {
		if !strings.Contains(logged, text) {
			r.t.Errorf("the log lacks %q:\n%s", text, logged)
		}
	}
	if strings.Count(logged, "\n") != len(texts) {
		r.t.Errorf("want %d lines in the log:\n%s", len(texts), logged)
	}
}

// expectShown lets the keeper read for a while, and then wants a handshake to get that chain.
func (r *rig) expectShown(want string) {
	r.t.Helper()
	time.Sleep(5*readEvery + readEvery/2)
	synctest.Wait()
	shown, err := r.TLSConfig().GetCertificate(&tls.ClientHelloInfo{})
	must(r.t, err)
	var got []byte
	for _, der := range shown.Certificate {
		got = append(got, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	if string(got) != want {
		r.t.Errorf("it shows\n%s\nwant\n%s", got, want)
	}
}

func TestARenewalIsShownOnlyOnceItIsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		old, oldKey := issue(t, 90*day)
		renewed, renewedKey := issue(t, 90*day)
		intermediate, _ := issue(t, 900*day)
		r.give(old, oldKey)
		go r.Run(t.Context())
		r.expectShown(old)
		r.expectLog()

		must(t, os.Remove(filepath.Join(r.dir, "cert")))
		r.expectShown(old)
		r.expectLog("keeping the old certificate")
		for _, step := range []struct{ file, text, why string }{
			{"cert", "", "is empty"},
			{"cert", renewed[:100], "failed to find any PEM data"},
			{"cert", renewed + intermediate[:100], "does not match"},
			{"key", renewedKey, "cut short"},
		} {
			r.write(step.file, step.text)
			r.expectShown(old)
			r.expectLog(step.why)
		}

		r.write("cert", renewed)
		r.expectShown(renewed)
		r.expectLog("showing a new certificate: fingerprint=" + r.Fingerprint())
		r.write("cert", "\ufeff"+strings.ReplaceAll(renewed+intermediate, "\n", "\r\n"))
		r.expectShown(renewed + intermediate)
		r.expectLog("showing a new certificate")
	})
}

func TestARotationIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		cfg := r.config("listen = '192.0.2.7:8420'")
		_, err := EnsureOwn(cfg, Subject{})
		must(t, err)
		r.keep(cfg)
		go r.Run(t.Context())

		_, err = RotateOwn(cfg, Subject{})
		must(t, err)
		both, err := ReadOwn(cfg)
		must(t, err)
		cert, _ := pem.Decode(both)
		r.expectShown(string(pem.EncodeToMemory(cert)))
		r.expectLog("showing a new certificate", "with --fingerprint "+r.Fingerprint())
	})
}

func TestTheEndIsWarnedOfDaily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.give(issue(t, 90*day))
		for _, step := range []struct {
			after time.Duration
			want  []string
		}{
			{68 * day, nil},
			{2 * day, []string{"expires at 2000-03-31"}},
			{day / 2, nil},
			{day / 2, []string{"renew it"}},
			{19*day - time.Hour, []string{"expires at"}},
			{2 * time.Hour, []string{"expired at"}},
		} {
			time.Sleep(step.after)
			r.remind()
			r.expectLog(step.want...)
		}
	})
}

func TestNoHandshakeReachesTheAuthority(t *testing.T) {
	authority := httptest.NewTLSServer(http.NotFoundHandler())
	defer authority.Close()
	r := newRig(t)
	r.write("root", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Certificate().Raw})))
	cfg := r.config("public_url = 'https://files.craft.test'\n[tls.acme]\naccept_terms = true\nca_file = 'root'\ndirectory = '" + authority.URL + "'")
	r.Keeper = NewKeeper(cfg, nil, r.logger())
	for _, name := range []string{"files.craft.test", "other.craft.test", ""} {
		for _, protocols := range [][]string{nil, {acme.ALPNProto}, {acme.ALPNProto, "http/1.1"}} {
			if _, err := r.TLSConfig().GetCertificate(&tls.ClientHelloInfo{ServerName: name, SupportedProtos: protocols}); err == nil {
				t.Errorf("%q with %q got a certificate", name, protocols)
			}
		}
	}
	r.expectLog() // this authority refuses every request, which would be logged
}
