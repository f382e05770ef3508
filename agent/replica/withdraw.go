package replica

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// errWorthWaiting means that the outbox has versions that no file has, and that the server may yet take.
var errWorthWaiting = errors.New("the outbox waits for room")

// withdraw takes back the commit that has the op at fault, and all that follow it.
func (r *Replica) withdraw(ctx context.Context, refusal oplog.Frame) error {
	defer r.untidy.raise()
	return r.with(ctx, flushed, func(s *store) error {
		if len(s.outbox) == 0 {
			return nil
		}
		fault := s.outbox[max(slices.IndexFunc(s.outbox, func(u unsent) bool { return u.ID == refusal.Op }), 0)]
		first := slices.IndexFunc(s.outbox, func(u unsent) bool { return u.seq == fault.seq })
		if refusal.Reason == oplog.ReasonQuota && len(s.overtaken(s.outbox[first:])) > 0 {
			return errWorthWaiting
		}
		r.config.Log.Warn("the server refused changes, which are unsynced again", "count", len(s.outbox)-first, "why", refusal.Message)
		withdrawals := s.withdraw(first)
		if refusal.Reason != oplog.ReasonReadOnly {
			withdrawals.of(fault.Node).Refusal = refusal.Message
		}
		if refusal.Reason == oplog.ReasonMissingBlob {
			s.dropManifests(withdrawals.manifests) // so that the engine reads the files again
		}
		s.exec(`INSERT INTO withdrawals VALUES (?, ?)`, s.Head.Seq, encodeJSON(withdrawals.list()))
		return nil
	})
}

// withdrawals works out what the engine had as synced before some commits.
type withdrawals struct {
	*store
	byNode    map[core.NodeID]*engine.Withdrawal
	manifests []entry
	// versions holds what each withdrawn op saved, and bases what each of those was saved over.
	versions map[core.OpID]core.VersionID
	bases    map[core.VersionID]core.VersionID
}

func (s *store) withdraw(first int) *withdrawals {
	w := &withdrawals{store: s, byNode: map[core.NodeID]*engine.Withdrawal{}, versions: map[core.OpID]core.VersionID{}, bases: map[core.VersionID]core.VersionID{}}
	var changes []api.Op
	for _, text := range s.column(`SELECT json FROM submitted WHERE seq >= ? ORDER BY seq`, s.outbox[first].seq) {
		changes = append(changes, decodeJSON[[]api.Op](s.file, text)...)
	}
	for _, u := range s.outbox[first:] {
		content := u.Content
		if content != nil {
			w.versions[u.ID] = content.Version
		} else if node, _ := s.ops.Node(u.Node); u.Kind == oplog.Move && !node.Dir {
			content = node.Revision.Content // a move needs it too, if it revives the file
		}
		if content == nil {
			continue
		}
		if e, cached := s.entry(content.Manifest); cached {
			w.manifests = append(w.manifests, e)
		}
	}
	s.discard(first)
	s.renew()
	s.Withdrew = s.Head.Seq
	s.rebuild(s.confirmed())
	differences := s.allDifferences()
	s.show(differences)

	for _, change := range changes {
		if change.Kind == api.OpUpdate {
			w.bases[change.Version.ID] = change.Base
		}
	}
	for _, change := range changes {
		w.undo(change)
	}
	for _, d := range differences {
		if d.now.deleted {
			w.of(d.now.id).Unmade = true
		}
	}
	return w
}

// discard takes the end of the outbox out of it, unsent.
func (s *store) discard(first int) {
	gone := s.outbox[first:]
	if len(gone) == 0 {
		return
	}
	for _, u := range s.overtaken(gone) {
		node, _ := s.ops.Node(u.Node)
		s.exec(`REPLACE INTO stranded VALUES (?, ?, ?)`, u.Content.Version[:], node.Name, u.Content.Manifest[:])
	}
	for _, u := range gone {
		s.setWithdrawn(u.ID, true)
	}
	s.exec(`DELETE FROM outbox WHERE counter >= ?`, gone[0].ID.Counter)
	s.exec(`DELETE FROM submitted WHERE seq >= ?`, gone[0].seq)
	s.outbox = slices.Clone(s.outbox[:first])
}

// overtaken returns the saves whose bytes their file no longer shows.
func (s *store) overtaken(ops []unsent) []unsent {
	return slices.DeleteFunc(slices.Clone(ops), func(u unsent) bool {
		node, _ := s.ops.Node(u.Node)
		return u.Content == nil || u.ID.Counter > s.unfiled && !node.Deleted && node.Revision.Manifest == u.Content.Manifest
	})
}

func (w *withdrawals) of(id core.NodeID) *engine.Withdrawal {
	if w.byNode[id] == nil {
		w.byNode[id] = &engine.Withdrawal{Node: id}
	}
	return w.byNode[id]
}

func (w *withdrawals) list() (all []*engine.Withdrawal) {
	for _, id := range slices.SortedFunc(maps.Keys(w.byNode), core.NodeID.Compare) {
		all = append(all, w.byNode[id])
	}
	return all
}

// undo takes the changes in the order that they were made.
func (w *withdrawals) undo(change api.Op) {
	node := w.of(change.Node)
	switch change.Kind {
	case api.OpCreate, api.OpMkdir:
		node.Unmade = true
	case api.OpMove:
		if node.To == (core.Place{}) {
			node.From = change.From
		}
		node.To = change.To
	case api.OpUpdate:
		w.findBases(node)
	case api.OpDelete:
		w.findBases(node)
		back := w.treeNode(w.projected(change.Node))
		base, withdrawn := node.Bases[change.Base]
		if !withdrawn {
			base = contentOf(w.revision(change.Node, change.Base))
		}
		if back != nil && back.Dir {
			node.Deleted = back
		} else if back != nil && base != nil {
			node.Deleted = new(base.At(back.Place))
		}
	}
}

// findBases says, for each revision of a file that has a withdrawn op in it, what it is without them.
func (w *withdrawals) findBases(node *engine.Withdrawal) {
	if node.Bases != nil {
		return
	}
	node.Bases = map[core.VersionID]*tree.Node{}
	all, byVersion := w.revisions(node.Node), map[core.VersionID]oplog.Revision{}
	for _, revision := range all {
		byVersion[revision.Version] = revision
	}
	isWithdrawn := func(id core.OpID) bool { return !w.versions[id].IsZero() }
	var without func(oplog.Revision) *tree.Node
	without = func(revision oplog.Revision) (base *tree.Node) {
		own := slices.IndexFunc(revision.Heads, isWithdrawn)
		if own < 0 {
			return contentOf(revision)
		}
		if base, found := node.Bases[revision.Version]; found {
			return base
		}
		node.Bases[revision.Version] = nil
		// A merge holds the others' lines too, which must not go up a second time.
		others := slices.DeleteFunc(slices.Clone(revision.Heads), isWithdrawn)
		if i := slices.IndexFunc(all, func(r oplog.Revision) bool { return slices.Equal(r.Heads, others) }); i >= 0 {
			base = contentOf(all[i])
		} else {
			base = without(byVersion[w.bases[w.versions[revision.Heads[own]]]])
		}
		node.Bases[revision.Version] = base
		return base
	}
	for _, revision := range all {
		without(revision)
	}
}

func contentOf(revision oplog.Revision) *tree.Node {
	if revision.Content == nil {
		return nil
	}
	return new(tree.FromServer(core.Node{Kind: core.KindFile, Version: versionOf(revision.Content)}))
}
