package certificates

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// ownYears is long because agents pin the certificate, and each must be told of a new one.
const ownYears = 25

// Subject is what a certificate calls the server.
type Subject struct {
	Names     []string
	Addresses []net.IP
}

// OwnPath is the self-signed certificate's file. It holds the key too, so that no crash can leave half of a pair.
func OwnPath(cfg config.Config) string { return filepath.Join(cfg.DataDir, "tls.pem") }

// EnsureOwn makes the server's own certificate, if it needs one and has none.
func EnsureOwn(cfg config.Config, subject Subject) (made bool, err error) {
	if cfg.Transport() != config.OwnCertificate {
		return false, nil
	}
	if _, err := os.Stat(OwnPath(cfg)); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := private.MkdirAll(cfg.DataDir); err != nil {
		return false, err
	}
	return true, writeOwn(cfg, subject)
}

// RotateOwn replaces the server's own certificate, even a damaged one. The old
// one is first saved under a new name, which it returns.
func RotateOwn(cfg config.Config, subject Subject) (retired string, err error) {
	old, err := private.ReadFile(OwnPath(cfg))
	if err != nil {
		return "", err
	}
	retired = filepath.Join(cfg.DataDir, "tls-until-"+time.Now().Format(time.DateOnly)+"-"+rand.Text()[:8]+".pem")
	if err := private.WriteFile(retired, old); err != nil {
		return "", err
	}
	return retired, writeOwn(cfg, subject)
}

func writeOwn(cfg config.Config, subject Subject) error {
	pair, err := selfSign(subject)
	if err != nil {
		return fmt.Errorf("make a certificate: %w", err)
	}
	return private.WriteFile(OwnPath(cfg), pair)
}

// ReadOwn returns nothing if the server has not made one.
func ReadOwn(cfg config.Config) ([]byte, error) {
	pinned, err := private.ReadFile(OwnPath(cfg))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return pinned, err
}

// CarryOwn gives a new data folder the certificate that agents have pinned.
func CarryOwn(from, to config.Config) error {
	pinned, err := ReadOwn(from)
	if err != nil {
		return err
	}
	return KeepOwn(pinned, to)
}

// KeepOwn saves what [ReadOwn] returned, and never replaces another certificate.
func KeepOwn(pinned []byte, to config.Config) error {
	if len(pinned) == 0 {
		return nil
	}
	there, err := private.ReadFile(OwnPath(to))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return private.WriteFile(OwnPath(to), pinned)
	case err == nil && !bytes.Equal(there, pinned):
		return fmt.Errorf("%s is not the certificate that this server's agents trust; move it away, or choose another data_dir", OwnPath(to))
	}
	return err
}

// selfSign returns a new certificate and its key, in PEM.
func selfSign(subject Subject) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Craft Cloud"},
		NotBefore:             time.Now().AddDate(0, 0, -1), // for clients whose clock is behind
		NotAfter:              time.Now().AddDate(ownYears, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		DNSNames:              subject.Names,
		IPAddresses:           subject.Addresses,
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
