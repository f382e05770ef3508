package server_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

func (r *rig) generation() int64 {
	stored, err := blobs.ReadGeneration(r.t.Context(), r.backend)
	must(r.t, err)
	return stored
}

func TestChangesThatNeedNoPackLeaveATraceInTheBlobStore(t *testing.T) {
	if *storesFlag != inMemory {
		t.Skip("it waits for the background on a fake clock")
	}
	simulate(t, func(t *testing.T, r *rig, direct *client) {
		ana, _ := r.marked(direct)
		files := ana.createFiles(1, "art")
		first := files[0]
		if synctest.Wait(); r.generation() != 1 {
			t.Fatalf("after a commit the generation is %d", r.generation())
		}
		var seen int64
		wantRaised := func() error {
			if r.generation() <= seen {
				t.Errorf("the generation is still %d", seen)
			}
			return nil
		}
		ana.overwrite(files, "sketch")
		r.meta.beforeApply, r.meta.beforeCheckpoint = wantRaised, wantRaised
		for _, request := range []func() answer{
			func() answer { return ana.post("checkpoints", api.NewCheckpoint{Name: "sketch"}) },
			func() answer {
				return ana.post(nodeRoute(first.Node, "restore"), api.Restore{Version: first.Version.ID})
			},
			func() answer { return ana.post("rewind", api.Rewind{Checkpoint: "sketch"}) },
		} {
			seen = r.generation()
			request().is(http.StatusOK)
		}
		r.backend.beforePut = func() error { return core.ErrNoSpace }
		r.meta.beforeCheckpoint = nil
		ana.checkpoint("on a full disk")
	})
}
