package replica

import (
	"bytes"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// row is a node as the feed shows it.
type row struct {
	id      core.NodeID
	seq     int64
	deleted bool
	core.Place
	revision []byte
	passed   int64
}

func (a row) same(b row) bool {
	return a.deleted == b.deleted && a.Place == b.Place && bytes.Equal(a.revision, b.revision)
}

func (s *store) rows(where string, args ...any) (all []row) {
	var r row
	s.each(`SELECT node, seq, deleted, parent, name, revision, passed FROM shown WHERE `+where, args,
		[]any{fixed(r.id[:]), &r.seq, &r.deleted, fixed(r.Parent[:]), &r.Name, &r.revision, &r.passed}, func() { all = append(all, r) })
	return all
}

// shown returns a node that the feed has never had as deleted.
func (s *store) shown(id core.NodeID) row {
	if found := s.rows(`node = ?`, id[:]); len(found) > 0 {
		return found[0]
	}
	return row{id: id, deleted: true}
}

func (s *store) projected(id core.NodeID) row {
	node, found := s.ops.Node(id)
	if !found || node.Deleted {
		return row{id: id, deleted: true}
	}
	r := row{id: id, Place: node.Place}
	if !node.Dir {
		r.revision = node.Revision.Encode()
	}
	return r
}

func (s *store) revisionIn(data []byte) (revision oplog.Revision) {
	if data == nil {
		return revision
	}
	revision, err := oplog.DecodeRevision(data)
	s.sound(err)
	return revision
}

func (s *store) node(r row) core.Node {
	node := core.Node{ID: r.id, Place: r.Place, Kind: core.KindDir, Deleted: r.deleted, Seq: r.seq}
	if c := s.revisionIn(r.revision).Content; c != nil {
		node.Kind, node.Version = core.KindFile, versionOf(c)
	}
	return node
}

func versionOf(c *oplog.Content) core.Version {
	return core.Version{ID: c.Version, Manifest: c.Manifest, Size: c.Size, ModTime: c.ModTime, Exec: c.Exec}
}

// project returns the nodes that may have changed.
func (s *store) project() []core.NodeID {
	s.unread = nil
	changed, _ := s.ops.Project(texts{s}) // what cannot be merged yet is noted in unread
	s.conflicts = nil
	for _, c := range s.ops.Conflicts() {
		if c.Kind != oplog.ConflictContent {
			s.conflicts = append(s.conflicts, Conflict{s.ops.Path(c.Node), c.Kind})
		}
	}
	return changed
}

// difference is what the feed has yet to tell of a node.
type difference struct{ was, now row }

// differences projects the ops that have been applied since the last time.
func (s *store) differences() (all []difference) {
	for _, id := range s.project() {
		if d := (difference{s.shown(id), s.projected(id)}); !d.was.same(d.now) {
			all = append(all, d)
		}
	}
	return all
}

// allDifferences projects ops that have been put together afresh.
func (s *store) allDifferences() (all []difference) {
	if s.err != nil {
		return nil
	}
	was := map[core.NodeID]row{}
	for _, id := range s.project() {
		was[id] = row{id: id, deleted: true}
	}
	for _, r := range s.rows(`NOT deleted`) {
		was[r.id] = r
	}
	for _, id := range slices.SortedFunc(maps.Keys(was), core.NodeID.Compare) {
		if d := (difference{was[id], s.projected(id)}); !d.was.same(d.now) {
			all = append(all, d)
		}
	}
	return all
}

// retelling adds those of some folders that stand, though they look as they did. So the engine
// hears of one that has outlived a delete, as it does from a personal space.
func (s *store) retelling(folders map[core.NodeID]bool, all []difference) []difference {
	for _, d := range all {
		delete(folders, d.now.id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(folders), core.NodeID.Compare) {
		if now := s.projected(id); !now.deleted && now.revision == nil {
			all = append(all, difference{now, now})
		}
	}
	return all
}

// tell gives differences the feed's next position, if there are any.
func (s *store) tell(differences []difference) {
	if len(differences) > 0 {
		s.advance(s.nextSeq(), s.config.NewID())
		s.show(differences)
	}
}

// show puts differences at the feed's head.
func (s *store) show(differences []difference) {
	for _, d := range differences {
		if d.was.revision != nil && !bytes.Equal(d.was.revision, d.now.revision) {
			s.retire(d.was.id, s.revisionIn(d.was.revision))
		}
		r := d.now
		s.exec(`REPLACE INTO shown VALUES (?, ?, ?, ?, ?, ?, 0)`, r.id[:], s.Head.Seq, r.deleted, r.Parent[:], r.Name, r.revision)
	}
}

func (s *store) retire(id core.NodeID, revision oplog.Revision) {
	if s.err == nil {
		s.exec(`REPLACE INTO retired VALUES (?, ?, ?, ?)`, id[:], revision.Version[:], s.Head.Seq, revision.Encode())
	}
}

// revision finds what a version of a file stands for. It has no Content if that is unknown.
func (s *store) revision(id core.NodeID, version core.VersionID) oplog.Revision {
	if revision, current := s.ops.Revision(id, version); current || version.IsZero() {
		return revision
	}
	var data []byte
	s.row(`SELECT revision FROM retired WHERE node = ? AND version = ?`, []any{id[:], version[:]}, &data)
	return s.revisionIn(data)
}

// revisions returns all that are kept of a file: the retired ones, and last the one that is shown.
func (s *store) revisions(id core.NodeID) (all []oplog.Revision) {
	for _, data := range append(s.column(`SELECT revision FROM retired WHERE node = ?`, id[:]), s.shown(id).revision) {
		if revision := s.revisionIn(data); revision.Content != nil && s.err == nil {
			all = append(all, revision)
		}
	}
	return all
}
