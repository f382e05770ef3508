//go:build linux

package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/certs"
)

// withTLS gives the server a certificate, since it makes none for a loopback address.
func withTLS(_ context.Context, c *craft) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0), IPAddresses: []net.IP{loopback.IP},
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	c.config += fmt.Sprintf("[tls]\ncert = %q\nkey = %q\n",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	c.scheme, c.login = "https", []string{"--fingerprint", certs.Fingerprint(cert)}
	return errors.Join(certErr, keyErr)
}

func withPlugin(ctx context.Context, c *craft) error {
	plugin, err := findOrBuildPlugin(ctx, c.options)
	c.config += fmt.Sprintf("[blobs]\nbackend = \"plugin\"\ncommand = [%q]\n", plugin)
	return err
}
