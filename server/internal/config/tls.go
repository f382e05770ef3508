package config

import (
	"crypto/tls"
	"errors"
	"fmt"
)

// TLS is a certificate chain and its private key, in PEM.
type TLS struct {
	Cert     string `toml:"cert"`
	CertFile string `toml:"cert_file"`
	Key      string `toml:"key"`
	KeyFile  string `toml:"key_file"`
}

func (c *Config) checkTLS() error {
	switch {
	case c.TLS.Cert == "" && c.TLS.Key == "":
		return nil
	case c.TLS.Key == "":
		return errors.New("a certificate needs its key: set tls.key_file or tls.key")
	case c.TLS.Cert == "":
		return errors.New("a key needs its certificate: set tls.cert_file or tls.cert")
	}
	_, err := c.TLS.Certificate()
	return err
}

// Certificate returns the one that the file gives.
func (t TLS) Certificate() (tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
	if err != nil {
		return pair, fmt.Errorf("tls.cert and tls.key are not a PEM certificate and its unencrypted key (paths go in cert_file and key_file): %w", err)
	}
	return pair, nil
}
