package transfer

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// askAbove is the size from which asking what the server lacks is cheaper than sending it all.
const askAbove = 128 << 10

// Source is a file to send.
type Source struct {
	Path core.Path
	Stat core.Stat // what the file must still be, before and after it is read
	// Known is a manifest that the server has, and that the file may well match.
	Known core.BlobID
	// DespiteWriter sends the file even if a program has it open for writing.
	DespiteWriter bool
}

// Sent is what became of a [Source].
type Sent struct {
	ID       core.BlobID
	Manifest manifest.Manifest
	Err      error // about this file alone
}

// Send reads files and makes sure that the server has their content. It also
// flushes them, since what is recorded as synced must outlast a power cut here too.
func (l *Lane) Send(ctx context.Context, files []Source) ([]Sent, error) {
	s := sender{crew: l.newCrew(ctx), files: make([]outgoing, len(files))}
	var read []core.Path
	for i, source := range files {
		file := &s.files[i]
		file.Source = source
		if file.Err = s.read(file); file.Err == nil {
			read = append(read, source.Path)
		}
	}
	s.ship()
	flushErr := l.disk.Flush(read)
	if err := s.wait(); err != nil {
		return nil, err
	}

	// These had chunks in several batches, which have all arrived now.
	var manifests []core.Blob
	results := make([]Sent, len(files))
	for i := range s.files {
		file := &s.files[i]
		if file.Err == nil && file.ID.IsZero() {
			if blob := file.seal(); blob.ID != file.Known {
				manifests = append(manifests, blob)
			}
		}
		if results[i] = file.Sent; file.Err == nil {
			results[i].Err = flushErr
		}
	}
	if len(manifests) == 0 {
		return results, nil
	}
	return results, l.store.Upload(ctx, manifests)
}

type sender struct {
	*crew
	files []outgoing
	open  *batch
}

type outgoing struct {
	Source
	Sent
	pieces []*piece
}

// piece is one chunk of a file. Its batch fills in the ID.
type piece struct {
	manifest.Chunk
	known bool // the server is known to have it
}

// batch is a buffer of chunks that lie end to end.
type batch struct {
	buf    *buffer
	used   int
	pieces []*piece
	whole  []*outgoing // the files that it holds from start to end
}

func (f *outgoing) seal() core.Blob {
	f.Manifest = make(manifest.Manifest, len(f.pieces))
	for i, p := range f.pieces {
		f.Manifest[i] = p.Chunk
	}
	data := f.Manifest.Encode()
	f.ID = core.HashBlob(data)
	return core.Blob{Kind: core.BlobManifest, ID: f.ID, Data: data}
}

// read cuts a file into the open batch, shipping each batch that fills.
func (s *sender) read(f *outgoing) error {
	file, err := s.lane.disk.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unchanged(file, f.Stat); err != nil {
		return err
	}
	if !f.DespiteWriter && file.HasWriter() {
		return ErrWriter
	}
	var first *batch
	for offset, size := int64(0), f.Stat.Size; first == nil || offset < size; {
		b, err := s.batchWithRoom(int(min(size-offset, chunker.MaxSize)))
		if err != nil {
			return err
		}
		if first == nil {
			first = b
		}
		data := b.buf[b.used:][:min(size-offset, int64(batchBytes-b.used))]
		if n, err := file.ReadAt(data, offset); n < len(data) {
			if errors.Is(err, io.EOF) {
				return ErrChanged
			}
			return err
		}
		if err := unchanged(file, f.Stat); err != nil {
			return err
		}
		offset += int64(b.cut(f, data, offset+int64(len(data)) == size))
	}
	if first == s.open {
		first.whole = append(first.whole, f)
	}
	return nil
}

func unchanged(file core.File, want core.Stat) error {
	stat, err := file.Stat()
	if err == nil && stat != want {
		return ErrChanged
	}
	return err
}

// cut adds the chunks in data to the batch and returns their length. A tail whose
// end depends on what follows is left to be read again.
func (b *batch) cut(f *outgoing, data []byte, last bool) int {
	start := b.used
	for len(data) > 0 {
		n := chunker.Cut(data)
		if n == len(data) && n < chunker.MaxSize && !last {
			break
		}
		p := &piece{Chunk: manifest.Chunk{Size: uint32(n)}}
		b.pieces, f.pieces = append(b.pieces, p), append(f.pieces, p)
		b.used, data = b.used+n, data[n:]
	}
	return b.used - start
}

func (s *sender) batchWithRoom(room int) (*batch, error) {
	if b := s.open; b != nil && batchBytes-b.used >= room && len(b.pieces)+len(b.whole) < batchBlobs {
		return b, nil
	}
	s.ship()
	buf, err := s.acquire()
	if err != nil {
		return nil, err
	}
	s.open = &batch{buf: buf}
	return s.open, nil
}

func (s *sender) ship() {
	if b := s.open; b != nil {
		s.open = nil
		s.run(b.buf, func() error { return b.send(s.ctx, s.lane.store) })
	}
}

func (b *batch) send(ctx context.Context, store Store) error {
	blobs := make([]core.Blob, len(b.pieces))
	data := b.buf[:]
	for i, p := range b.pieces {
		p.ID = core.HashBlob(data[:p.Size])
		blobs[i], data = core.Blob{Kind: core.BlobChunk, ID: p.ID, Data: data[:p.Size]}, data[p.Size:]
	}
	var manifests []core.Blob
	for _, file := range b.whole {
		if blob := file.seal(); blob.ID != file.Known {
			manifests = append(manifests, blob)
			continue
		}
		for _, p := range file.pieces {
			p.known = true
		}
	}
	blobs, err := lacking(ctx, store, b.distinctUnknown(blobs))
	if err != nil || len(blobs)+len(manifests) == 0 {
		return err
	}
	return store.Upload(ctx, append(blobs, manifests...))
}

func (b *batch) distinctUnknown(chunks []core.Blob) []core.Blob {
	seen := make(map[core.BlobID]bool, len(chunks))
	kept := chunks[:0]
	for i, chunk := range chunks {
		if !b.pieces[i].known && !seen[chunk.ID] {
			seen[chunk.ID] = true
			kept = append(kept, chunk)
		}
	}
	return kept
}

// lacking drops the chunks that the server has, if it is worth asking.
func lacking(ctx context.Context, store Store, chunks []core.Blob) ([]core.Blob, error) {
	ids, size := make([]core.BlobID, len(chunks)), 0
	for i, chunk := range chunks {
		ids[i], size = chunk.ID, size+len(chunk.Data)
	}
	if size <= askAbove {
		return chunks, nil
	}
	missing, err := store.Missing(ctx, ids)
	if err != nil {
		return nil, err
	}
	wanted := make(map[core.BlobID]bool, len(missing))
	for _, id := range missing {
		wanted[id] = true
	}
	return slices.DeleteFunc(chunks, func(chunk core.Blob) bool { return !wanted[chunk.ID] }), nil
}
