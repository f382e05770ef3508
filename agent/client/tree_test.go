package client_test

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// page is one read with the space at head. It is the last unless next is above zero.
func page(head, next int64, nodes ...core.Node) api.Page {
	p := api.Page{Position: core.Position{Epoch: epoch, Seq: head}, Nodes: nodes}
	if next > 0 {
		p.Next = &core.Cursor{Seq: next}
	}
	return p
}

// paging answers with the pages in turn, round and round.
func paging(t *testing.T, pages ...api.Page) *client.Client {
	var served atomic.Int64
	return clientOf(t, ours(func(w http.ResponseWriter, r *http.Request) {
		jsonOf(pages[int(served.Add(1)-1)%len(pages)])(w, r)
	}))
}

func TestTreeIncludesWhatWasDeletedWhilePaging(t *testing.T) {
	a, b := core.Node{ID: core.NodeID{1}}, core.Node{ID: core.NodeID{2}}
	gone := core.Node{ID: a.ID, Deleted: true}
	got, err := paging(t, page(2, 1, a), page(3, 0, b), page(3, 0, gone)).Tree(t.Context())
	if err != nil || got.Head.Seq != 3 || !slices.Equal(got.Nodes, []core.Node{a, b, gone}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTreeStartsOverInANewEpoch(t *testing.T) {
	restored := page(2, 0)
	restored.Epoch = core.Epoch{2}
	if _, err := paging(t, page(2, 1), restored).Tree(t.Context()); api.CodeOf(err) != api.CodeResyncRequired {
		t.Errorf("got %v, want %s", err, api.CodeResyncRequired)
	}
}

func TestAnswersThatMakeNoSenseAreRefused(t *testing.T) {
	ctx := t.Context()
	another := clientOf(t, ours(jsonOf(core.Position{Epoch: epoch, Commit: core.CommitID{2}})))
	for name, err := range map[string]error{
		"a page without an epoch": errorOf(paging(t, api.Page{}).Tree(ctx)),
		"pages that stand still":  errorOf(paging(t, page(9, 1)).Tree(ctx)),
		"pages that go round":     errorOf(paging(t, page(9, 1), page(9, 2)).Tree(ctx)),
		"another commit's answer": errorOf(another.Commit(ctx, api.Commit{ID: core.CommitID{1}}, core.CommitID{})),
	} {
		if !errors.Is(err, engine.ErrDamagedData) {
			t.Errorf("%s: got %v, want %v", name, err, engine.ErrDamagedData)
		}
	}
}
