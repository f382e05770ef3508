package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// errProxyAddress quotes nothing, since there is no telling which part is the password.
var errProxyAddress = errors.New("HTTPS_PROXY should read like http://proxy.example:3128 or http://USER:PASSWORD@proxy.example:3128, with any / ? # or % in the password written as %2F %3F %23 or %25")

// proxyFinder returns the proxy to a server, or nil to connect directly.
type proxyFinder func(server *url.URL) (*url.URL, error)

func proxiesFromEnvironment() proxyFinder {
	config := httpproxy.FromEnvironment()
	address := strings.TrimSpace(config.HTTPSProxy)
	proxy, mistake := parseProxy(address)
	// Package httpproxy would skip a proxy that it cannot read, so it is asked only about NO_PROXY.
	unlessExempt := (&httpproxy.Config{HTTPSProxy: "proxy.invalid", NoProxy: config.NoProxy}).ProxyFunc()
	return func(server *url.URL) (*url.URL, error) {
		if used, _ := unlessExempt(server); used == nil || address == "" || isLoopback(server.Hostname()) {
			return nil, nil
		}
		return proxy, mistake
	}
}

// parseProxy returns an address that has its scheme and port.
func parseProxy(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || proxyPorts[u.Scheme] == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errProxyAddress
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), proxyPorts[u.Scheme])
	}
	return u, nil
}

// proxyOf passes an HTTPS proxy off as a plain one, which [dial] then secures.
// Left to net/http, it would be held to the server's pin.
func proxyOf(req *http.Request) (*url.URL, error) {
	proxy := routeOf(req.Context()).proxy
	if proxy != nil && proxy.Scheme == "https" {
		return &url.URL{Scheme: "http", User: proxy.User, Host: proxy.Host}, nil
	}
	return proxy, nil
}

func secureProxy(ctx context.Context, plain net.Conn, proxy *url.URL) (net.Conn, error) {
	conn := tls.Client(plain, &tls.Config{ServerName: proxy.Hostname(), MinVersion: tls.VersionTLS12})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close() // the handshake's failure says more
		return nil, err
	}
	return conn, nil
}

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, answer *http.Response) error {
	switch answer.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusProxyAuthRequired:
		return errors.New("it wants a user name and password that it knows (HTTP 407); put them in HTTPS_PROXY, as in http://USER:PASSWORD@HOST:PORT")
	}
	return fmt.Errorf("it did not connect to the server (HTTP %d); if the server is on your own network, add its name to NO_PROXY", answer.StatusCode)
}

// explainProxied names the proxy, without its user or password.
func explainProxied(proxy *url.URL, err error) error {
	name := proxy.Scheme + "://" + proxy.Host
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "proxyconnect" {
		return fmt.Errorf("the proxy %s cannot be used (%w); check HTTPS_PROXY, or add the server's name to NO_PROXY", name, failure.Err)
	}
	return fmt.Errorf("through the proxy %s: %w", name, explain(err))
}
