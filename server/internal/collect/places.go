package collect

import (
	"iter"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// places are entries of the index, kept small since there may be millions.
type places []place

type place struct {
	id             core.BlobID
	pack           core.PackID
	offset, length uint32
	kind           core.BlobKind
}

func (p *places) add(entry core.BlobEntry) {
	*p = append(*p, place{entry.ID, entry.Pack, uint32(entry.Offset), uint32(entry.Length), entry.Kind})
}

// byPack yields each pack's entries, without their Size, in the order of the packs' IDs.
func (p places) byPack() iter.Seq2[core.PackID, []core.BlobEntry] {
	slices.SortFunc(p, func(a, b place) int { return a.pack.Compare(b.pack) })
	return func(yield func(core.PackID, []core.BlobEntry) bool) {
		var entries []core.BlobEntry
		for i, at := range p {
			entries = append(entries, core.BlobEntry{Kind: at.kind, ID: at.id, Pack: at.pack, Offset: int64(at.offset), Length: int64(at.length)})
			if i+1 < len(p) && p[i+1].pack == at.pack {
				continue
			}
			if !yield(at.pack, entries) {
				return
			}
			entries = nil
		}
	}
}
