package oplog

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// Texts is the way to the bytes of files that merge.
type Texts interface {
	Read(manifest core.BlobID) ([]byte, error)
	// Write stores a merged text, and returns its manifest.
	Write(data []byte) (core.BlobID, error)
}

// Project brings the tree up to date with the ops, and returns the nodes that may have
// changed, in order. It does so even if it fails: a file whose texts could not be
// merged shows its latest until a later call succeeds.
func (s *State) Project(texts Texts) (changed []core.NodeID, err error) {
	s.place()
	s.revive()
	maps.Copy(s.touched, s.unmerged)
	for _, e := range sortedEntries(s.touched) {
		err = cmp.Or(err, s.show(e, texts))
	}
	changed = slices.SortedFunc(maps.Keys(s.naming.changed), core.NodeID.Compare)
	s.touched, s.naming.changed = map[*entry]struct{}{}, map[core.NodeID]struct{}{} // a map never shrinks
	return changed, err
}

func sortedEntries(set map[*entry]struct{}) []*entry {
	return slices.SortedFunc(maps.Keys(set), func(a, b *entry) int { return a.id.Compare(b.id) })
}

// place puts each node where its latest move says. In a cycle, the latest move falls back
// to its prior place, and after that to the top. Cycles share no node, so their order is no matter.
func (s *State) place() {
	var folders []*entry
	for _, e := range slices.Collect(maps.Keys(s.touched)) {
		s.undoFalls(e)
	}
	for e := range s.touched {
		if e.at = e.winner().to; e.dir {
			folders = append(folders, e)
		}
	}
	rooted := map[*entry]bool{}
	for _, folder := range folders {
		for cycle := s.cycleAbove(folder, rooted); cycle != nil; cycle = s.cycleAbove(folder, rooted) {
			latest := slices.MaxFunc(cycle, func(a, b *entry) int { return a.winner().op.Compare(b.winner().op) })
			if _, again := s.fallen[latest]; again {
				latest.at.Parent = s.root
			} else {
				latest.at = latest.winner().prior
			}
			s.fallen[latest], s.touched[latest] = struct{}{}, struct{}{}
			for _, e := range cycle {
				if s.felled[e] == nil {
					s.felled[e] = map[*entry]struct{}{}
				}
				s.felled[e][latest] = struct{}{}
			}
		}
	}
}

// undoFalls takes back those that a folder had a part in, and those that followed from them.
func (s *State) undoFalls(e *entry) {
	felled := s.felled[e]
	delete(s.felled, e)
	for other := range felled {
		if _, fell := s.fallen[other]; fell {
			delete(s.fallen, other)
			s.touched[other] = struct{}{}
			s.undoFalls(other)
		}
	}
}

// cycleAbove returns the cycle that the way up from a folder ends in, if it does. Rooted
// remembers the folders that lead to the top.
func (s *State) cycleAbove(folder *entry, rooted map[*entry]bool) []*entry {
	var way []*entry
	passed := map[*entry]int{}
	for e := folder; e != nil && !rooted[e]; e = s.entries[e.at.Parent] {
		if first, again := passed[e]; again {
			return way[first:]
		}
		passed[e], way = len(way), append(way, e)
	}
	for _, e := range way {
		rooted[e] = true
	}
	return nil
}

// revive decides which nodes are alive. A deleted folder is for as long as anything in it is.
func (s *State) revive() {
	unsure := slices.Collect(maps.Keys(s.touched))
	for len(unsure) > 0 {
		e := unsure[len(unsure)-1]
		unsure = unsure[:len(unsure)-1]
		alive := e.liveChildren > 0 || e.revivedElsewhere || e.standsAlone()
		if alive != e.alive {
			e.alive, s.touched[e] = alive, struct{}{}
		}
		var folder *entry
		if alive {
			folder = s.entries[e.at.Parent]
		}
		if folder == e.counted {
			continue
		}
		if e.counted != nil {
			e.counted.liveChildren--
			unsure = append(unsure, e.counted)
		}
		if e.counted = folder; folder != nil {
			folder.liveChildren++
			unsure = append(unsure, folder)
		}
	}
}

// show replaces what stands for an entry in the tree.
func (s *State) show(e *entry, texts Texts) (err error) {
	s.naming.changed[e.id] = struct{}{}
	if copied := s.copies[e.id]; copied != nil {
		s.hide(copied) // it has been made real
		copied.of.copies = slices.DeleteFunc(copied.of.copies, func(it *item) bool { return it == copied })
	}
	for _, old := range append(e.copies, e.item) {
		s.hide(old)
	}
	e.item, e.copies = nil, nil
	delete(s.troubled, e)
	delete(s.unmerged, e)
	if !e.alive {
		e.merges = nil
		return nil
	}
	revisions, err := e.revisions(texts)
	if err != nil {
		s.unmerged[e] = struct{}{}
	}
	e.item = &item{id: e.id, of: e, born: e.born, want: e.at}
	if last := len(revisions) - 1; last >= 0 {
		e.item.revision = revisions[last]
		for _, other := range revisions[:last] {
			s.showCopy(e, other)
		}
	}
	s.naming.enter(e.item)
	if len(e.places) > 1 || e.winner().deletes || e.item.revision.Overlap {
		s.troubled[e] = struct{}{}
	}
	return err
}

func (s *State) showCopy(e *entry, revision Revision) {
	id := copyID(e.id, revision.latest())
	if s.entries[id] != nil {
		return
	}
	revision.Content = new(*revision.Content)
	revision.Version = derive[core.VersionID]("copy's version", id[:], revision.Version[:])
	copied := &item{id: id, of: e, born: e.born, want: e.at, revision: revision}
	e.copies, s.copies[id] = append(e.copies, copied), copied
	s.naming.enter(copied)
}

// copyID starts with a mark of the original, by which that can be found once the copy has gone.
func copyID(original core.NodeID, head core.OpID) core.NodeID {
	id := derive[core.NodeID]("copy", original[:], Frontier{head}.Encode())
	binary.BigEndian.PutUint32(id[:], crc32.ChecksumIEEE(original[:]))
	return id
}

func mayBeCopyOf(id, original core.NodeID) bool {
	return binary.BigEndian.Uint32(id[:]) == crc32.ChecksumIEEE(original[:])
}

func (s *State) hide(it *item) {
	if it == nil {
		return
	}
	if s.naming.leave(it); it.isCopy() {
		delete(s.copies, it.id)
	}
}
