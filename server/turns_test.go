package server_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

// oneTurn fails a call that comes while another has its turn for long.
type oneTurn struct {
	room  chan struct{}
	taken atomic.Int32
}

func (o *oneTurn) Take(context.Context, bool) (func(), error) {
	select {
	case o.room <- struct{}{}:
		o.taken.Add(1)
		return func() { <-o.room }, nil
	case <-time.After(time.Minute):
		return nil, errors.New("the turn never came")
	}
}

func TestStoreCallsTakeTurnsButAWaitHoldsNone(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	turn := &oneTurn{room: make(chan struct{}, 1)}
	ctx := core.WithTurns(t.Context(), turn)
	waited := make(chan error)
	go func() { waited <- r.meta.WaitForChange(ctx, ana.space.ID, ana.space.Position) }()
	for range 50 {
		_, err := r.meta.Space(ctx, ana.space.ID)
		must(t, err)
	}
	ana.commit(ana.mkdir("a")).is(http.StatusOK)
	if must(t, <-waited); turn.taken.Load() < 50 {
		t.Errorf("50 calls took %d turns", turn.taken.Load())
	}
}

type slowListings struct {
	core.MetaStore
	t *testing.T
}

// ListNodes takes a turn as a store does, and keeps it for a second.
func (m slowListings) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	done, err := core.TakeTurn(ctx, false)
	must(m.t, err)
	time.Sleep(time.Second)
	done()
	return m.MetaStore.ListNodes(ctx, space, query)
}

func TestListingsQueueBehindTheirOwnAccount(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		slow := r.start(slowListings{r.meta, t}, server.Options{})
		ana, bo := ana.via(slow), r.newUser("bo").via(slow)
		var listings []chan answer
		for range 7 { // One more would fill the slots for pages.
			listings = append(listings, later(func() answer { return ana.get("tree") }))
		}
		takes(t, time.Second, func() { bo.get("tree").is(http.StatusOK) })
		takes(t, time.Second, func() { ana.get("changes").is(http.StatusOK) })
		start := time.Now()
		for _, listing := range listings {
			(<-listing).is(http.StatusOK)
		}
		if rest := time.Since(start); rest < 5*time.Second {
			t.Errorf("the other listings took only %v more, so they ran at once", rest)
		}
	})
}

func TestAMemberWhoQueuesDoesNotHoldUpALiveSpace(t *testing.T) {
	for name, ask := range map[string]func(*client) answer{
		"a base":   func(c *client) answer { return c.get("base") },
		"a rewind": func(c *client) answer { return c.post("rewind", api.Rewind{Time: time.Now(), DryRun: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
				s.join(ana).save("create notes.txt first")
				slow := s.start(slowListings{s.meta, t}, server.Options{})
				ana, bo = s.on(slow, ana), s.on(slow, bo)
				var answered atomic.Bool
				var listings sync.WaitGroup
				for range 3 {
					listings.Go(func() {
						for !answered.Load() {
							ana.get("changes")
						}
					})
				}
				time.Sleep(time.Second / 2)
				asked := later(func() answer { defer answered.Store(true); return ask(ana) })
				for !answered.Load() {
					start := time.Now()
					if bo.get("base").is(http.StatusOK); time.Since(start) > time.Second {
						t.Errorf("waited %v, which is more than a rewind's own listing", time.Since(start))
					}
					time.Sleep(time.Second / 2)
				}
				listings.Wait()
				(<-asked).is(http.StatusOK)
			})
		})
	}
}

type slowCommits struct{ core.MetaStore }

// Apply takes a turn as a store does, and keeps it for a minute.
func (m slowCommits) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	done, err := core.TakeTurn(ctx, true)
	if err != nil {
		return err
	}
	time.Sleep(time.Minute)
	done()
	return m.MetaStore.Apply(ctx, space, change)
}

func TestAPasswordChangeThatQueuesDoesNotHoldUpSignIns(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		limits := server.DefaultLimits()
		limits.PasswordChecks = 1
		slow := r.start(slowCommits{r.meta}, server.Options{Limits: limits})
		ana, bo := ana.via(slow), r.newUser("bo").via(slow)
		committed := later(func() answer { return ana.commit(ana.mkdir("a")) })
		changed := later(func() answer {
			return ana.post("auth/password", api.PasswordChange{Current: password, New: "battery staple"})
		})
		signedIn := bo.login("bo", password)
		(<-committed).is(http.StatusOK)
		(<-changed).is(http.StatusNoContent)
		signedIn.is(http.StatusOK)
	})
}

// slowHeads takes a second to find a space by its ID, as a live space does in its own turn.
type slowHeads struct{ core.MetaStore }

func (m slowHeads) Space(ctx context.Context, id core.SpaceID) (core.Space, error) {
	time.Sleep(time.Second)
	return m.MetaStore.Space(ctx, id)
}

func TestAMembersBasesHoldUpALiveSpaceOneAtATime(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		slow := s.start(slowHeads{s.meta}, server.Options{})
		ana, bo = s.on(slow, ana), s.on(slow, bo)
		var bases sync.WaitGroup
		for range 4 {
			bases.Go(func() { ana.get("base").is(http.StatusOK) })
		}
		time.Sleep(time.Second / 2)
		takes(t, time.Second, func() { bo.get("base").is(http.StatusOK) })
		bases.Wait()
	})
}

func TestATokenThatQueuesDoesNotHoldUpAnothers(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		slow := r.start(slowCommits{r.meta}, server.Options{})
		ana, bo := ana.via(slow), r.newUser("bo").via(slow)
		committed := later(func() answer { return ana.commit(ana.mkdir("a")) })
		created := later(func() answer { return ana.post("tokens", api.TokenRequest{Scope: core.ScopeRead}) })
		takes(t, 0, func() { bo.token(core.ScopeRead) })
		(<-committed).is(http.StatusOK)
		(<-created).is(http.StatusOK)
	})
}
