package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// push commits every step on the server that is ready, and reports whether there was any.
func (e *Engine) push(ctx context.Context) (bool, error) {
	if e.restraint != "" {
		return false, nil
	}
	ops := e.draftWithinQuota()
	// New folders wait a moment for the small files in them, so that both appear together.
	if e.transfers.queues[up][0].running > 0 && !slices.ContainsFunc(ops, func(op drafted) bool { return op.Kind != api.OpMkdir }) {
		return false, nil
	}
	batches := splitCommits(ops, e.commitOps)
	for _, ops := range batches {
		for _, op := range ops {
			e.needsNameFlush(op.Node)
		}
		e.journal.Commit = &PendingCommit{ID: e.NewID(), Ops: ops}
		if err := e.save(ctx); err != nil {
			e.journal.Commit = nil
			return false, err
		}
		known := e.journal.Known
		if err := e.sendCommit(ctx); err != nil {
			return false, err
		}
		if e.journal.Known == known {
			break // refused, and the later batches may build on it
		}
	}
	return len(batches) > 0, nil
}

// drafted is an operation, and the set that it must not be parted from.
type drafted struct {
	plan.Submission
	set set
}

// draftWithinQuota leaves out the files that would pass the quota, and the rest of their sets.
func (e *Engine) draftWithinQuota() []drafted {
	a, short := &e.allowance, map[set]bool{}
	for a.unfit = nil; ; {
		ops, unfit := e.draftCommit(short)
		parted := e.setsOf(unfit)
		if len(parted) == 0 {
			a.unfit = append(a.unfit, unfit...)
			return ops
		}
		maps.Copy(short, parted)
		a.unfit = append(a.unfit, slices.DeleteFunc(unfit, func(id core.NodeID) bool { return !parted[e.setOf(id)] })...)
	}
}

// draftCommit plans as if each step on the server had been accepted, so that one
// commit can hold a folder and all that goes into it. It leaves the trees as they were.
// It passes over the sets that are short of room, and returns the files that it found to be.
func (e *Engine) draftCommit(short map[set]bool) (ops []drafted, unfit []core.NodeID) {
	t := e.trees
	overQuota := map[core.NodeID]bool{}
	var unready map[set]bool
	defer t.Remote.Rehearse()()
	defer t.Synced.Rehearse()()

	draft := func(step plan.Step, in set) {
		op := plan.Submit(t, step, e.NewID())
		op.Record(t, true)
		ops = append(ops, drafted{op, in})
	}
	// try drafts a node's steps, and reports whether there may be more later.
	var try func(id core.NodeID, in set) (waits bool)
	queued := map[core.NodeID]bool{}
	try = func(id core.NodeID, in set) bool {
		for {
			step := plan.Next(t, id)
			if step.Cause == plan.NameThere && !queued[id] {
				queue := plan.Queue(t, step)
				for _, ahead := range queue {
					queued[ahead] = true
				}
				for _, ahead := range slices.Backward(queue[1:]) {
					try(ahead, e.setOf(ahead))
				}
				continue
			}
			if !step.Op.OnServer() || e.problems.retry.has(step.Node) || t.Guarded.Has(step.Node) || e.awaitsRules(step) {
				return step.Op == plan.Wait
			}
			if in != (set{}) && unready == nil {
				unready = e.unreadySets()
			}
			free := true
			if step.Op == plan.AsideRemote {
				node := t.Remote.Get(step.Node)
				step.To, free = plan.AsidePlace(t, node.Place, node.Dir, e.Device, e.Now())
			}
			if unready[in] || short[in] || !free {
				return false
			}
			if e.passesQuota(step) {
				overQuota[id] = true
				return true // a later delete may make room
			}
			delete(overQuota, id)
			draft(step, in)
		}
	}
	groups := e.bySet(t.Agenda.All())
	for drafted := -1; drafted < len(ops); {
		drafted = len(ops)
		for i := range groups {
			group, first := &groups[i], len(ops)
			for before := -1; before < len(ops); {
				before = len(ops)
				waiting := group.ids[:0]
				for _, id := range group.ids {
					if try(id, group.set) {
						waiting = append(waiting, id)
					}
				}
				group.ids = waiting
			}
			if step, needed := e.vouchForDatabase(group.set, ops[first:]); needed {
				draft(step, group.set)
			}
		}
	}
	return ops, tree.SortedKeys(overQuota)
}

type group struct {
	set set
	ids []core.NodeID
}

// bySet groups nodes, those that stand alone first.
func (e *Engine) bySet(ids []core.NodeID) []group {
	groups := []group{{}}
	index := map[set]int{{}: 0}
	for _, id := range ids {
		s := e.setOf(id)
		if _, known := index[s]; !known {
			index[s], groups = len(groups), append(groups, group{set: s})
		}
		groups[index[s]].ids = append(groups[index[s]].ids, id)
	}
	return groups
}

// opBytes bounds an operation's JSON, in which a byte of a name takes at most six.
func opBytes(op api.Op) int { return 400 + 6*(len(op.From.Name)+len(op.To.Name)) }

// splitCommits cuts operations into commits that fit the limits, outside any set if it can.
func splitCommits(ops []drafted, maxOps int) (commits [][]plan.Submission) {
	last := map[set]int{}
	for i, op := range ops {
		last[op.set] = i
	}
	for start := 0; start < len(ops); {
		end, clean, open, size := start, start, 0, opBytes(api.Op{})
		for ; end < len(ops) && end-start < maxOps; end++ {
			if size += opBytes(ops[end].Op); size > api.MaxJSONBytes {
				break
			}
			if ops[end].set != (set{}) {
				open = max(open, last[ops[end].set])
			}
			if open <= end {
				clean = end + 1
			}
		}
		if clean > start {
			end = clean
		}
		commit := make([]plan.Submission, end-start)
		for i := range commit {
			commit[i] = ops[start+i].Submission
		}
		commits, start = append(commits, commit), end
	}
	return commits
}
