package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

const (
	defaultPreviewAbove = 64 << 20
	maxArrivals         = 4
	// arrivalPatience is how long a silent upload is waited for. A slow link needs minutes for a batch.
	arrivalPatience = 15 * time.Minute
	// arrivalShown is how long a silent upload counts as progress. Its sender may have given up.
	arrivalShown = 30 * time.Second
)

// arrival is another machine's upload, which this one fetches as it goes. That way
// a large file crosses in the time of its slower hop, and not of both.
// Nothing but a draft comes of it until the commit is heard.
type arrival struct {
	api.Upload
	early   *transfer.Early
	waiting []api.Preview
	begun   bool
	flow    *flow // from its first prefetch
	running int
	heard   time.Time
	failure error
}

// previewOf returns what other machines are told while a file goes up, or nil.
func (e *Engine) previewOf(id core.NodeID) *api.Upload {
	local := e.trees.Local.Get(id)
	if local.Stat.Size <= cmp.Or(e.PreviewAbove, defaultPreviewAbove) {
		return nil
	}
	return &api.Upload{Node: id, Parent: local.Parent, Base: e.revision(id), Size: local.Stat.Size, ModTime: local.Stat.ModTime}
}

func (e *Engine) revision(id core.NodeID) (revision core.VersionID) {
	if remote := e.trees.Remote.Get(id); remote != nil {
		revision = remote.Revision
	}
	return revision
}

func (t *transfers) arrivalOf(id core.NodeID) *arrival {
	for _, a := range t.arrivals {
		if a.Node == id {
			return a
		}
	}
	return nil
}

func (t *transfers) prefetching(id core.NodeID) bool {
	a := t.arrivalOf(id)
	return a != nil && a.running > 0
}

func (e *Engine) startCounting(a *arrival) {
	f := &flow{load: load{1, a.Size}, path: e.trees.ShownPath(a.Node)}
	if a.flow != nil {
		if a.flow.ctx.Err() == nil {
			return
		}
		f.moved.Store(a.flow.reached())
	}
	a.flow = e.meters[down].begin(e.jobs.ctx, f, load{}, e.Now())
}

func (t *transfers) stopCounting(a *arrival) {
	if a.flow != nil {
		t.meters[down].end(a.flow, false)
	}
}

func (t *transfers) forget(a *arrival) {
	t.stopCounting(a)
	t.arrivals = slices.DeleteFunc(t.arrivals, func(other *arrival) bool { return other == a })
}

// hearPreviews comes before the changes that they came with, which may hold their commit.
func (e *Engine) hearPreviews(previews []api.Preview) {
	t := &e.transfers
	for _, p := range previews {
		a := t.arrivalOf(p.Node)
		if _, busy := t.nodes[p.Node]; busy || p.Base != e.revision(p.Node) {
			continue
		}
		if a != nil && a.Upload != p.Upload && a.running == 0 { // the sender has begun again
			a.early.Close()
			t.forget(a)
			a = nil
		}
		if a == nil && len(t.arrivals) < maxArrivals {
			a = &arrival{Upload: p.Upload, early: transfer.NewEarly(e.draftPath(p.Node, p.Parent), p.Size)}
			t.arrivals = append(t.arrivals, a)
		}
		if a != nil && a.Upload == p.Upload && a.early.Take(p) {
			a.waiting, a.heard = append(a.waiting, p), e.Now()
		}
	}
}

func (e *Engine) startPrefetches(ctx context.Context) {
	q := &e.transfers.queues[down][len(classes)-1]
	for _, a := range e.transfers.arrivals {
		for len(a.waiting) > 0 && a.running < q.batches && a.failure == nil && e.wants(a) {
			p := a.waiting[0]
			a.waiting, a.running = a.waiting[1:], a.running+1
			e.startCounting(a)
			spots, _ := e.findChunks(ctx, []transfer.Target{{Manifest: p.Chunks}}) // the server has them all
			e.jobs.spawn(func(context.Context) func() error {
				err := q.Prefetch(a.flow.ctx, a.early, p, spots)
				return func() error {
					a.running, a.failure = a.running-1, cmp.Or(a.failure, err)
					e.trees.Agenda.Add(a.Node)
					return nil // the download will meet the failure again, if it lasts
				}
			})
		}
	}
}

// wants reports whether an arrival is likely to land here, and its draft is free for it.
func (e *Engine) wants(a *arrival) bool {
	t, id := e.trees, a.Node
	_, busy := e.transfers.nodes[id]
	_, ready := e.transfers.ready[id]
	if busy || ready || a.Base != e.revision(id) || t.Remote.Has(id) != t.Local.Has(id) || a.Parent != e.Root && !t.Local.Has(a.Parent) {
		return false
	}
	if !t.Remote.Has(id) && !t.Wanted(a.Parent) || !t.Wanted(id) {
		return false
	}
	if !a.begun {
		a.failure = e.beginArrival(a)
	}
	return a.failure == nil
}

// beginArrival wants room for all of it, and for all of the others that have begun.
func (e *Engine) beginArrival(a *arrival) error {
	folder, _ := a.early.Path().Split()
	need := a.Size
	for _, other := range e.transfers.arrivals {
		if other.begun {
			need += other.Size
		}
	}
	if room, err := e.Disk.Room(volumeOf(folder)); err == nil && room < need {
		return core.ErrNoSpace
	}
	a.begun, e.transfers.draftFolders[folder] = true, true
	return e.makeDraftFolder(folder)
}

// takeOverArrival returns how much has been fetched of a node whose download now counts in its place.
func (e *Engine) takeOverArrival(id core.NodeID) int64 {
	a := e.transfers.arrivalOf(id)
	if a == nil || a.flow == nil {
		return 0
	}
	e.transfers.stopCounting(a)
	return a.flow.reached()
}

// adoptArrival hands over what has been fetched of a node, for its download into a draft.
func (e *Engine) adoptArrival(id core.NodeID, draft core.Path) *transfer.Early {
	a := e.transfers.arrivalOf(id)
	if a == nil {
		return nil
	}
	if e.transfers.forget(a); a.early.Path() != draft || a.failure != nil {
		a.early.Close()
		return nil
	}
	return a.early
}

// endArrivals gives up on those that have fallen silent or been overtaken. One
// that has failed gives its room back, and stays so that it is not begun again.
func (e *Engine) endArrivals() {
	e.transfers.arrivals = slices.DeleteFunc(e.transfers.arrivals, func(a *arrival) bool {
		_, busy := e.transfers.nodes[a.Node]
		over := a.Base != e.revision(a.Node) || e.Now().Sub(a.heard) > arrivalPatience
		if a.running == 0 && e.Now().Sub(a.heard) > arrivalShown {
			e.transfers.stopCounting(a)
		}
		if busy || a.running > 0 || !over && a.failure == nil {
			return false
		}
		if a.early.Close(); a.begun && !e.awaitsDraft(a.Node) {
			_ = e.Disk.Remove(a.early.Path()) // or else a sweep will
		}
		a.begun = false
		e.transfers.stopCounting(a)
		return over
	})
}
