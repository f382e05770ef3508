package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
)

var (
	epoch = core.Epoch{1}
	info  = api.Info{Product: api.Product, MinProtocol: api.Protocol, MaxProtocol: api.Protocol, Chunkers: []string{chunker.Name}}
)

// clientOf returns a client of whatever the handler stands for.
func clientOf(t *testing.T, handler http.HandlerFunc) *client.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return client.New(server.URL, "token", client.NewTransport("", nil))
}

// ours marks a handler's answers as a real server's.
func ours(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(api.HeaderEpoch, epoch.String())
		handler(w, r)
	}
}

func text(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func jsonOf[T any](value T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(value) }
}

func blobOf(data string) core.Blob {
	return core.Blob{Kind: core.BlobChunk, ID: core.HashBlob([]byte(data)), Data: []byte(data)}
}

func errorOf[T any](_ T, err error) error { return err }

// everyCall makes each kind of request, and returns how they ended.
func everyCall(ctx context.Context, c *client.Client) map[string]error {
	blob := blobOf("a chunk")
	_, _, loginErr := c.Login(ctx, api.LoginRequest{})
	return map[string]error{
		"Probe":        c.Probe(ctx),
		"Login":        loginErr,
		"Space":        errorOf(c.Space(ctx)),
		"RevokeDevice": c.RevokeDevice(ctx, core.DeviceID{1}),
		"Tree":         errorOf(c.Tree(ctx)),
		"Changes":      errorOf(c.Changes(ctx, 0, core.CommitID{}, false)),
		"Commit":       errorOf(c.Commit(ctx, api.Commit{ID: core.CommitID{1}}, core.CommitID{})),
		"Missing":      errorOf(c.Missing(ctx, []core.BlobID{blob.ID})),
		"Upload":       c.Upload(ctx, []core.Blob{blob}),
		"Download":     c.Download(ctx, core.BlobChunk, []core.BlobID{blob.ID}, func(core.Blob) error { return nil }),
	}
}

func wantMessage(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error that says %q", err, want)
	}
}

func TestAStrangersAnswerMeansOffline(t *testing.T) {
	const page = "<html>Welcome to Hotel Wi-Fi</html>"
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a redirect was followed to %s", r.URL)
	}))
	defer elsewhere.Close()
	for name, stranger := range map[string]http.HandlerFunc{
		"a page":         text(http.StatusOK, page),
		"nothing":        text(http.StatusOK, ""),
		"empty JSON":     text(http.StatusOK, "{}"),
		"302":            http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP,
		"307":            http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"401":            text(http.StatusUnauthorized, page),
		"401 in JSON":    text(http.StatusUnauthorized, `{"error": "unauthorized"}`),
		"403":            text(http.StatusForbidden, page),
		"404":            text(http.StatusNotFound, page),
		"another's code": text(http.StatusForbidden, `{"error": "unauthorized", "message": "sign in"}`),
	} {
		t.Run(name, func(t *testing.T) {
			for call, err := range everyCall(t.Context(), clientOf(t, stranger)) {
				if !errors.Is(err, client.ErrNotOurServer) || agent.NeedsPerson(err) {
					t.Errorf("%s: got %v, want %v", call, err, client.ErrNotOurServer)
				}
			}
		})
	}
}

func TestTheServersOwnRefusalIsBelieved(t *testing.T) {
	revoked := clientOf(t, text(http.StatusUnauthorized, `{"error": "unauthorized", "message": "revoked"}`))
	for call, err := range everyCall(t.Context(), revoked) {
		if api.CodeOf(err) != api.CodeUnauthorized || !agent.NeedsPerson(err) {
			t.Errorf("%s: got %v, want %s", call, err, api.CodeUnauthorized)
		}
	}

	err := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "7")
		text(http.StatusTooManyRequests, `{"error": "rate_limited", "message": "later"}`)(w, r)
	}).Probe(t.Context())
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.RetryAfter != 7*time.Second {
		t.Errorf("got %#v, want to retry after 7s", err)
	}
}

func TestAProxyWithoutItsServerIsNamed(t *testing.T) {
	err := clientOf(t, text(http.StatusBadGateway, "<html>nginx</html>")).Probe(t.Context())
	if wantMessage(t, err, "the proxy in front of the server cannot reach it"); agent.NeedsPerson(err) {
		t.Error("it is not tried again")
	}
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
		c := clientOf(t, ours(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, err := io.WriteString(w, `{"message": "`)
			for filler := []byte(strings.Repeat("x", 1<<20)); err == nil; {
				_, err = w.Write(filler)
			}
		}))
		if _, err := c.Tree(t.Context()); !errors.Is(err, client.ErrNotOurServer) {
			t.Errorf("HTTP %d: got %v", status, err)
		}
	}
}

func TestProbeSaysWhichSideToUpgrade(t *testing.T) {
	for i, test := range []struct {
		change func(*api.Info)
		want   string
	}{
		{func(i *api.Info) { i.MinProtocol, i.MaxProtocol = api.Protocol-1, api.Protocol-1 }, "upgrade the server"},
		{func(i *api.Info) { i.MinProtocol, i.MaxProtocol = api.Protocol+1, api.Protocol+1 }, "upgrade this agent"},
		{func(i *api.Info) { i.Chunkers = []string{"another"} }, "upgrade this agent"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			other := info
			test.change(&other)
			err := clientOf(t, jsonOf(other)).Probe(t.Context())
			if wantMessage(t, err, test.want); !agent.NeedsPerson(err) {
				t.Error("it would be tried again")
			}
		})
	}
}
