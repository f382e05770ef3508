//go:build linux

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
)

// pebble SECONDS starts an ACME server at $HOST:14000, whose certificates last that long.
// For any domain it checks $HOST:5001. authority/tls.pem is its directory's certificate,
// and root.pem the root of those that it issues.
func (r *rig) pebble(args []string) {
	pebble, dns, host := r.need("pebble"), r.need("pebble-challtestsrv"), r.Getenv("HOST")
	own := r.selfSign("authority")
	r.background("dns", r.program(dns, "-dns01", host+":8053", "-management", host+":8055",
		"-http01", "", "-https01", "", "-tlsalpn01", "", "-defaultIPv4", host, "-defaultIPv6", ""))
	r.write("pebble.json", fmt.Sprintf(`{"pebble": {"listenAddress": "%s:14000", "managementListenAddress": "%[1]s:15000",
		"certificate": %q, "privateKey": %[2]q, "tlsPort": 5001, "httpPort": 5002, "certificateValidityPeriod": %s}}`, host, own, args[0]))
	cmd := r.program(pebble, "-config", "pebble.json", "-dnsserver", host+":8053")
	cmd.Env = append(cmd.Env, "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0")
	r.background("pebble", cmd)
	r.awaitPort(host + ":8055")
	r.awaitPort(host + ":14000")
	r.awaitPort(host + ":15000")

	response, err := r.trusting(own, host).Get("https://" + host + ":15000/roots/0")
	r.Check(err)
	defer response.Body.Close()
	root, err := io.ReadAll(response.Body)
	r.Check(err)
	r.write("root.pem", string(root))
}

func (r *rig) awaitPort(address string) {
	r.await(func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// trusting returns a client that connects from an address, and trusts the certificates in a file.
func (r *rig) trusting(file, from string) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.ReadFile(file)))
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	return &http.Client{Timeout: patience, Transport: &http.Transport{
		DialContext: dialer.DialContext, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
	}}
}

// tunnel ADDRESS stands in for DNS: it sets $HTTPS_PROXY to a proxy that takes every name there.
func (r *rig) tunnel(args []string) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if near, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
			carry(r.test.Context(), near, args[0])
		}
	}))
	r.Defer(proxy.Close)
	r.Setenv("HTTPS_PROXY", proxy.URL)
}
