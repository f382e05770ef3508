//go:build linux

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestLive(t *testing.T) {
	commands := map[string]command{
		"team": plain((*rig).team), "wifi": plain((*rig).wifi), "ops": plain((*rig).ops),
		"request": plain((*rig).request), "base64": plain((*rig).base64),
	}
	for _, name := range []string{"alice", "bob", "ci"} {
		commands[name] = plain(func(r *rig, args []string) { r.exits(append([]string{"0", name}, args...)) })
	}
	runScripts(t, "testdata/live", commands)
}

// team USER... starts a server with the live space studio, in which those accounts may write.
func (r *rig) team(users []string) {
	r.setup(nil)
	r.exits([]string{"0", server, "space", "create", "studio"})
	for _, user := range users {
		if user != "ana" {
			r.withPassword(server, "user", "add", user)
		}
		r.exits([]string{"0", server, "space", "grant", "studio", user, "--scope", "write"})
	}
}

// ops TOKEN KEY BASE OPS... writes to studio as a script does, and prints the answer.
func (r *rig) ops(args []string) {
	body := fmt.Sprintf(`{"base": %q, "ops": [%s]}`, args[2], strings.Join(args[3:], ","))
	req, err := http.NewRequestWithContext(r.test.Context(), http.MethodPost, r.Getenv("URL")+"/api/v1/spaces/studio/ops", strings.NewReader(body))
	r.Check(err)
	req.Header = http.Header{"Authorization": {"Bearer " + args[0]}, "Idempotency-Key": {args[1]}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	r.Check(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	r.Check(err)
	if _, _ = r.Stdout().Write(answer); resp.StatusCode != http.StatusOK {
		r.Fatalf("status %d: %s", resp.StatusCode, answer)
	}
}

// base64 NAME FILE sets $NAME to a file's content.
func (r *rig) base64(args []string) {
	r.Setenv(args[0], base64.StdEncoding.EncodeToString([]byte(r.ReadFile(args[1]))))
}

// link is a way to the server that can be cut.
type link struct {
	up  atomic.Pointer[context.Context] // ends when it is cut
	cut context.CancelFunc
}

// wifi on|off works a link to the server. The first use sets $WIFI to its address.
func (r *rig) wifi(args []string) {
	if args[0] == "off" {
		r.link.cut()
		return
	}
	up, cut := context.WithCancel(r.test.Context())
	r.link.cut = cut
	if r.link.up.Swap(&up) != nil {
		return
	}
	listener, err := net.Listen("tcp", r.Getenv("HOST")+":0")
	r.Check(err)
	r.Defer(func() { listener.Close() })
	r.Setenv("WIFI", "http://"+listener.Addr().String())
	_, address, _ := strings.Cut(r.Getenv("URL"), "://")
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go carry(*r.link.up.Load(), near, address)
		}
	}()
}

func carry(up context.Context, near net.Conn, address string) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(up, "tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	up, hangUp := context.WithCancel(up)
	defer hangUp()
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		go func() {
			_, _ = io.Copy(to, from) // however it ends, the connection is over
			hangUp()
		}()
	}
	<-up.Done()
}
