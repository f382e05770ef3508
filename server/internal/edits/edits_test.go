package edits

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// endless has a folder at every path, and no end of files in it. The server's tests cover real trees.
type endless struct {
	past.Store
	reads, files int
}

func (e *endless) ListCommits(context.Context, core.SpaceID, int64, int) ([]core.CommitRecord, error) {
	return []core.CommitRecord{{Seq: 1}}, nil
}

func (e *endless) NodesNamed(_ context.Context, _ core.SpaceID, _ int64, places []core.Place) (found []core.Node, _ error) {
	e.reads++
	for _, place := range places {
		found = append(found, core.Node{ID: core.NewID[core.NodeID](), Place: place, Kind: core.KindDir, Seq: 1})
	}
	return found, nil
}

func (e *endless) ChildrenAt(_ context.Context, _ core.SpaceID, _ int64, folder core.NodeID, _ string, limit int) (page []core.Node, _ error) {
	for range limit {
		e.files++
		page = append(page, core.Node{ID: core.NewID[core.NodeID](), Place: core.Place{Parent: folder, Name: fmt.Sprint(e.files)}, Kind: core.KindFile, Seq: 1})
	}
	return page, nil
}

func (e *endless) translate(t *testing.T, edits ...api.Edit) error {
	base := past.NewReader(e, core.Space{Head: core.Position{Seq: 1}}).Head()
	_, err := Translate(t.Context(), base, edits, time.Now())
	return err
}

func TestADeleteStopsAtItsLimit(t *testing.T) {
	var store endless
	err := store.translate(t, api.Edit{Kind: api.EditDelete, Path: "all"})
	if api.CodeOf(err) != api.CodeTooLarge || store.files != api.MaxDeletedNodes {
		t.Errorf("got %v after %d files", err, store.files)
	}
}

func TestPathsAreReadALevelAtATime(t *testing.T) {
	var store endless
	edits := make([]api.Edit, api.MaxCommitOps)
	for i := range edits {
		edits[i] = api.Edit{Kind: api.EditMkdir, Path: core.Path(fmt.Sprintf("shots/%d/frames", i))}
	}
	if err := store.translate(t, edits...); err != nil || store.reads != 3 {
		t.Errorf("got %v after %d reads", err, store.reads)
	}
}
