package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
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
type Transport struct {
	limit   *Limit
	proxies proxyFinder

	mu   sync.Mutex
	pool *http.Transport
	pace *pace // under which the pool's connections were made
}

// NewTransport trusts only the certificate with the given fingerprint, or without
// one whatever the system trusts. It keeps to the limit, which may be nil, and
// honours HTTPS_PROXY and NO_PROXY.
//
// It speaks HTTP/1.1, so each request under way has a connection of its own and a
// small one never queues behind a large one.
func NewTransport(pinned string, limit *Limit) *Transport {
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
	limit = cmp.Or(limit, new(Limit))
	return &Transport{limit: limit, proxies: proxiesFromEnvironment(), pool: &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return dial(ctx, network, address, limit)
		},
		Proxy:                  proxyOf,
		OnProxyConnectResponse: checkTunnel,
		TLSClientConfig:        config,
		MaxIdleConnsPerHost:    48,
		IdleConnTimeout:        time.Minute,
		DisableCompression:     true,
	}}
}

// connections begins anew when the limit has changed, since a socket's buffer stays sized for the old rate.
func (t *Transport) connections() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := t.limit.pace.Load(); now != t.pace {
		t.pool.CloseIdleConnections()
		t.pool, t.pace = t.pool.Clone(), now
	}
	return t.pool
}

// RoundTrip says in plain words why no connection was made. An untrusted
// certificate is a [CertificateError].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	proxy, err := t.proxies(req.URL)
	if err != nil {
		return nil, err
	}
	ctx := context.WithValue(req.Context(), routeKey{}, route{secure: req.URL.Scheme == "https", proxy: proxy})
	resp, err := t.connections().RoundTrip(req.WithContext(ctx))
	if err != nil && proxy != nil {
		return nil, explainProxied(proxy, err)
	}
	return resp, explain(err)
}

func explain(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &CertificateError{Fingerprint: certs.Fingerprint(untrusted.UnverifiedCertificates[0].Raw), Cause: untrusted.Err}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return errors.New("what answers there does not speak HTTPS; check the port, or write http:// for a server on this machine")
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return fmt.Errorf("the server cannot be reached (%w); check the network, the address, and that the server is running", failure.Err)
	}
	return err
}
