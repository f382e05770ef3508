package host

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// newIdentity makes the host's half of mutual TLS for one process: its settings,
// and its certificate as PEM. go-plugin adds the plugin's certificate to them.
//
// This is go-plugin's AutoMTLS but for the curve. That uses P-521, which TLS
// libraries need not accept, and a plugin may be built on any.
func newIdentity() (*tls.Config, string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Craft Cloud server"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), // It is used once, now.
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		IsCA:        true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, "", err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      x509.NewCertPool(),
		ServerName:   "localhost",
	}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), nil
}

// checkHandshake explains what is wrong with a plugin's first line, or returns it as go-plugin wants it.
func checkHandshake(line string) (string, error) {
	line = strings.TrimRight(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")), "=")
	fields := strings.Split(line, "|")
	if len(fields) < 5 || fields[0] != "1" || fields[4] != "grpc" {
		return "", fmt.Errorf("it printed %.100q instead of a handshake, so it may not be a Craft Cloud plugin", line)
	}
	version, err := strconv.Atoi(fields[1])
	if err != nil {
		return "", fmt.Errorf("its handshake has %.20q for a version", fields[1])
	}
	if want := int(wire.Handshake.ProtocolVersion); version != want {
		return "", wrongVersion("version %d of the plugin protocol", version, want)
	}
	if address, _ := netip.ParseAddrPort(fields[3]); fields[2] != "unix" && (fields[2] != "tcp" || !address.Addr().IsLoopback()) {
		return "", fmt.Errorf("it listens on %.20q at %.100q; it must use a Unix socket, or TCP on 127.0.0.1", fields[2], fields[3])
	}
	if len(fields) < 6 || !isCertificate(fields[5]) {
		return "", errors.New("its handshake does not end in a TLS certificate, as DER in base64")
	}
	return line, nil
}

func isCertificate(text string) bool {
	der, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil {
		_, err = x509.ParseCertificate(der)
	}
	return err == nil
}

// wrongVersion names the older side. The format has a %d for a version.
func wrongVersion(format string, has, want int) error {
	older := "the plugin"
	if has > want {
		older = "Craft Cloud"
	}
	return fmt.Errorf("it speaks "+format+" and this server speaks %d; upgrade %s", has, want, older)
}
