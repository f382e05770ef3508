//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// balance URL... hands each connection to the next of those servers that takes it, and sets $URL.
func (r *rig) balance(urls []string) {
	listener, err := net.Listen("tcp", r.Getenv("HOST")+":0")
	r.Check(err)
	r.Defer(func() { listener.Close() })
	scheme, _, _ := strings.Cut(urls[0], "://")
	r.Setenv("URL", scheme+"://"+listener.Addr().String())
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(client, urls, turn)
		}
	}()
}

func forward(client net.Conn, urls []string, turn int) {
	defer client.Close()
	for i := range urls {
		_, address, _ := strings.Cut(urls[(turn+i)%len(urls)], "://")
		if server, err := net.Dial("tcp", address); err == nil {
			go func() {
				_, _ = io.Copy(server, client) // Either end may be killed.
				server.Close()
			}()
			_, _ = io.Copy(client, server)
			return
		}
	}
}

// ask returns the status and the body of an answer, or else the error.
func ask(method, url, token string, body []byte) string {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s\n", response.StatusCode, answer)
}

// signin PASSWORD URL... tries ana's password at each, and prints the answers.
func (r *rig) signIn(args []string) {
	body, err := json.Marshal(api.LoginRequest{Username: "ana", Password: args[0], DeviceName: "script"})
	r.Check(err)
	for _, url := range args[1:] {
		fmt.Fprint(r.Stdout(), ask(http.MethodPost, url+"/api/v1/auth/login", "", body))
	}
}

// poll URL SINCE starts to wait there for changes, with $TOKEN.
func (r *rig) poll(args []string) {
	url, token := fmt.Sprintf("%s/api/v1/changes?since=%s&wait=%.0f", args[0], args[1], api.MaxWait.Seconds()), r.Getenv("TOKEN")
	polled := make(chan string, 1)
	go func() { polled <- ask(http.MethodGet, url, token, nil) }()
	select {
	case answer := <-polled:
		r.Fatalf("the poll did not wait: %s", answer)
	case <-time.After(time.Second):
		r.polled = polled
	}
}

// polled prints the answer to the poll, which must come before its time is up.
func (r *rig) awaitPoll([]string) {
	select {
	case answer := <-r.polled:
		fmt.Fprint(r.Stdout(), answer)
	case <-time.After(api.MaxWait / 2):
		r.Fatalf("the poll was not woken")
	}
}

// join starts the twin with the server's config, but for its own port and data folder.
func (r *rig) join([]string) {
	r.Check(os.WriteFile(r.MkAbs("twin.toml"), []byte(r.ReadFile("server.toml")), 0o600))
	r.editConfig("twin.toml", func(config table) { config["listen"], config["data_dir"] = r.Getenv("HOST")+":0", "twin/data" })
	r.start([]string{twin})
}
