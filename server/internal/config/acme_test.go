package config

import (
	"strings"
	"testing"
)

func TestACMEMistakesAreNamed(t *testing.T) {
	const public, table = "public_url = 'https://files.example.com'\n", "[tls.acme]\naccept_terms = true\n"
	for text, want := range map[string]string{
		public + "[TLS.Acme]":                       "needs accept_terms = true",
		public + "tls.acme.email = 'a@example.com'": "terms of service of acme-v02.api.letsencrypt.org",
		table:                                  "full domain name in public_url",
		"public_url = 'https://nas'\n" + table: "full domain name",
		"public_url = 'https://192.0.2.7'\n" + table:                 "full domain name",
		"public_url = 'https://[2001:db8::1]'\n" + table:             "full domain name",
		"public_url = 'https://*.example.com'\n" + table:             "full domain name",
		public + table + "email = 'Ana <a@example.com>'":             "line 4: tls.acme.email",
		public + table + "directory = 'http://ca.example/directory'": "line 4: tls.acme.directory must be",
		public + table + "ca = 'root.pem'":                           "holds no PEM certificate",
		public + table + "ca_file = 'absent'":                        "tls.acme.ca_file names no file",
		public + "tls.cert = 'c'\ntls.acme.accept_terms = true":      "keep one",

		public + "behind_proxy = true\ntrusted_proxies = ['::1']\n" + table: "let the proxy get the certificate",
	} {
		if _, err := Parse(text, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDomainIsSpeltAsInACertificate(t *testing.T) {
	for address, want := range map[string]string{
		"https://Files.Example.com:8420/art": "files.example.com",
		"https://files.example.com.":         "files.example.com",
		"https://bücher.example":             "xn--bcher-kva.example",
	} {
		c, err := Parse("public_url = '"+address+"'\ntls.acme.accept_terms = true", t.TempDir())
		if err != nil || c.Domain() != want {
			t.Errorf("%s: got %q, %v", address, c.Domain(), err)
		}
	}
}
