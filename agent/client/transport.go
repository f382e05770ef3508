package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/certs"
)

// ParseServer checks a server's address as a person typed it, and returns its
// plain form. One without a scheme is HTTPS.
func ParseServer(typed string) (string, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	u, err := url.Parse(typed)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return "", errors.New("the server's address should read like https://nas.local:8420")
	case u.User != nil || strings.ContainsAny(typed, "?#"):
		return "", errors.New("the server's address should have no user name, password, ? or # in it")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return "", fmt.Errorf("plain HTTP would show your password and files to the network; use https://%s", u.Host)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// CertificateError means that the server showed a certificate which is not trusted.
type CertificateError struct {
	Fingerprint string // of the one shown
	Pinned      string // the one expected, if there is one
	Cause       error  // why the system does not trust it, if none is pinned
}

func (e *CertificateError) Error() string {
	if e.Pinned != "" {
		return fmt.Sprintf("the server's certificate has changed: its fingerprint is %s, not the trusted %s", e.Fingerprint, e.Pinned)
	}
	return fmt.Sprintf("this machine does not know the server's certificate, whose fingerprint is %s; the system's check said: %v", e.Fingerprint, e.Cause)
}

// Transport carries requests over the network.
type Transport struct{ *http.Transport }

// NewTransport trusts only the certificate with the given fingerprint, or without
// one whatever the system trusts.
//
// It speaks HTTP/1.1, so each request under way has a connection of its own and a
// small one never queues behind a large one.
func NewTransport(pinned string) Transport {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if pinned != "" {
		config.InsecureSkipVerify = true // the pin is a stricter check than a chain and a name
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if shown := certs.Fingerprint(state.PeerCertificates[0].Raw); shown != pinned {
				return &CertificateError{Fingerprint: shown, Pinned: pinned}
			}
			return nil
		}
	}
	return Transport{&http.Transport{
		DialContext:         dial,
		TLSClientConfig:     config,
		MaxIdleConnsPerHost: 48,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
}

// RoundTrip says in plain words why no connection was made. An untrusted
// certificate is a [CertificateError].
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == "https" {
		req = req.WithContext(context.WithValue(req.Context(), underTLS{}, true))
	}
	resp, err := t.Transport.RoundTrip(req)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, &CertificateError{Fingerprint: certs.Fingerprint(untrusted.UnverifiedCertificates[0].Raw), Cause: untrusted.Err}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return nil, errors.New("what answers there does not speak HTTPS; check the port, or write http:// for a server on this machine")
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, fmt.Errorf("the server cannot be reached (%w); check the network, the address, and that the server is running", failure.Err)
	}
	return resp, err
}
