package replica

import (
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// agrees reports whether the base and the window are the ops that a digest stands for.
func (s *store) agrees(digest oplog.Digest) bool {
	unsent := oplog.Sums{}
	for _, u := range s.outbox {
		unsent.Add(u.ID.Replica, oplog.HashOf(u.Encode()))
	}
	confirmed, err := s.ops.Sums().Minus(unsent)
	return err == nil && maps.Equal(confirmed.Digest(), digest)
}

// matchesLedger reports whether the ops that a set has under the replica's ID are those that were written here.
// It takes nothing on the server's word. A set may lack the outbox, and hold what was withdrawn.
func (s *store) matchesLedger(ops *oplog.Replica) bool {
	written, id := oplog.Sums{}, core.OpID{Replica: s.ID}
	var hash oplog.Hash
	var optional bool
	s.each(`SELECT counter, hash, withdrawn OR counter IN (SELECT counter FROM outbox) FROM ledger WHERE replica = ?`,
		[]any{s.ID[:]}, []any{&id.Counter, fixed(hash[:]), &optional}, func() {
			if !optional || ops.Has(id) {
				written.Add(s.ID, hash)
			}
		})
	return written.Digest()[s.ID] == ops.Sums().Digest()[s.ID]
}

// rebase makes a long window a part of the base. A digest must just have vouched for both.
func (s *store) rebase() {
	if len(s.outbox) == 0 && s.number(`SELECT max(n) FROM recent`) >= int64(s.config.Limits.WindowOps) {
		s.setBase(s.ops.Snapshot())
	}
}

// adopt puts the server's base in place of the base and the window.
func (s *store) adopt(base *oplog.Replica, snapshot []byte, at core.Position, why trust) error {
	if !s.matchesLedger(base) {
		s.acknowledgeShared(base)
		return errCopied
	}
	had := s.confirmed()
	for len(s.outbox) > 0 && base.Has(s.outbox[0].ID) {
		s.acknowledge()
	}
	s.forgetDelivered()
	follows := !slices.ContainsFunc(had.Frontier(), func(id core.OpID) bool { return !base.Has(id) })
	if why == disputed && follows {
		follows = maps.Equal(base.Sums().Digest(), had.Sums().Digest()) // only then is it known to hold the same ops
	}
	s.setBase(snapshot)
	if s.At = at; s.hasBase() && follows && why != restored {
		s.rebuild(base)
		differences := s.allDifferences()
		s.tell(s.retelling(s.mayHaveOutlived(had, differences), differences))
		return nil
	}
	s.reconcile(base, had, why == restored)
	return nil
}

// mayHaveOutlived returns the folders that have lost something, and have been deleted or moved, since an earlier state.
func (s *store) mayHaveOutlived(had *oplog.Replica, differences []difference) map[core.NodeID]bool {
	folders := map[core.NodeID]bool{}
	for _, d := range differences {
		if folder := d.was.Parent; d.now.deleted && !slices.Equal(had.PlacedBy(folder), s.ops.PlacedBy(folder)) {
			folders[folder] = true
		}
	}
	return folders
}

// acknowledgeShared spares a copied replica the rescue of what its original has sent from the same outbox.
func (s *store) acknowledgeShared(base *oplog.Replica) {
	shared := 0
	for i, u := range s.outbox {
		if u.Content == nil {
			continue
		}
		if revision, found := base.Revision(u.Node, u.Content.Version); found && slices.Contains(revision.Heads, u.ID) {
			shared = i + 1
		}
	}
	for range shared {
		s.exec(`INSERT INTO recent VALUES (NULL, ?)`, s.outbox[0].Encode())
		s.acknowledge()
	}
	s.forgetDelivered()
}

// reconcile starts over from a base that may lack what was here. The files on the disk stand in for the outbox.
func (s *store) reconcile(base, had *oplog.Replica, sameOps bool) {
	s.discard(0)
	before := map[core.NodeID]int64{}
	for _, r := range s.rows(`TRUE`) {
		before[r.id] = r.seq
	}
	s.newEpoch()
	s.rebuild(base)
	s.show(s.allDifferences())
	s.exec(`DELETE FROM log`)
	s.Stocked = 0
	// The server may have lost any content, so the engine is to offer it again.
	s.dropManifests(s.entries(`kind = ? AND origin = ?`, core.BlobManifest, fromServer))

	s.exec(`UPDATE shown SET passed = 0 WHERE passed <> 0`)
	for _, r := range s.rows(`NOT deleted AND ?`, sameOps) {
		seq, known := before[r.id]
		if _, made := had.Node(r.id); !made && !known {
			continue
		}
		if !slices.ContainsFunc(s.revisionIn(r.revision).Heads, func(id core.OpID) bool { return !had.Has(id) }) {
			s.exec(`UPDATE shown SET passed = ? WHERE node = ?`, max(seq, 1), r.id[:])
		}
	}
}

// rename gives the replica a new ID, and with it the ops in its outbox. They keep their meaning.
func (s *store) rename(to core.ReplicaID) {
	outbox := s.outbox
	if s.ID != to && s.hasBase() {
		s.renew()
	}
	if s.ID = to; len(outbox) == 0 {
		return
	}
	rescued, nodes := map[core.OpID]bool{}, map[core.NodeID]bool{}
	for _, u := range outbox {
		rescued[u.ID], nodes[u.Node] = true, true
	}
	rename := func(id core.OpID) core.OpID {
		if rescued[id] {
			id.Replica = to
		}
		return id
	}
	s.exec(`DELETE FROM outbox`)
	s.outbox = nil
	for _, u := range outbox {
		s.setWithdrawn(u.ID, true)
		u.Op = u.Renamed(rename)
		s.enqueue(u)
	}
	s.rebuild(s.confirmed())
	s.tell(s.allDifferences())
	for _, id := range slices.SortedFunc(maps.Keys(nodes), core.NodeID.Compare) {
		for _, revision := range s.revisions(id) {
			s.retire(id, revision.Renamed(rename))
		}
	}
}
