package cli

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/certs"
	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// certificateYears is long because agents pin it, and each must be told of a new one.
const certificateYears = 25

var errNoCertificate = errors.New("needs TLS, and there is no certificate")

// ownCertificatePath holds the key too, so that no crash can leave half of a pair.
func ownCertificatePath(cfg config.Config) string { return filepath.Join(cfg.DataDir, "tls.pem") }

// loadCertificate returns nil if the server speaks plain HTTP.
func (p *program) loadCertificate(cfg config.Config) (*tls.Certificate, error) {
	switch cfg.Transport() {
	case config.PlainHTTP:
		return nil, nil
	case config.GivenCertificate:
		pair, err := cfg.TLS.Certificate()
		return &pair, err
	}
	path, again := ownCertificatePath(cfg), p.command("init --admin NAME")
	pair, err := tls.LoadX509KeyPair(path, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listening on %s %w: run `%s` again to make one, give one under [tls], or set behind_proxy. "+
			"If another server uses the same stores, copy its tls.pem to %s", cfg.Listen, errNoCertificate, again, cfg.DataDir)
	} else if err != nil {
		return nil, fmt.Errorf("read the certificate %s: %w; restore it, or delete it and run `%s` for one that every agent must confirm anew", path, err, again)
	}
	return &pair, nil
}

func fingerprint(pair *tls.Certificate) string { return certs.Fingerprint(pair.Certificate[0]) }

// ensureCertificate makes the server's own certificate, if it needs one and has none.
func ensureCertificate(cfg config.Config) (made bool, err error) {
	if cfg.Transport() != config.OwnCertificate {
		return false, nil
	}
	if _, err := os.Stat(ownCertificatePath(cfg)); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	pair, err := selfSigned(describeHost(cfg.Listen))
	if err != nil {
		return false, fmt.Errorf("make a certificate: %w", err)
	}
	if err := private.MkdirAll(cfg.DataDir); err != nil {
		return false, err
	}
	return true, private.WriteFile(ownCertificatePath(cfg), pair)
}

// readOwnCertificate returns nothing if the server has not made one.
func readOwnCertificate(cfg config.Config) ([]byte, error) {
	pinned, err := os.ReadFile(ownCertificatePath(cfg))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return pinned, err
}

// carryCertificate gives a new data folder the certificate that agents have pinned.
func carryCertificate(from, to config.Config) error {
	pinned, err := readOwnCertificate(from)
	if err != nil {
		return err
	}
	return keepCertificate(pinned, to)
}

func keepCertificate(pinned []byte, to config.Config) error {
	if len(pinned) == 0 {
		return nil
	}
	there, err := os.ReadFile(ownCertificatePath(to))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return private.WriteFile(ownCertificatePath(to), pinned)
	case err == nil && !bytes.Equal(there, pinned):
		return fmt.Errorf("%s is not the certificate that this server's agents trust; move it away, or choose another data_dir", ownCertificatePath(to))
	}
	return err
}

// selfSigned returns a new certificate and its key, in PEM.
func selfSigned(h host) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Craft Cloud"},
		NotBefore:             time.Now().AddDate(0, 0, -1), // for clients whose clock is behind
		NotAfter:              time.Now().AddDate(certificateYears, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		DNSNames:              h.names,
		IPAddresses:           h.addresses,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...,
	), nil
}
