package replica

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Commit implements [engine.Remote]. What it accepts is durable here, content included.
func (r *Replica) Commit(ctx context.Context, commit api.Commit, known core.CommitID) (at core.Position, err error) {
	err = r.with(ctx, flushed, func(s *store) error {
		if seq := s.find(commit.ID); seq != 0 {
			at = core.Position{Epoch: s.Head.Epoch, Seq: seq, Commit: commit.ID}
			return nil
		}
		switch heard, barred := s.find(known), r.barred(); {
		case heard == 0:
			return errOtherFeed
		case heard < s.Withdrew:
			return api.Errorf(api.CodeResyncRequired, "the server has refused an earlier change; try again")
		case barred != nil:
			return barred
		}
		err := s.record(commit)
		at = s.Head
		return err
	})
	return at, err
}

// record turns a commit into ops in the outbox.
func (s *store) record(commit api.Commit) error {
	changes, err := s.changes(commit.Ops)
	if err != nil {
		return err
	}
	author := oplog.Author{
		Replica: s.ID, Name: s.config.Device, Now: s.config.Now(), After: s.Counter,
		Deps: append(s.ops.Frontier(), s.ops.Last(s.ID)), Texts: texts{s}, Merges: s.Merges.Match,
	}
	unread := s.unread
	ops, err := author.Write(s.ops.State, changes)
	s.unread = unread // a save that could not be told as lines waits for nothing
	if unfit, ok := errors.AsType[*oplog.ChangeError](err); ok {
		return conflicts(api.Conflict{Op: unfit.Index, Node: changes[unfit.Index].Node, Reason: unfit.Reason})
	} else if err != nil {
		return api.Errorf(api.CodeInvalid, "%v", err)
	}
	for _, op := range ops {
		if !s.sound(s.ops.Apply(op)) {
			return nil
		}
	}
	differences, seq := s.differences(), s.nextSeq()
	if !s.asSubmitted(changes, differences) {
		seq++ // the engine takes only the very next commit to be just what it submitted
	}
	s.advance(seq, commit.ID)
	s.show(differences)
	s.exec(`INSERT INTO submitted VALUES (?, ?, ?)`, seq, author.Now.UnixNano(), encodeJSON(commit.Ops))
	for _, op := range ops {
		s.enqueue(unsent{op, seq, author.Now})
		if node, _ := s.ops.Node(op.Node); op.Content != nil && (node.Deleted || node.Revision.Version != op.Content.Version) {
			s.retire(op.Node, oplog.Revision{Content: op.Content, Heads: []core.OpID{op.ID}})
		}
	}
	return nil
}

func (s *store) enqueue(u unsent) {
	data := u.Encode()
	hash := oplog.HashOf(data)
	s.exec(`INSERT INTO ledger VALUES (?, ?, ?, FALSE)`, u.ID.Replica[:], u.ID.Counter, hash[:])
	s.exec(`INSERT INTO outbox VALUES (?, ?, ?)`, u.ID.Counter, u.seq, data)
	s.outbox, s.Counter = append(s.outbox, u), max(s.Counter, u.ID.Counter)
}

func conflicts(all ...api.Conflict) error {
	return &api.Error{Code: api.CodeConflict, Message: "the commit does not fit the tree", Conflicts: all}
}

// changes adds what the engine leaves unsaid: the size of each version, and what its base stood for.
func (s *store) changes(ops []api.Op) ([]oplog.Change, error) {
	changes := make([]oplog.Change, len(ops))
	// The engine does not upload what the tree already shows for a file.
	sizes := map[core.BlobID]int64{}
	for i, op := range ops {
		changes[i].Op = op
		if node, found := s.ops.Node(op.Node); found && !node.Deleted && !node.Dir {
			sizes[node.Revision.Manifest] = node.Revision.Size
		}
		base := s.revision(op.Node, op.Base)
		if base.Content != nil && !slices.ContainsFunc(base.Heads, func(id core.OpID) bool { return !s.ops.Has(id) }) {
			changes[i].Revision = &base
		}
	}
	var missing []api.Conflict
	for i, op := range ops {
		if op.Kind != api.OpCreate && op.Kind != api.OpUpdate {
			continue
		}
		if size, shown := sizes[op.Version.Manifest]; shown {
			changes[i].Size = size
		} else if chunks, cached := s.manifest(op.Version.Manifest); cached {
			changes[i].Size = chunks.Size()
		} else {
			missing = append(missing, api.Conflict{Op: i, Node: op.Node, Reason: api.ConflictMissingManifest})
		}
	}
	if len(missing) > 0 {
		return nil, conflicts(missing...)
	}
	return changes, nil
}

// asSubmitted reports whether the projection has changed just as the engine expects.
func (s *store) asSubmitted(changes []oplog.Change, differences []difference) bool {
	expected := map[core.NodeID]*tree.Node{}
	for _, c := range changes {
		before, again := expected[c.Node]
		if !again {
			before = s.treeNode(s.shown(c.Node))
		}
		expected[c.Node] = plan.Submission{Op: c.Op, Size: c.Size}.ApplyTo(before)
	}
	for id, want := range expected {
		if got := s.treeNode(s.projected(id)); (got == nil) != (want == nil) || got != nil && *got != *want {
			return false
		}
	}
	return !slices.ContainsFunc(differences, func(d difference) bool {
		_, submitted := expected[d.now.id]
		return !submitted
	})
}

func (s *store) treeNode(r row) *tree.Node {
	if r.deleted {
		return nil
	}
	return new(tree.FromServer(s.node(r)))
}
