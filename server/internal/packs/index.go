package packs

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// Entry is a [core.BlobEntry] in half the memory, since millions are held.
type Entry struct {
	ID             core.BlobID
	Offset, Length uint32
	Kind           core.BlobKind
	Damaged        bool
}

func (e Entry) end() int64 { return int64(e.Offset) + int64(e.Length) }

// In returns as much of the full entry as names a blob in a pack.
func (e Entry) In(pack core.PackID) core.BlobEntry {
	return core.BlobEntry{Kind: e.Kind, ID: e.ID, Pack: pack}
}

// Blob returns the entry's blob from the bytes of its pack, if it is intact there.
func (e Entry) Blob(pack []byte) (blob []byte, intact bool) {
	if e.end() > int64(len(pack)) {
		return nil, false
	}
	blob, err := blobs.CheckStored(e.ID, pack[e.Offset:e.end()])
	return blob, err == nil
}

// Index holds the blobs that each pack is relied on for. The rest of a pack is
// garbage, or was damaged and has been replaced, so its state does not matter.
type Index map[core.PackID][]Entry

// Add takes in one entry of the blob index.
func (x Index) Add(e core.BlobEntry) {
	x[e.Pack] = append(x[e.Pack], Entry{ID: e.ID, Offset: uint32(e.Offset), Length: uint32(e.Length), Kind: e.Kind, Damaged: e.Damaged})
}

// Packs lists the packs by ID, each with the size that its entries reach to.
func (x Index) Packs() []core.Pack {
	packs := make([]core.Pack, 0, len(x))
	for id, entries := range x {
		pack := core.Pack{ID: id}
		for _, entry := range entries {
			pack.Size = max(pack.Size, entry.end())
		}
		packs = append(packs, pack)
	}
	slices.SortFunc(packs, func(a, b core.Pack) int { return a.ID.Compare(b.ID) })
	return packs
}

// Lost returns the entries of a pack that are not intact in data.
func (x Index) Lost(pack core.PackID, data []byte) (lost []Entry) {
	for _, entry := range x[pack] {
		if _, intact := entry.Blob(data); !intact {
			lost = append(lost, entry)
		}
	}
	return lost
}
