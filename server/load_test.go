package server_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

// heldBody tells when the server starts to read it, and then stalls until it is released.
type heldBody struct{ started, release chan struct{} }

func (b heldBody) Read([]byte) (int, error) {
	b.started <- struct{}{}
	<-b.release
	return 0, io.ErrUnexpectedEOF
}

func TestUploadsWaitTheirTurn(t *testing.T) {
	const sent = 16
	for length, admitted := range map[int64]int{100: 12, 2 << 20: 12, 8 << 20: 12, 12 << 20: 8, api.MaxBatchBytes: 3, -1: 3} {
		simulate(t, func(t *testing.T, r *rig, ana *client) {
			held := heldBody{started: make(chan struct{}, sent), release: make(chan struct{})}
			for range sent {
				request := ana.request("POST", "batch", held)
				request.ContentLength = length
				later(func() answer { return ana.serve(request) })
			}
			if len(held.started) != admitted {
				t.Errorf("%d bodies of %d bytes are read at once, want %d", len(held.started), length, admitted)
			}

			r.newUser("bo").upload(bigChunk(1, 2<<20)).is(http.StatusNoContent)
			ana.get("tree").is(http.StatusOK)
			if length != 100 {
				small := chunk("small")
				ana.upload(small).is(http.StatusNoContent)
				ana.post("chunks/download", idsOf(small)).holdsFrames(small)
				ana.commit(ana.mkdir("a")).is(http.StatusOK)
			}

			close(held.release)
			if synctest.Wait(); len(held.started) != sent {
				t.Errorf("only %d got their turn", len(held.started))
			}
		})
	}
}

func TestDownloadsWaitTheirTurn(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		const sent = 16
		big, small := bigChunk(1, 3<<20), chunk("small")
		ana.upload(big, small).is(http.StatusNoContent)
		started, release := make(chan struct{}, sent), make(chan struct{})
		r.backend.afterGet = func(read []byte) {
			if len(read) > len(big.Data) {
				started <- struct{}{}
				<-release
			}
		}
		for range sent {
			later(func() answer { return ana.post("chunks/download", idsOf(big)) })
		}
		if len(started) != 12 {
			t.Errorf("%d reads of just over 3 MiB are held at once, want 12", len(started))
		}
		ana.post("chunks/download", idsOf(small)).holdsFrames(small)
		close(release)
		if synctest.Wait(); len(started) != sent {
			t.Errorf("only %d got their turn", len(started))
		}
	})
}

func TestTheServerRestsOnceAfterWork(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		var rests atomic.Int32
		ana = ana.via(r.start(r.meta, server.Options{AtRest: func() { rests.Add(1) }}))
		for range 10 {
			ana.upload(chunk("a")).is(http.StatusNoContent)
			time.Sleep(time.Second)
		}
		if rests.Load() != 0 {
			t.Error("it rested between uploads")
		}
		for range 3 {
			ana.get("changes?wait=60").is(http.StatusOK)
		}
		if rests.Load() != 1 {
			t.Errorf("it rested %d times, want once", rests.Load())
		}
	})
}
