package server_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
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
		for range 8 {
			listings = append(listings, later(func() answer { return ana.get("tree") }))
		}
		takes(t, time.Second, func() { bo.get("tree").is(http.StatusOK) })
		takes(t, time.Second, func() { ana.get("changes").is(http.StatusOK) })
		start := time.Now()
		for _, listing := range listings {
			(<-listing).is(http.StatusOK)
		}
		if rest := time.Since(start); rest < 6*time.Second {
			t.Errorf("the other listings took only %v more, so they ran at once", rest)
		}
	})
}
