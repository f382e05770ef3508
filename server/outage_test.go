package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

// outage lets so many calls to the stores through, and fails the next.
type outage struct{ after, calls int }

func (o *outage) relay(ctx context.Context, call func(context.Context) error) error {
	if o.calls++; o.calls == o.after+1 {
		return fmt.Errorf("db.internal is %w", core.ErrUnavailable)
	}
	return call(ctx)
}

func (r *rig) startBehind(via relay) *server.Server {
	options := server.Options{Log: hclog.New(&hclog.LoggerOptions{Output: &r.log}), PasswordCost: server.TestPasswordCost}
	s := server.New(relayedMeta{r.meta, via}, relayedBlobs{r.backend, via}, options)
	r.t.Cleanup(s.Close)
	return s
}

func TestAnOutageAtAnyStepOfAnyRequestIsRetryable(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, direct *client) {
		stored := chunk("stored")
		direct.upload(stored, manifestOf(stored)).is(http.StatusNoContent)
		known := decode[core.Position](direct.commit(direct.mkdir("a")))
		direct.commit(direct.mkdir("b")).is(http.StatusOK)
		direct.header.Set(api.HeaderKnownCommit, known.Commit.String())
		spare := r.signIn("ana")
		old := direct.createFiles(1, "old")[0]
		direct.checkpoint("good")

		var o outage
		ana := direct.via(r.startBehind(o.relay))
		for name, request := range map[string]func() answer{
			"login":   func() answer { return ana.login("ana", password) },
			"devices": func() answer { return ana.get("devices") },
			"revoke":  func() answer { return ana.send("DELETE", "devices/"+spare.device.String(), nil) },
			"tree":    func() answer { return ana.get("tree") },
			"changes": func() answer {
				return ana.get("changes?wait=1&since=" + fmt.Sprint(decode[api.Space](direct.get("space")).Seq))
			},
			"commit":   func() answer { return ana.commit(ana.create("file", manifestOf(stored))) },
			"missing":  func() answer { return ana.post("chunks/missing", idsOf(stored)) },
			"upload":   func() answer { return ana.upload(chunk("new"), manifestOf(stored, chunk("new"))) },
			"download": func() answer { return ana.post("chunks/download", idsOf(stored)) },
			"space":    func() answer { return ana.get("space") },
			"history":  func() answer { return ana.get(nodeRoute(old.Node, "history")) },
			"rewind": func() answer {
				direct.commit(direct.mkdir(core.NewID[core.NodeID]().String())).is(http.StatusOK)
				return ana.post("rewind", api.Rewind{Checkpoint: "good"})
			},
			"get": func() answer { return ana.get("chunks/" + stored.ID.String()) },
		} {
			for after := 0; ; after++ {
				o = outage{after: after}
				got := request()
				if o.calls <= after {
					if got.Code >= http.StatusMultipleChoices {
						t.Errorf("%s after the outage: %d %s", name, got.Code, got.Body)
					}
					break
				}
				if got.Code != http.StatusServiceUnavailable || got.Header().Get("Retry-After") == "" || strings.Contains(got.Body.String(), "db.internal") {
					t.Errorf("%s with call %d failing: %d %s", name, after+1, got.Code, got.Body)
				}
			}
		}
		if lines := strings.Count(r.log.String(), "db.internal"); lines != 1 {
			t.Errorf("the outage was logged %d times:\n%s", lines, &r.log)
		}
	})
}

func TestAnOutageCostsNoTriesAtSigningIn(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig, direct *client) {
		var o outage
		ana := direct.via(r.startBehind(o.relay))
		for range 12 {
			o = outage{after: 2} // both counts, and then no user
			ana.login("ana", password).is(http.StatusServiceUnavailable)
		}
		ana.login("ana", password).is(http.StatusOK)
	})
}

func TestHealth(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, _ *client) {
		var o outage
		balancer := r.stranger().via(r.startBehind(o.relay))
		for after, status := range []int{http.StatusServiceUnavailable, http.StatusServiceUnavailable, http.StatusOK} {
			o = outage{after: after}
			for range 10 {
				balancer.get("/healthz").is(status)
			}
			if o.calls > 2 {
				t.Errorf("ten checks made %d calls to the stores", o.calls)
			}
			time.Sleep(5 * time.Second)
		}
	})
}

// marked returns a client of a server whose stores are tied together, and has stored a chunk.
func (r *rig) marked(direct *client) (*client, server.Mark) {
	mark := server.Mark{Owner: core.NewID[core.SpaceID](), Store: core.NewID[core.StoreID]()}
	must(r.t, r.backend.Put(r.t.Context(), mark.Key(), nil))
	must(r.t, r.meta.SwitchBlobStore(r.t.Context(), core.StoreID{}, mark.Store, 0))
	ana := direct.via(r.start(r.meta, server.Options{Mark: mark}))
	ana.upload(chunk("stored")).is(http.StatusNoContent)
	return ana, mark
}

func TestAReplacedStoreIsAnOutage(t *testing.T) {
	if *storesFlag != inMemory {
		t.Skip("it brings its own stores")
	}
	for name, replace := range map[string]func(*rig){
		"blobs": func(r *rig) { r.backend.BlobBackend = memory.New() },
		"database": func(r *rig) {
			empty, err := sqlite.OpenMemory(r.t.Context())
			must(r.t, err)
			r.t.Cleanup(func() { must(r.t, empty.Close()) })
			r.meta.MetaStore = empty
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, r *rig, direct *client) {
				ana, _ := r.marked(direct)
				time.Sleep(time.Hour) // for the server's own writes to end
				synctest.Wait()
				replace(r)
				ana.get("/healthz").is(http.StatusServiceUnavailable)
				ana.get("chunks/" + chunk("stored").ID.String()).is(http.StatusServiceUnavailable)
				ana.upload(chunk("new")).is(http.StatusServiceUnavailable)
			})
		})
	}
}

func TestAnUploadThatIsOvertakenIsNotAcknowledged(t *testing.T) {
	if *storesFlag != inMemory {
		t.Skip("it reaches past the relay")
	}
	for name, overtake := range map[string]func(*rig, server.Mark) error{
		"by the store's loss": func(r *rig, mark server.Mark) error { return r.backend.Delete(r.t.Context(), mark.Key()) },
		"by a migration": func(r *rig, mark server.Mark) error {
			return r.meta.SwitchBlobStore(r.t.Context(), mark.Store, core.NewID[core.StoreID](), 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, r *rig, direct *client) {
				ana, mark := r.marked(direct)
				r.backend.beforePut = func() error { return overtake(r, mark) }
				ana.upload(chunk("new")).is(http.StatusServiceUnavailable)
				ana.get("chunks/" + chunk("new").ID.String()).is(http.StatusNotFound)
				ana.get("/healthz").is(http.StatusServiceUnavailable)
			})
		})
	}
}
