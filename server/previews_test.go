package server_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

func somePreview() api.Preview {
	return api.Preview{
		Upload: api.Upload{Node: core.NodeID{1}, Parent: core.NodeID{2}, Size: 10},
		Offset: 4, Chunks: manifest.Manifest{{ID: core.BlobID{3}, Size: 6}},
	}
}

func TestAPreviewReachesTheSpacesOtherDevicesOnce(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		desk, bo, start := r.signIn("ana"), r.newUser("bo"), time.Now()
		const poll = "changes?since=0&wait=5"
		heard := later(func() answer { return desk.get(poll + "&previews=0") })
		deaf := []chan answer{
			later(func() answer { return ana.get(poll + "&previews=0") }),
			later(func() answer { return bo.get(poll + "&previews=0") }),
			later(func() answer { return desk.get(poll) }),
		}
		ana.post("previews", somePreview()).is(http.StatusNoContent)
		page := decode[api.Page](<-heard)
		if diff := cmp.Diff([]api.Preview{somePreview()}, page.Previews); diff != "" || time.Since(start) > 0 {
			t.Errorf("after %s, -want +got:\n%s", time.Since(start), diff)
		}
		deaf = append(deaf, later(func() answer { return desk.get(fmt.Sprint(poll, "&previews=", page.PreviewCursor)) }))
		for i, poll := range deaf {
			if page := decode[api.Page](<-poll); page.Previews != nil || time.Since(start) < 5*time.Second {
				t.Errorf("poll %d heard %v after %s", i, page.Previews, time.Since(start))
			}
		}
		if page := decode[api.Page](desk.get(poll + "&previews=0")); len(page.Previews) != 1 {
			t.Errorf("a device that came late heard %v", page.Previews)
		}
		time.Sleep(time.Minute)
		if page := decode[api.Page](desk.get(poll + "&previews=0")); page.Previews != nil {
			t.Errorf("a minute later it still heard %v", page.Previews)
		}
	})
}

func TestAPreviewThatNoFileCouldHaveIsRefused(t *testing.T) {
	ana := newRig(t).newUser("ana")
	for saying, spoil := range map[string]func(*api.Preview){
		"needs a node":    func(p *api.Preview) { p.Node = core.NodeID{} },
		"64 chunks":       func(p *api.Preview) { p.Chunks = make(manifest.Manifest, 65) },
		"not 0":           func(p *api.Preview) { p.Chunks[0].Size = 0 },
		"within its size": func(p *api.Preview) { p.Offset++ },
		"must lie":        func(p *api.Preview) { p.Offset = -1 },
	} {
		preview := somePreview()
		spoil(&preview)
		ana.post("previews", preview).refused(api.CodeInvalid, saying)
	}
}
