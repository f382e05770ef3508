package server_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

func limitsOf(t *testing.T, keys string) server.Limits {
	cfg, err := config.Parse("[limits]\n"+keys, ".")
	must(t, err)
	return cfg.Limits
}

func TestDeadlinesFollowTheConfig(t *testing.T) {
	limits := limitsOf(t, "header_timeout = '2s'\nstall_timeout = '5s'\nbody_time_per_mib = '4s'\nstore_timeout = '1s'")
	overWireWithin(t, limits, func(t *testing.T, _ *rig, _ *client, w *wire) {
		takes(t, 2*time.Second, func() {
			_, err := io.ReadAll(w.dial())
			must(t, err)
		})
		takes(t, 5*time.Second, func() { must(t, w.begin("POST", "batch", 100).expect(http.StatusRequestTimeout)) })
		takes(t, 9*time.Second, func() {
			c := w.begin("POST", "commit", 100)
			for range 2 {
				time.Sleep(4 * time.Second)
				c.write([]byte(" "))
			}
			must(t, c.expect(http.StatusRequestTimeout))
		})
		takes(t, time.Minute, func() { must(t, w.begin("GET", "changes?wait=60", 0).expect(http.StatusOK)) })
	})
}

func TestTheLongestDeadlinesDoNotOverflow(t *testing.T) {
	overWireWithin(t, limitsOf(t, "body_time_per_mib = '1d'"), func(t *testing.T, _ *rig, _ *client, w *wire) {
		c := w.begin("POST", "blobs", 2)
		c.write([]byte("ab"))
		must(t, c.expect(http.StatusOK))
	})
}

// silentBackend and silentMeta answer no write until it is cancelled.
type silentBackend struct{ core.BlobBackend }

func (silentBackend) Put(ctx context.Context, _ core.Key, _ []byte) error {
	<-ctx.Done()
	return ctx.Err()
}

type silentMeta struct{ core.MetaStore }

func (silentMeta) Apply(ctx context.Context, _ core.SpaceID, _ core.ChangeSet) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestASilentStoreGivesItsTurnBack(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		silent := server.New(silentMeta{r.meta}, silentBackend{r.backend}, server.Options{Limits: limitsOf(t, "store_timeout = '7s'\nbodies_per_user = 1")})
		defer silent.Close()
		ana = ana.via(silent)
		takes(t, 14*time.Second, func() {
			upload := later(func() answer { return ana.upload(chunk("a")) })
			ana.commit(ana.mkdir("a")).refused(api.CodeUnavailable, "cannot reach its storage")
			(<-upload).refused(api.CodeUnavailable, "cannot reach its storage")
		})
		ana.post("chunks/missing", idsOf(chunk("a"))).is(http.StatusOK)
	})
}

func TestCountsFollowTheConfig(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		limited := r.start(r.meta, server.Options{Limits: limitsOf(t, `
			requests_per_user = 32
			bodies_per_user = 2
			polls_per_space = 1
			missing_ids = 2
			sign_ins_per_account = 1
			sign_ins_per_address = 3
			sign_in_window = "1h"`)})
		ana, bo := ana.via(limited), r.newUser("bo").via(limited)

		ana.post("chunks/missing", idsOf(smallChunks(2)...)).is(http.StatusOK)
		ana.post("chunks/missing", idsOf(smallChunks(3)...)).refused(api.CodeTooLarge, "more than 2")
		if stated := decode[api.Info](ana.get("info")).Limits.IDs; stated != 2 {
			t.Errorf("it states a limit of %d IDs", stated)
		}

		time.Sleep(5 * time.Minute) // until the window of the rig's own sign-ins has ended
		ana.login("ana", "wrong").is(http.StatusUnauthorized)
		ana.login("ana", password).refused(api.CodeRateLimited, "for this username; try again in 1h")
		ana.login("cy", "wrong").is(http.StatusUnauthorized)
		ana.login("bo", password).refused(api.CodeRateLimited, "from this address")

		poll := later(func() answer { return ana.get("changes?wait=60") })
		ana.get("changes?wait=60").refused(api.CodeRateLimited, "1 requests already wait")

		held := heldBody{started: make(chan struct{}, 31), release: make(chan struct{})}
		for range 31 {
			later(func() answer { return ana.serve(ana.request("POST", "batch", held)) })
		}
		if len(held.started) != 2 {
			t.Errorf("%d bodies are read at once", len(held.started))
		}
		ana.get("tree").refused(api.CodeRateLimited, "32 requests under way")
		bo.get("tree").is(http.StatusOK)
		close(held.release)
		<-poll
		ana.get("tree").is(http.StatusOK)
	})
}

// heldLookups stops each look at the index, as the check of a manifest makes one.
type heldLookups struct {
	core.MetaStore
	started atomic.Int32
	release chan struct{}
}

func (m *heldLookups) FindBlobs(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	m.started.Add(1)
	<-m.release
	return m.MetaStore.FindBlobs(ctx, space, kind, ids)
}

func TestManifestsWaitTheirTurn(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		chunks := smallChunks(6)
		ana.upload(chunks...).is(http.StatusNoContent)
		held := &heldLookups{MetaStore: r.meta, release: make(chan struct{})}
		ana = ana.via(r.start(held, server.Options{}))
		var answers []chan answer
		for _, c := range chunks {
			answers = append(answers, later(func() answer { return ana.upload(manifestOf(c)) }))
		}
		if ana.upload(chunk("no manifest")).is(http.StatusNoContent); held.started.Load() != 4 {
			t.Errorf("%d manifests are checked at once, want 4", held.started.Load())
		}
		close(held.release)
		for _, a := range answers {
			(<-a).is(http.StatusNoContent)
		}
	})
}
