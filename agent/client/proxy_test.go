package client_test

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/platform/certs"
)

const madeUpServer = "nas.test:8420"

// newProxy tunnels to one server under a made-up name, for one user. With a certificate it speaks HTTPS.
func newProxy(t *testing.T, server *httptest.Server, certificates ...tls.Certificate) *httptest.Server {
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("ana:hunter2")):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect || r.Host != madeUpServer:
			w.WriteHeader(http.StatusForbidden)
		default:
			tunnel(t, w, server.Listener.Addr().String())
		}
	}))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	if proxy.TLS = (&tls.Config{Certificates: certificates}); certificates != nil {
		proxy.StartTLS()
	} else {
		proxy.Start()
	}
	t.Cleanup(proxy.Close)
	return proxy
}

func tunnel(t *testing.T, w http.ResponseWriter, address string) {
	far, err := net.Dial("tcp", address)
	near, _, failure := http.NewResponseController(w).Hijack()
	if err != nil || failure != nil {
		t.Error(err, failure)
		return
	}
	defer near.Close()
	defer far.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(far, near) }()
	_, _ = io.Copy(near, far)
}

// setProxy leaves only the given variables set.
func setProxy(t *testing.T, namesAndValues ...string) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	for i := 0; i < len(namesAndValues); i += 2 {
		t.Setenv(namesAndValues[i], namesAndValues[i+1])
	}
}

func withUser(proxy *httptest.Server, password string) string {
	return strings.Replace(proxy.URL, "://", "://ana:"+password+"@", 1)
}

func probeAt(t *testing.T, address, pinned string) error {
	return client.New("https://"+address, "", client.NewTransport(pinned, nil)).Probe(t.Context())
}

func checkPinThrough(t *testing.T, server *httptest.Server) {
	t.Helper()
	shown := certs.Fingerprint(server.Certificate().Raw)
	if err := probeAt(t, madeUpServer, shown); err != nil {
		t.Error(err)
	}
	for _, pinned := range []string{"", certs.Fingerprint([]byte("the old one"))} {
		err := probeAt(t, madeUpServer, pinned)
		if untrusted, ok := errors.AsType[*client.CertificateError](err); !ok || untrusted.Fingerprint != shown {
			t.Errorf("got %v, want to be shown %s", err, shown)
		}
	}
}

func TestThePinHoldsThroughAProxy(t *testing.T) {
	server, _ := newTLSServer(t)
	address := withUser(newProxy(t, server), "hunter2")
	setProxy(t, "HTTPS_PROXY", address)
	checkPinThrough(t, server)
	setProxy(t, "https_proxy", strings.TrimPrefix(address, "http://"), "no_proxy", "other.test")
	checkPinThrough(t, server)
}

func TestAProxysFailureNamesItAndNotItsPassword(t *testing.T) {
	server, _ := newTLSServer(t)
	proxy, gone := newProxy(t, server), newProxy(t, server)
	gone.Close()
	posing := newProxy(t, server, server.TLS.Certificates...) // the pin is not for a proxy
	for _, test := range []struct{ proxy, server, want string }{
		{withUser(proxy, "hunter3"), madeUpServer, proxy.URL + ": it wants a user name and password"},
		{withUser(proxy, "hunter2"), "other.test", proxy.URL + ": it did not connect to the server (HTTP 403)"},
		{withUser(gone, "hunter2"), madeUpServer, gone.URL + " cannot be used"},
		{withUser(posing, "hunter2"), madeUpServer, posing.URL + " cannot be used (tls: failed to verify"},
		{withUser(proxy, "hunter#2"), madeUpServer, "HTTPS_PROXY should read like"},
		{withUser(proxy, "2/hunter"), madeUpServer, "HTTPS_PROXY should read like"},
		{"ftp://ana:hunter2@proxy.test", madeUpServer, "HTTPS_PROXY should read like"},
	} {
		setProxy(t, "HTTPS_PROXY", test.proxy)
		err := probeAt(t, test.server, certs.Fingerprint(server.Certificate().Raw))
		_, blamesServer := errors.AsType[*client.CertificateError](err)
		if wantMessage(t, err, test.want); err != nil && (strings.Contains(err.Error(), "hunter") || blamesServer) {
			t.Errorf("%s: got %v", test.proxy, err)
		}
	}
}
