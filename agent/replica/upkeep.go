package replica

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/weave"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// pruneEvery is how far the feed goes before its past is worth reading the engine's state for.
const pruneEvery = 1000

func (r *Replica) keepTidy(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.untidy:
		}
		if err := r.tend(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, engine.ErrAway) {
			r.config.Log.Warn("cannot tidy the replica for now", "error", err)
		}
	}
}

// tend does all that need not hold up a change. With nothing due, it costs one transaction.
func (r *Replica) tend(ctx context.Context) error {
	select {
	case r.tending <- struct{}{}:
		defer func() { <-r.tending }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var unread []core.BlobID
	var stranded []stranded
	var wanted stock
	var untidy bool
	online := r.look().offline == nil
	err := r.with(ctx, lazily, func(s *store) error {
		stranded, untidy = s.stranded(), s.overfull() || s.Head.Seq-s.Pruned >= pruneEvery || len(s.outbox) == 0 && s.hasOrphans()
		if online {
			unread, wanted = slices.Clone(s.unread), s.unstocked()
		}
		return nil
	})
	if err != nil {
		return err
	}
	var inUse usage
	if untidy || len(wanted.files) > 0 && !wanted.all {
		if inUse, err = r.usage(ctx); err != nil {
			return err
		}
	}
	err = errors.Join(r.keepStranded(ctx, stranded), r.finishMerges(ctx, unread), r.restock(ctx, wanted, inUse))
	if !untidy {
		return err
	}
	return errors.Join(err, r.with(ctx, lazily, func(s *store) error {
		s.prune(inUse)
		s.evict(inUse)
		return nil
	}))
}

// finishMerges fetches the texts that there was no time for. A merge names only the first that it lacks.
func (r *Replica) finishMerges(ctx context.Context, unread []core.BlobID) error {
	for tried := map[core.BlobID]bool{}; slices.ContainsFunc(unread, func(file core.BlobID) bool { return !tried[file] }); {
		for _, file := range unread {
			if tried[file] {
				continue
			}
			tried[file] = true
			blobs, err := r.fetchText(ctx, file)
			if err == nil {
				err = r.keep(ctx, fromServer, blobs)
			}
			if err != nil && !isGone(err) { // then the file shows its latest save, as on the server
				return err
			}
		}
		err := r.with(ctx, flushed, func(s *store) error {
			s.tell(s.differences())
			unread = slices.Clone(s.unread)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// usage is what the engine's saved state has as synced.
type usage struct {
	seen  core.Position
	files map[core.NodeID]syncedFile
}

type syncedFile struct {
	version  core.VersionID
	manifest core.BlobID
	small    bool // enough to merge
	name     string
}

func (r *Replica) usage(ctx context.Context) (u usage, err error) {
	u.files = map[core.NodeID]syncedFile{}
	u.seen, err = r.config.InUse(ctx, func(id core.NodeID, node tree.Node) {
		u.files[id] = syncedFile{node.Revision, node.Manifest, node.Size <= weave.MaxBytes, node.Name}
	})
	return u, err
}

// prune drops what the engine has heard, and can no longer come back to.
func (s *store) prune(u usage) {
	if s.Pruned = s.Head.Seq; u.seen.Epoch != s.Head.Epoch || s.find(u.seen.Commit) == 0 {
		return
	}
	seen := u.seen.Seq
	s.exec(`DELETE FROM feed WHERE seq < ?`, seen)
	s.exec(`DELETE FROM withdrawals WHERE seq <= ?`, seen)
	s.exec(`DELETE FROM shown WHERE deleted AND seq <= ?`, seen)
	if s.Withdrew > seen {
		return // the engine is about to go back to earlier revisions
	}
	unsent := map[core.NodeID]bool{} // a withdrawal would need theirs
	for _, op := range s.outbox {
		unsent[op.Node] = true
	}
	type key struct {
		node    core.NodeID
		version core.VersionID
	}
	var k key
	var unused []key
	s.each(`SELECT node, version FROM retired WHERE seq <= ?`, []any{seen}, []any{fixed(k.node[:]), fixed(k.version[:])}, func() {
		if !unsent[k.node] && u.files[k.node].version != k.version {
			unused = append(unused, k)
		}
	})
	for _, k := range unused {
		s.exec(`DELETE FROM retired WHERE node = ? AND version = ?`, k.node[:], k.version[:])
	}
}
