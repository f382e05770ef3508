package client_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"testing"
	"time"
)

// trusted is a certificate for 127.0.0.1 that this process takes for one of the system's.
var trusted tls.Certificate

// TestMain comes before the system's certificates are read, which happens once.
func TestMain(m *testing.M) {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	roots, failure := os.CreateTemp("", "roots-*.pem")
	if err := errors.Join(err, failure, pem.Encode(roots, &pem.Block{Type: "CERTIFICATE", Bytes: der}), roots.Close()); err != nil {
		panic(err)
	}
	defer os.Remove(roots.Name())
	if err := os.Setenv("SSL_CERT_FILE", roots.Name()); err != nil {
		panic(err)
	}
	trusted = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	m.Run()
}

func TestAnHTTPSProxyIsNotHeldToThePin(t *testing.T) {
	server, _ := newTLSServer(t)
	setProxy(t, "HTTPS_PROXY", withUser(newProxy(t, server, trusted), "hunter2"))
	checkPinThrough(t, server)
}
