package transfer

import (
	"context"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

// need is a chunk, and everywhere it goes.
type need struct {
	manifest.Chunk
	slots []slot
	// The part of its batch's buffer that is set aside for it, and whether it is there.
	at   int
	held bool
}

type slot struct {
	draft  *draft
	offset int64
}

// needs lists each chunk once.
type needs struct {
	inOrder []*need
	byID    map[core.BlobID]*need
}

func (all *needs) add(d *draft, offset int64, chunks manifest.Manifest) error {
	if all.byID == nil {
		all.byID = map[core.BlobID]*need{}
	}
	for _, chunk := range chunks {
		n := all.byID[chunk.ID]
		if n == nil {
			n = &need{Chunk: chunk}
			all.byID[chunk.ID], all.inOrder = n, append(all.inOrder, n)
		}
		if n.Size != chunk.Size {
			return fmt.Errorf("%w: chunk %s is listed with two sizes", ErrDamaged, chunk.ID)
		}
		n.slots, offset = append(n.slots, slot{d, offset}), offset+int64(chunk.Size)
	}
	return nil
}

func (l *Lane) fillAll(ctx context.Context, all []*need, spots map[core.BlobID]Spot) error {
	c := l.newCrew(ctx)
	for len(all) > 0 {
		buf, err := c.acquire()
		if err != nil {
			break
		}
		batch := layOut(all)
		all = all[len(batch):]
		c.run(buf, func() error {
			return counting(c.ctx, contentOf(batch), func(ctx context.Context) error { return l.fill(ctx, batch, spots, buf) })
		})
	}
	return c.wait()
}

func contentOf(batch []*need) (bytes int64) {
	for _, n := range batch {
		bytes += int64(n.Size) * int64(len(n.slots))
	}
	return bytes
}

// layOut returns the first needs that fit a buffer, end to end. They are aligned
// in it as they are in their file, so that a drive can take them from there.
func layOut(all []*need) []*need {
	start := int(all[0].slots[0].offset % pages.Block)
	at := start
	for i, n := range all {
		if n.at, at = at, at+int(n.Size); i == batchBlobs || at-start > batchBytes {
			return all[:i]
		}
	}
	return all
}

func (l *Lane) fill(ctx context.Context, batch []*need, spots map[core.BlobID]Spot, buf *pages.Buffer) error {
	defer writeHeld(batch, buf) // after a failure too, since the next try resumes
	var ids []core.BlobID
	remote := map[core.BlobID]*need{}
	for _, n := range batch {
		if err := ctx.Err(); err != nil {
			return err
		}
		room := buf[n.at:][:n.Size]
		if n.slots = slices.DeleteFunc(n.slots, func(s slot) bool { return s.draft.settled(n.ID, s.offset, room) }); len(n.slots) == 0 {
			continue
		}
		spot, known := spots[n.ID]
		if n.held = known && readSpot(l.disk, spot, n.ID, room); !n.held {
			ids, remote[n.ID] = append(ids, n.ID), n
		}
	}
	return Download(ctx, l.store, core.BlobChunk, ids, func(blob core.Blob) error {
		n := remote[blob.ID]
		switch {
		case len(blob.Data) != int(n.Size):
			return fmt.Errorf("%w: chunk %s is not the size that its manifest says", ErrDamaged, blob.ID)
		case len(n.slots[0].draft.Manifest) == 1: // a whole file has no neighbours to wait for
			writeTo(n.slots, blob.Data)
		default:
			copy(buf[n.at:], blob.Data)
			n.held = true
		}
		return nil
	})
}

// writeHeld writes the chunks in a buffer, neighbours in one piece.
func writeHeld(batch []*need, buf *pages.Buffer) {
	for batch = slices.DeleteFunc(slices.Clone(batch), func(n *need) bool { return !n.held }); len(batch) > 0; {
		first, count, length := batch[0], 0, 0
		to := first.slots[0]
		for _, n := range batch {
			if n.at != first.at+length || n.slots[0] != (slot{to.draft, to.offset + int64(length)}) {
				break
			}
			writeTo(n.slots[1:], buf[n.at:][:n.Size])
			count, length = count+1, length+int(n.Size)
		}
		to.draft.write(buf[first.at:][:length], to.offset, count)
		batch = batch[count:]
	}
}

func writeTo(slots []slot, chunk []byte) {
	for _, s := range slots {
		s.draft.write(chunk, s.offset, 1)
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
	buf := pages.Get()
	defer pages.Put(buf)
	spot := Spot{Path: path}
	for _, chunk := range chunks {
		if !readSpot(disk, spot, chunk.ID, buf[:chunk.Size]) {
			return false
		}
		spot.Offset += int64(chunk.Size)
	}
	return true
}
