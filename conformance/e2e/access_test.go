//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/platform/certs"
)

func TestAccess(t *testing.T) {
	runScripts(t, "testdata/access", map[string]command{
		"request": plain((*rig).request), "readonly": plain((*rig).readOnly),
		"sshagent": plain((*rig).sshAgent), "front": plain((*rig).front),
	})
}

// request TOKEN METHOD ROUTE [BODY] calls the server's API, and prints the answer.
func (r *rig) request(args []string) {
	fmt.Fprint(r.Stdout(), ask(args[1], r.Getenv("URL")+"/api/v1/"+args[2], args[0], []byte(strings.Join(args[3:], " "))))
}

// readonly starts `serve --read-only`.
func (r *rig) readOnly([]string) {
	r.background(server, r.command(server, "serve", "--read-only"))
	r.await(func() error { return r.logged([]string{server, servingAt.String()}) })
}

// sshagent starts an ssh-agent for this script alone, and sets $SSH_AUTH_SOCK.
func (r *rig) sshAgent([]string) {
	dir, err := os.MkdirTemp("", "ssh") // a socket's path must be short
	r.Check(err)
	r.Defer(func() { os.RemoveAll(dir) })
	path, err := exec.LookPath("ssh-agent")
	r.Check(err)
	r.background("ssh-agent", r.program(path, "-D", "-a", dir+"/agent"))
	r.await(func() error { return r.logged([]string{"ssh-agent", "SSH_AUTH_SOCK"}) })
	r.Setenv("SSH_AUTH_SOCK", dir+"/agent")
}

// front NAME puts a proxy with TLS before the server, and sets $NAME to its address and
// $FRONT_PIN to its fingerprint. It keeps the last sign-in by key that it passed on in NAME.json.
// If the server has TLS, $PIN is its fingerprint.
func (r *rig) front(args []string) {
	target, err := url.Parse(r.Getenv("URL"))
	r.Check(err)
	proxy, kept := httputil.NewSingleHostReverseProxy(target), r.MkAbs(args[0]+".json")
	proxy.Transport = client.NewTransport(r.Getenv("PIN"), nil)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/key-login") {
			body, _ := io.ReadAll(request.Body) // the script reads the file, and so sees a failure
			_ = os.WriteFile(kept, body, 0o600)
			request.Body = io.NopCloser(bytes.NewReader(body))
		}
		proxy.ServeHTTP(w, request)
	}))
	r.Defer(front.Close)
	r.Setenv(args[0], front.URL)
	r.Setenv("FRONT_PIN", certs.Fingerprint(front.Certificate().Raw))
}
