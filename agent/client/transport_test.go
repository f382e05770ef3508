package client_test

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/platform/certs"
)

func TestParseServer(t *testing.T) {
	for typed, want := range map[string]string{
		"nas.local:8420":               "https://nas.local:8420",
		"HTTPS://nas.local/craft/\r\n": "https://nas.local/craft",
		"http://127.0.0.1:8420/":       "http://127.0.0.1:8420",
		"http://[::1]:8420":            "http://[::1]:8420",
		"http://localhost:8420":        "http://localhost:8420",
	} {
		if got, err := client.ParseServer(typed); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", typed, got, err, want)
		}
	}
	for typed, want := range map[string]string{
		"":                            "should read like",
		"ftp://nas.local":             "should read like",
		"https://nas.local:port":      "should read like",
		"https://ana:secret@nas.test": "no user name",
		"https://nas.local?":          "? or #",
		"https://nas.local/#top":      "? or #",
		"http://nas.local:8420":       "use https://nas.local:8420",
		"http://192.0.2.7":            "plain HTTP",
		"http://0.0.0.0:8420":         "plain HTTP",
		"http://127.0.0.1.nas.test":   "plain HTTP",
		"http://localhost.nas.test":   "plain HTTP",
	} {
		t.Run(typed, func(t *testing.T) { wantMessage(t, errorOf(client.ParseServer(typed)), want) })
	}
}

// newTLSServer counts the requests that reach it.
func newTLSServer(t *testing.T) (server *httptest.Server, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		jsonOf(info)(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, requests
}

func TestOnlyThePinnedCertificateIsTrusted(t *testing.T) {
	server, requests := newTLSServer(t)
	shown := certs.Fingerprint(server.Certificate().Raw)
	for pinned, want := range map[string]string{"": "does not know", certs.Fingerprint([]byte("the old one")): "has changed"} {
		for call, err := range everyCall(t.Context(), client.New(server.URL, "token", client.NewTransport(pinned, nil))) {
			if untrusted, ok := errors.AsType[*client.CertificateError](err); !ok || untrusted.Fingerprint != shown || untrusted.Pinned != pinned {
				t.Errorf("%s: got %v, want to be shown %s", call, err, shown)
			}
			wantMessage(t, err, want)
		}
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("%d requests reached a server that is not trusted", n)
	}
	if err := client.New(server.URL, "", client.NewTransport(shown, nil)).Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTheWrongSchemeIsNamed(t *testing.T) {
	probe := func(url string) error { return client.New(url, "", client.NewTransport("", nil)).Probe(t.Context()) }
	secure, _ := newTLSServer(t)
	wantMessage(t, probe(strings.Replace(secure.URL, "https:", "http:", 1)), "write its address with https://")

	plain := httptest.NewServer(jsonOf(info))
	defer plain.Close()
	wantMessage(t, probe(strings.Replace(plain.URL, "http:", "https:", 1)), "does not speak HTTPS")
}
