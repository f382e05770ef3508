package config

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/net/idna"
)

const letsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

// ACME is the authority that issues the certificate. It is on if its terms are accepted.
type ACME struct {
	AcceptTerms bool   `toml:"accept_terms"`
	Email       string `toml:"email"`
	Directory   string `toml:"directory"`
	CA          string `toml:"ca"`
	CAFile      string `toml:"ca_file"`
}

// Roots returns those by which the directory is trusted, or nil for the system's.
func (a ACME) Roots() *x509.CertPool {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(a.CA)) {
		return nil
	}
	return roots
}

// Domain returns the host of public_url as a certificate spells it, or nothing.
func (c *Config) Domain() string {
	u, err := url.Parse(c.PublicURL)
	if err != nil {
		return ""
	}
	ascii, err := idna.Lookup.ToASCII(u.Hostname())
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(ascii, ".")
}

func (c *Config) checkACME(found toml.MetaData) error {
	wanted := slices.ContainsFunc(found.Keys(), func(key toml.Key) bool {
		return len(key) > 1 && strings.EqualFold(key[:2].String(), "tls.acme")
	})
	if !wanted {
		return nil
	}
	a := c.TLS.ACME
	directory, directoryErr := url.Parse(a.Directory)
	contact, contactErr := mail.ParseAddress(a.Email)
	switch {
	case directoryErr != nil || directory.Scheme != "https" || directory.Hostname() == "" || directory.User != nil:
		return fmt.Errorf("tls.acme.directory must be the https:// address of an ACME directory, such as %q", letsEncrypt)
	case !a.AcceptTerms:
		return fmt.Errorf("[tls.acme] needs accept_terms = true, by which you agree to the terms of service of %s; to do without ACME, remove the table", directory.Hostname())
	case c.TLS.Cert != "":
		return errors.New("[tls.acme] gets a certificate, and [tls] gives one too; keep one")
	case c.BehindProxy:
		return errors.New("[tls.acme] cannot work with behind_proxy, as the authority would meet the proxy; let the proxy get the certificate, and remove the table")
	case !strings.Contains(c.Domain(), ".") || !hostName.MatchString(c.Domain()):
		return errors.New(`[tls.acme] needs the server's full domain name in public_url, above the first [table], as in public_url = "https://files.example.com"`)
	case a.Email != "" && (contactErr != nil || contact.Address != a.Email):
		return fmt.Errorf(`tls.acme.email is %q; write one address, such as "admin@example.com", or leave it out`, a.Email)
	case a.CA != "" && a.Roots() == nil:
		return errors.New("tls.acme.ca holds no PEM certificate; name the authority's root in tls.acme.ca_file")
	}
	return nil
}
