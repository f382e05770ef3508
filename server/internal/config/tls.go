package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
)

// TLS is a certificate chain and its private key, in PEM, or else where to get them.
type TLS struct {
	Cert     string `toml:"cert"`
	CertFile string `toml:"cert_file"`
	Key      string `toml:"key"`
	KeyFile  string `toml:"key_file"`
	ACME     ACME   `toml:"acme"`
}

func (t *TLS) complete(dir string) error {
	switch {
	case t.Cert == "" && t.Key == "":
		return nil
	case t.Key == "":
		return errors.New("a certificate needs its key: set tls.key_file or tls.key")
	case t.Cert == "":
		return errors.New("a key needs its certificate: set tls.cert_file or tls.cert")
	}
	for _, file := range []*string{&t.CertFile, &t.KeyFile} {
		if *file != "" {
			*file = resolve(dir, *file)
		}
	}
	_, err := t.parse()
	return err
}

// Certificate returns the one that is given, as its files are now.
func (t TLS) Certificate() (_ tls.Certificate, err error) {
	if t.CertFile != "" {
		t.Cert, err = readText(t.CertFile)
	}
	if t.KeyFile != "" && err == nil {
		t.Key, err = readText(t.KeyFile)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	return t.parse()
}

func (t TLS) parse() (tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
	if err != nil {
		return pair, fmt.Errorf("tls.cert and tls.key are not a PEM certificate and its unencrypted key (paths go in cert_file and key_file): %w", err)
	}
	// The parser passes over a broken intermediate, without which agents would not trust the rest.
	if len(pair.Certificate) < strings.Count(t.Cert, "-----BEGIN CERTIFICATE-----") {
		return pair, errors.New("tls.cert has a certificate that is cut short or damaged; copy the whole chain again")
	}
	return pair, nil
}
