package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// class is a range of file sizes with a lane of its own in each direction, so that
// a small change overtakes a large transfer.
type class struct {
	upTo     int64 // the largest file
	batches  int   // under way at once, of 8 MiB each
	jobs     int
	jobBytes int64 // a job takes files until it has this much
}

var classes = [...]class{
	{upTo: chunker.MinSize, batches: 4, jobs: 6, jobBytes: 7 << 20},
	{upTo: 64 << 20, batches: 8, jobs: 3, jobBytes: 32 << 20},
	{upTo: 1 << 62, batches: 11, jobs: 2, jobBytes: 1},
}

// bulkBatches is what the two larger classes have between them. With the
// smallest's own, at most 128 MiB is under way in each direction.
const bulkBatches = 12

// jobFiles is the most files in one job.
const jobFiles = api.MaxCommitOps

// transfers are the files whose content is on its way, or waits to be.
type transfers struct {
	queues [2][len(classes)]queue
	nodes  map[core.NodeID]direction // queued or in a job
	ready  map[core.NodeID]download  // downloaded, and not landed yet
	// suspects were in a job that was refused, perhaps for one file's sake. Each
	// has the most files that its next job may have, which halves until that file is alone.
	suspects map[core.NodeID]int
	// draftFolders are those that may hold leftovers.
	draftFolders map[core.Path]bool
	arrivals     []*arrival
}

func (t *transfers) underWay() bool {
	return len(t.nodes) > 0 || slices.ContainsFunc(t.arrivals, func(a *arrival) bool { return a.running > 0 })
}

func (t *transfers) sending() bool {
	return slices.ContainsFunc(t.queues[up][:], func(q queue) bool { return q.running > 0 })
}

type queue struct {
	*transfer.Lane
	class
	waiting []core.NodeID
	running int
}

func newTransfers(config Config) transfers {
	t := transfers{
		nodes:        map[core.NodeID]direction{},
		ready:        map[core.NodeID]download{},
		suspects:     map[core.NodeID]int{},
		draftFolders: map[core.Path]bool{rootDrafts: true},
	}
	for way := range t.queues {
		bulk := transfer.NewWindow(bulkBatches)
		for i, c := range classes {
			shared := bulk
			if i == 0 {
				shared = transfer.NewWindow(c.batches)
			}
			if config.Schedule != nil {
				c.batches = 1
			}
			t.queues[way][i] = queue{Lane: transfer.NewLane(config.Disk, config.Remote, c.batches, shared), class: c}
		}
	}
	return t
}

func (t *transfers) queueUp(id core.NodeID, size int64)   { t.enqueue(up, id, size) }
func (t *transfers) queueDown(id core.NodeID, size int64) { t.enqueue(down, id, size) }

func (t *transfers) enqueue(way direction, id core.NodeID, size int64) {
	if _, busy := t.nodes[id]; busy {
		return // its job's end puts it back on the agenda
	}
	t.nodes[id] = way
	for i := range t.queues[way] {
		if q := &t.queues[way][i]; size <= q.upTo {
			q.waiting = append(q.waiting, id)
			return
		}
	}
}

// startTransfers starts as many jobs as the lanes have room for.
func (e *Engine) startTransfers() {
	for i := range classes {
		for way, start := range []func(*queue, []core.NodeID){up: e.upload, down: e.download} {
			q := &e.transfers.queues[way][i]
			for q.running < q.jobs && len(q.waiting) > 0 {
				if ids := e.nextJob(q, direction(way)); len(ids) > 0 {
					q.running++
					start(q, ids)
				}
			}
		}
	}
}

// nextJob takes the next files from a queue, passing over those that have since changed.
func (e *Engine) nextJob(q *queue, way direction) (ids []core.NodeID) {
	t, room := e.trees, e.newRoom()
	for size, limit := int64(0), jobFiles; len(q.waiting) > 0 && size < q.jobBytes; q.waiting = q.waiting[1:] {
		id := q.waiting[0]
		if limit = min(limit, cmp.Or(e.transfers.suspects[id], jobFiles)); len(ids) >= limit {
			break
		}
		switch step := plan.Next(t, id); {
		case way == up && e.needsReading(step) && !e.admit(id):
			e.transfers.drop(id) // more room puts it back on the agenda
		case way == up && e.needsReading(step):
			ids, size = append(ids, id), size+t.Local.Get(id).Stat.Size
		case way == down && step.Op == plan.Land && !room.take(id):
			e.release(id)
			e.stumble(id, core.ErrNoSpace)
		case way == down && step.Op == plan.Land:
			ids, size = append(ids, id), size+t.Remote.Get(id).Size
		default:
			e.release(id)
		}
	}
	if len(q.waiting) == 0 {
		q.waiting = nil
	}
	return ids
}

func (t *transfers) drop(id core.NodeID) {
	if delete(t.nodes, id); len(t.nodes) == 0 {
		t.nodes = map[core.NodeID]direction{} // a map never shrinks
	}
}

func (e *Engine) release(id core.NodeID) {
	e.transfers.drop(id)
	e.trees.Agenda.Add(id)
}

// endJob hands a job's nodes back to the planner. A refusal that is about one
// file's content stays with that file; any other failure is the round's.
func (e *Engine) endJob(q *queue, ids []core.NodeID, err error) error {
	q.running--
	code := api.CodeOf(err)
	collected := code == api.CodeNotFound || code == api.CodeMissingChunks
	damaged := code == api.CodeInternal && e.transfers.nodes[ids[0]] == down
	aboutContent := collected || damaged || code == api.CodeTooLarge || code == api.CodeQuotaExceeded
	for _, id := range ids {
		if e.release(id); aboutContent {
			e.transfers.suspects[id] = max(len(ids)/2, 1)
		}
	}
	if !aboutContent {
		return err
	}
	// A version that is gone has been replaced, and the changes will say by what.
	e.feed.behind = e.feed.behind || code == api.CodeNotFound
	e.inquiry.now = e.inquiry.now || code == api.CodeQuotaExceeded
	if len(ids) == 1 && collected {
		e.tryAfresh(ids[0], err)
	} else if len(ids) == 1 && !e.allowance.unread[ids[0]].unmeasured {
		e.stumble(ids[0], err)
	}
	return nil
}

func (e *Engine) upload(q *queue, ids []core.NodeID) {
	t, started := e.trees, e.Now()
	sources := make([]transfer.Source, len(ids))
	for i, id := range ids {
		sources[i] = transfer.Source{Path: t.LocalPath(id), Stat: t.Local.Get(id).Stat, DespiteWriter: e.despiteWriter(id, started), Preview: e.previewOf(id)}
		if remote := t.Remote.Get(id); remote != nil && e.problems.freshTries[id] == 0 {
			sources[i].Known = remote.Manifest
		}
	}
	e.jobs.spawn(func(ctx context.Context) func() error {
		results, err := q.Send(ctx, sources)
		return func() error {
			if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Storage != nil && len(ids) == 1 {
				e.turnAway(ids[0], shortage{storage: true, refused: sources[0].Stat, room: refusal.Storage.Limit, unmeasured: true})
				e.tryAfresh(ids[0], err)
			}
			if err != nil {
				return e.endJob(q, ids, err)
			}
			for i, sent := range results {
				id, source := ids[i], sources[i]
				switch local := t.Local.Get(id); {
				case local == nil || local.Stat != source.Stat: // it has changed again
				case sent.Err != nil:
					e.stumble(id, sent.Err, source.Path)
				default:
					t.Local.Put(id, e.withContent(id, *local, sent.ID, started))
					e.unsaved.files = append(e.unsaved.files, FileChunks{source.Stat.ID, sent.Manifest})
					e.problems.clear(id)
				}
			}
			return e.endJob(q, ids, nil)
		}
	})
}
