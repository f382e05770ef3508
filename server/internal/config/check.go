package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hashicorp/go-hclog"
)

func (c *Config) checkLogLevel() error {
	if hclog.LevelFromString(c.LogLevel) == hclog.NoLevel {
		return fmt.Errorf("log_level is %q; use debug, info, warn or error", c.LogLevel)
	}
	return nil
}

// CheckPath refuses a path that cannot be the one that was meant. Errors call it name, and
// do not quote it: it may be a secret that was put where its file belongs.
func CheckPath(name, path string) error {
	switch {
	case path == "":
		return fmt.Errorf("%s is empty; write a path", name)
	case path == "~" || strings.HasPrefix(path, "~/"):
		return fmt.Errorf("%s starts with ~, but only a shell knows ~; write the whole path", name)
	case strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("%s holds a control character, so it is not a path; put one with backslashes in single quotes", name)
	}
	return nil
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
