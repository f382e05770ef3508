package engine

import (
	"cmp"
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
	queues    [directions][len(classes)]queue
	nodes     map[core.NodeID]direction // queued or in a job
	shipments []*shipment
	meters    *[directions]meter
	ready     map[core.NodeID]download // downloaded, and not landed yet
	// receipts hold the content that the server has been found to have whole.
	receipts map[core.NodeID]core.BlobID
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
	waiting []queued
	running int
}

type queued struct {
	id   core.NodeID
	size int64
}

// shipment is the files of one job.
type shipment struct {
	*queue
	*flow
	way direction
	ids []core.NodeID
	// outdated means that the remote has been renewed since it began, so that an [ErrAway] may no longer hold.
	outdated bool
}

func newTransfers(config Config, meters *[directions]meter) transfers {
	t := transfers{
		meters:       meters,
		receipts:     map[core.NodeID]core.BlobID{},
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

func (t *transfers) enqueue(way direction, id core.NodeID, size int64) {
	if _, busy := t.nodes[id]; busy {
		return // its job's end puts it back on the agenda
	}
	t.nodes[id] = way
	for i := range t.queues[way] {
		if q := &t.queues[way][i]; size <= q.upTo {
			q.waiting = append(q.waiting, queued{id, size})
			t.meters[way].expect(load{1, size})
			return
		}
	}
}

// startTransfers starts as many jobs as the lanes have room for.
func (e *Engine) startTransfers() {
	for i := range classes {
		for way, start := range []func(*shipment){up: e.upload, down: e.download, inquiring: e.askForReceipts} {
			q := &e.transfers.queues[way][i]
			for q.running < q.jobs && len(q.waiting) > 0 {
				if s := e.nextShipment(q, direction(way)); s != nil {
					q.running++
					e.transfers.shipments = append(e.transfers.shipments, s)
					start(s)
				}
			}
		}
	}
}

// nextShipment takes the next files from a queue, passing over those that have since changed.
func (e *Engine) nextShipment(q *queue, way direction) *shipment {
	t, room := e.trees, e.newRoom()
	s, taken := &shipment{queue: q, flow: &flow{}, way: way}, load{}
	add := func(id core.NodeID, size int64) { s.ids, s.load = append(s.ids, id), s.plus(load{1, size}) }
	for limit := jobFiles; len(q.waiting) > 0 && s.bytes < q.jobBytes; q.waiting = q.waiting[1:] {
		id := q.waiting[0].id
		if limit = min(limit, cmp.Or(e.transfers.suspects[id], jobFiles)); len(s.ids) >= limit {
			break
		}
		taken = taken.plus(load{1, q.waiting[0].size})
		switch step := plan.Next(t, id); {
		case e.awaitsRules(step), e.leftOut(id):
			e.release(id)
		case way == up && e.needsReading(step) && !e.admit(id):
			e.transfers.drop(id) // more room puts it back on the agenda
		case way == up && e.needsReading(step):
			add(id, t.Local.Get(id).Stat.Size)
		case way == down && step.Op == plan.Land && !room.take(id):
			e.release(id)
			e.stumble(id, core.ErrNoSpace)
		case way == down && step.Op == plan.Land:
			add(id, t.Remote.Get(id).Size)
			s.ahead += e.takeOverArrival(id)
		case way == inquiring && e.needsReceipt(step):
			add(id, t.Remote.Get(id).Size)
		default:
			e.release(id)
		}
	}
	if len(q.waiting) == 0 {
		q.waiting = nil
	}
	if len(s.ids) == 0 {
		e.meters[way].expect(taken.negated())
		return nil
	}
	s.path = t.ShownPath(s.ids[0])
	e.meters[way].begin(e.jobs.ctx, s.flow, taken, e.Now())
	return s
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
func (e *Engine) endJob(s *shipment, err error) error {
	ids, abandoned := s.ids, s.ctx.Err() != nil && e.jobs.ctx.Err() == nil
	s.running--
	e.transfers.shipments = slices.DeleteFunc(e.transfers.shipments, func(other *shipment) bool { return other == s })
	if e.meters[s.way].end(s.flow, err == nil); abandoned {
		err = nil
	}
	switch {
	case errors.Is(err, ErrAway) && s.outdated:
		err = nil
	case errors.Is(err, ErrAway):
		for _, id := range ids {
			e.stumble(id, err)
		}
		err = nil
	case refusedAsReadOnly(err):
		e.inquiry.now, err = true, nil
	}
	code := api.CodeOf(err)
	collected := code == api.CodeNotFound || code == api.CodeMissingChunks
	damaged := code == api.CodeInternal && s.way != up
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
