package server_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

func (c *client) withAuthorization(value string) *client {
	other := *c
	other.header = http.Header{"Authorization": {value}}
	return &other
}

// token returns a script that holds a new token of the same account.
func (c *client) token(scope core.Scope) *client { return c.tokenFor(api.TokenRequest{Scope: scope}) }

func (c *client) tokenFor(request api.TokenRequest) *client {
	made := decode[api.NewToken](c.post("tokens", request))
	script := c.withAuthorization("Bearer " + made.Secret)
	script.device = made.ID
	return script
}

func TestATokensLife(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		made := decode[api.NewToken](ana.post("tokens", api.TokenRequest{Scope: core.ScopeWrite, Name: "farm"}))
		farm := ana.withAuthorization("Bearer " + made.Secret).via(r.start(r.meta, server.Options{}))
		lasting := ana.tokenFor(api.TokenRequest{Scope: core.ScopeRead, NeverExpires: true})
		for part, err := range r.meta.Export(t.Context()) {
			if must(t, err); strings.Contains(fmt.Sprint(part)+r.log.String(), made.Secret) {
				t.Error("the token is stored or logged")
			}
		}
		if devices := decode[api.Devices](ana.get("devices")).Devices; len(devices) != 1 {
			t.Errorf("tokens show as devices: %+v", devices)
		}
		ana.send("DELETE", "devices/"+made.ID.String(), nil).refused(api.CodeNotFound, "no device")
		ana.send("DELETE", "tokens/"+ana.device.String(), nil).refused(api.CodeNotFound, "no token")

		time.Sleep(api.DefaultTokenLife - time.Second)
		farm.commit(ana.mkdir("frames")).is(http.StatusOK)
		time.Sleep(time.Second)
		farm.get("space").refused(api.CodeUnauthorized, "expired")
		lasting.get("space").is(http.StatusOK)
		for _, token := range decode[api.Tokens](ana.get("tokens")).Tokens {
			if isFarm := token.ID == made.ID; token.Expired != isFarm || token.Expires.IsZero() == isFarm || (token.Name == "farm") != isFarm {
				t.Errorf("got %+v", token)
			}
		}
	})
}

func TestBadTokenRequests(t *testing.T) {
	ana := newRig(t).newUser("ana")
	for body, saying := range map[string]string{
		`{}`:                                  "read or write",
		`{"scope": "admin"}`:                  "read or write",
		`{"scope": "read", "name": "a\nb"}`:   "control characters",
		`{"scope": "read", "expires_in": 0}`:  "from one second",
		`{"scope": "read", "expires_in": -1}`: "from one second",
		`{"scope": "read", "expires_in": 1, "never_expires": true}`:              "contradicts",
		fmt.Sprintf(`{"scope": "read", "expires_in": %d}`, int64(math.MaxInt64)): "3650 days",
	} {
		ana.send("POST", "tokens", []byte(body)).refused(api.CodeInvalid, saying)
	}
	ana.post("tokens", api.TokenRequest{Scope: core.ScopeRead, Space: "studio"}).refused(api.CodeNotFound, `no space named "studio"`)
	if tokens := decode[api.Tokens](ana.get("tokens")).Tokens; len(tokens) != 0 {
		t.Errorf("got %+v", tokens)
	}
}

func TestATokenOfAnotherSpace(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	user, err := r.meta.UserByName(t.Context(), "ana")
	must(t, err)
	must(t, r.meta.CreateDevice(t.Context(), core.Device{
		ID: core.NewID[core.DeviceID](), User: user.ID, Token: sha256.Sum256([]byte("elsewhere")),
		Access: core.Access{Scope: core.ScopeWrite, Space: r.newUser("bo").space.ID},
	}))
	ana.withAuthorization("Bearer elsewhere").get("tree").refused(api.CodeForbidden, "another space")
}

func TestABurstOfTokensKeepsTheBound(t *testing.T) {
	simulate(t, func(t *testing.T, _ *rig, ana *client) {
		var burst sync.WaitGroup
		for range 2 * api.MaxTokens {
			burst.Go(func() { ana.post("tokens", api.TokenRequest{Scope: core.ScopeRead}) })
		}
		burst.Wait()
		if tokens := decode[api.Tokens](ana.get("tokens")).Tokens; len(tokens) != api.MaxTokens {
			t.Errorf("%d tokens, want %d", len(tokens), api.MaxTokens)
		}
	})
}

func TestExpiredTokensMakeRoom(t *testing.T) {
	simulate(t, func(t *testing.T, _ *rig, ana *client) {
		for range api.MaxTokens {
			ana.token(core.ScopeRead)
		}
		ana.post("tokens", api.TokenRequest{Scope: core.ScopeRead}).refused(api.CodeConflict, "100 tokens")
		time.Sleep(api.DefaultTokenLife)
		ana.token(core.ScopeRead)
		if tokens := decode[api.Tokens](ana.get("tokens")).Tokens; len(tokens) != 1 {
			t.Errorf("%d tokens, want 1", len(tokens))
		}
	})
}

// slowReceiver takes a second for each piece of an answer.
type slowReceiver struct{ *httptest.ResponseRecorder }

func (s slowReceiver) Write(data []byte) (int, error) {
	time.Sleep(time.Second)
	return s.ResponseRecorder.Write(data)
}

func TestRevokingEndsWhatIsUnderWay(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		large := bigChunk(1, 4<<20)
		ana.upload(large).is(http.StatusNoContent)
		script := ana.token(core.ScopeWrite).via(r.start(r.meta, server.Options{}))

		poll := later(func() answer { return script.get("changes?wait=60") })
		download := later(func() answer {
			recorder := httptest.NewRecorder()
			script.handler.ServeHTTP(slowReceiver{recorder}, script.request("GET", "chunks/"+large.ID.String(), nil))
			return answer{t, recorder}
		})
		late, rest := chunk("late"), readerFunc(func([]byte) (int, error) { time.Sleep(3 * time.Second); return 0, io.EOF })
		upload := later(func() answer {
			return script.serve(script.request("POST", "batch", io.MultiReader(rest, bytes.NewReader(frames(late)))))
		})
		time.Sleep(1500 * time.Millisecond)
		ana.send("DELETE", "tokens/"+script.device.String(), nil).is(http.StatusNoContent)
		ana.commit(ana.mkdir("news")).is(http.StatusOK)

		(<-poll).refused(api.CodeUnauthorized, "revoked")
		(<-upload).refused(api.CodeUnauthorized, "revoked")
		ana.get("chunks/" + late.ID.String()).is(http.StatusNotFound)
		if got := (<-download).Body.Len(); got == 0 || got > len(large.Data)/4 {
			t.Errorf("the download went on for %d of %d bytes", got, len(large.Data))
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }
