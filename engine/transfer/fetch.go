package transfer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// Manifests downloads and decodes manifests.
func (l *Lane) Manifests(ctx context.Context, ids []core.BlobID) (map[core.BlobID]manifest.Manifest, error) {
	found := make(map[core.BlobID]manifest.Manifest, len(ids))
	err := l.download(ctx, core.BlobManifest, ids, func(blob core.Blob) (err error) {
		if found[blob.ID], err = manifest.Decode(blob.Data); err != nil {
			return fmt.Errorf("%w: manifest %s: %w", ErrDamaged, blob.ID, err)
		}
		return nil
	})
	return found, err
}

// download hands over exactly the blobs asked for, each checked against its ID.
func (l *Lane) download(ctx context.Context, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) error {
	due := make(map[core.BlobID]bool, len(ids))
	ids = slices.DeleteFunc(slices.Clone(ids), func(id core.BlobID) bool {
		repeated := due[id]
		due[id] = true
		return repeated
	})
	if len(ids) == 0 {
		return nil
	}
	err := l.store.Download(ctx, kind, ids, func(blob core.Blob) error {
		if !due[blob.ID] || core.HashBlob(blob.Data) != blob.ID {
			return fmt.Errorf("%w: %s %s is not what was asked for", ErrDamaged, kind, blob.ID)
		}
		delete(due, blob.ID)
		return each(blob)
	})
	if err == nil && len(due) > 0 {
		return fmt.Errorf("the server's answer ended %d blobs early, before %s", len(due), slices.Collect(maps.Keys(due))[0])
	}
	return err
}

// Spot is where a file on this disk held a chunk when it was last read.
type Spot struct {
	Path   core.Path
	Offset int64
}

// Assemble builds each target in its draft, and flushes it. A chunk comes from
// the draft itself if an earlier try left it there, else from its spot, else from
// the server. Every chunk is hashed on its way, wherever it comes from.
func (l *Lane) Assemble(ctx context.Context, targets []Target, spots map[core.BlobID]Spot) ([]Assembled, error) {
	drafts := make([]*draft, len(targets))
	var needs []*need
	byID := map[core.BlobID]*need{}
	for i, target := range targets {
		drafts[i] = newDraft(l.disk, target)
		var offset int64
		for _, chunk := range target.Manifest {
			if byID[chunk.ID] == nil {
				byID[chunk.ID] = &need{Chunk: chunk}
				needs = append(needs, byID[chunk.ID])
			}
			n := byID[chunk.ID]
			if n.Size != chunk.Size {
				return nil, fmt.Errorf("%w: chunk %s is listed with two sizes", ErrDamaged, chunk.ID)
			}
			n.slots, offset = append(n.slots, slot{drafts[i], offset}), offset+int64(chunk.Size)
		}
	}

	c := l.newCrew(ctx)
	for len(needs) > 0 {
		buf, err := c.acquire()
		if err != nil {
			break
		}
		var part []*need
		part, needs = nextBatch(needs)
		c.run(buf, func() error { return l.fill(c.ctx, part, spots, buf) })
	}
	err := c.wait()

	results := make([]Assembled, len(targets))
	var whole []core.Path
	for i, d := range drafts {
		if results[i] = d.result(); results[i].Err == nil {
			whole = append(whole, d.Draft)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := l.disk.Flush(whole); err != nil {
		for i := range results {
			results[i].Err = err
		}
	}
	return results, nil
}

// need is a chunk, and everywhere it goes.
type need struct {
	manifest.Chunk
	slots []slot
}

type slot struct {
	draft  *draft
	offset int64
}

func nextBatch(needs []*need) (batch, rest []*need) {
	n, size := 0, 0
	for ; n < min(len(needs), batchBlobs) && size < batchBytes; n++ {
		size += int(needs[n].Size)
	}
	return needs[:n], needs[n:]
}

func (l *Lane) fill(ctx context.Context, needs []*need, spots map[core.BlobID]Spot, buf *buffer) error {
	var ids []core.BlobID
	remote := map[core.BlobID]*need{}
	for _, n := range needs {
		if err := ctx.Err(); err != nil {
			return err
		}
		data := buf[:n.Size]
		if n.slots = slices.DeleteFunc(n.slots, func(s slot) bool { return s.draft.settled(n.ID, s.offset, data) }); len(n.slots) == 0 {
			continue
		}
		if spot, known := spots[n.ID]; known && readSpot(l.disk, spot, n.ID, data) {
			n.write(data)
			continue
		}
		ids, remote[n.ID] = append(ids, n.ID), n
	}
	return l.download(ctx, core.BlobChunk, ids, func(blob core.Blob) error {
		n := remote[blob.ID]
		if len(blob.Data) != int(n.Size) {
			return fmt.Errorf("%w: chunk %s is not the size that its manifest says", ErrDamaged, blob.ID)
		}
		n.write(blob.Data)
		return nil
	})
}

func (n *need) write(data []byte) {
	for _, s := range n.slots {
		s.draft.write(data, s.offset)
	}
}

// readSpot reports whether the spot still holds the chunk. If not, the server does.
func readSpot(disk core.Fs, spot Spot, id core.BlobID, into []byte) bool {
	file, err := disk.Open(spot.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	n, _ := file.ReadAt(into, spot.Offset)
	return core.HashBlob(into[:n]) == id && n == len(into)
}

// Holds reports whether a file starts with the given chunks.
func Holds(disk core.Fs, path core.Path, chunks manifest.Manifest) bool {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	spot := Spot{Path: path}
	for _, chunk := range chunks {
		if !readSpot(disk, spot, chunk.ID, buf[:chunk.Size]) {
			return false
		}
		spot.Offset += int64(chunk.Size)
	}
	return true
}
