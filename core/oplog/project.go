package oplog

import (
	"cmp"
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
	s.naming.resolve(s.changed)
	changed = slices.SortedFunc(maps.Keys(s.changed), core.NodeID.Compare)
	s.touched, s.changed = map[*entry]struct{}{}, map[core.NodeID]struct{}{} // a map never shrinks
	return changed, err
}

func sortedEntries(set map[*entry]struct{}) []*entry {
	return slices.SortedFunc(maps.Keys(set), func(a, b *entry) int { return a.id.Compare(b.id) })
}

// place puts each node where its latest move says. In a cycle, the latest move falls back
// to its prior place, and after that to the top. Cycles share no node, so their order is no matter.
func (s *State) place() {
	var folders []*entry
	moved := false
	for e := range s.touched {
		moved = moved || e.dir && e.at != core.Place{}
	}
	if moved {
		maps.Copy(s.touched, s.fallen) // their cycles may be gone
		clear(s.fallen)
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
		alive := e.liveChildren > 0 || e.standsAlone()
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
	s.changed[e.id] = struct{}{}
	if copied := s.copies[e.id]; copied != nil {
		s.hide(copied) // it has been made real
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
	e.item = &item{id: e.id, of: e, want: e.at}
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
	id := derive[core.NodeID]("copy", e.id[:], Frontier{revision.latest()}.Encode())
	if s.entries[id] != nil {
		return
	}
	revision.Content = new(*revision.Content)
	revision.Version = derive[core.VersionID]("copy's version", id[:], revision.Version[:])
	copied := &item{id: id, of: e, want: e.at, revision: revision}
	e.copies, s.copies[id], s.changed[id] = append(e.copies, copied), copied, struct{}{}
	s.naming.enter(copied)
}

func (s *State) hide(it *item) {
	if it == nil || it.isCopy() && s.copies[it.id] != it {
		return
	}
	if s.changed[it.id] = struct{}{}; it.isCopy() {
		delete(s.copies, it.id)
	}
	s.naming.leave(it)
}
