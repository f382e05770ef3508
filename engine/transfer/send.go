package transfer

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

// askAbove is the size from which asking what the server lacks is cheaper than sending it all.
const askAbove = 128 << 10

// Source is a file to send.
type Source struct {
	Path core.Path
	Stat core.Stat // what the file must still be after each read
	// Known is a manifest that the server has, and that the file may well match.
	Known core.BlobID
	// DespiteWriter sends the file even if a program has it open for writing.
	DespiteWriter bool
	// Preview, if set, has other devices told of each part as soon as the server has it.
	Preview *api.Upload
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
	hinting, stopHinting := context.WithCancel(ctx)
	s := sender{crew: l.newCrew(ctx), files: make([]outgoing, len(files)), hinting: hinting}
	defer s.previews.Wait()
	defer stopHinting() // the commit comes next, and says more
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
	// previews are sent beside the batches, and take no room in the lane.
	previews sync.WaitGroup
	hinting  context.Context
}

type outgoing struct {
	Source
	Sent
	pieces []*piece

	mu     sync.Mutex
	isNew  bool          // the server lacked some of it
	untold []api.Preview // until then
}

// part is the pieces of one file in one batch.
type part struct {
	file   *outgoing
	offset int64
	pieces []*piece
}

// piece is one chunk of a file. Its batch fills in the ID.
type piece struct {
	manifest.Chunk
	known bool // the server is known to have had it
}

// batch is a buffer of chunks that lie end to end.
type batch struct {
	buf    *pages.Buffer
	used   int
	pieces []*piece
	whole  []*outgoing // the files that it holds from start to end
	parts  []part      // of the files that have previews
}

func chunksOf(pieces []*piece) manifest.Manifest {
	chunks := make(manifest.Manifest, len(pieces))
	for i, p := range pieces {
		chunks[i] = p.Chunk
	}
	return chunks
}

func (f *outgoing) seal() core.Blob {
	f.Manifest = chunksOf(f.pieces)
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
		before := len(b.pieces)
		length := b.cut(f, data, offset+int64(len(data)) == size)
		if f.Preview != nil && length > 0 {
			b.parts = append(b.parts, part{f, offset, b.pieces[before:]})
		}
		offset += int64(length)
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
		s.run(b.buf, func() error {
			err := counting(s.ctx, int64(b.used), func(ctx context.Context) error { return b.send(ctx, s.lane.store) })
			if err == nil {
				s.tell(b.parts)
			}
			return err
		})
	}
}

// tell sends previews, once a file has proved to be more than one that was touched or renamed.
func (s *sender) tell(parts []part) {
	for _, p := range parts {
		f := p.file
		f.mu.Lock()
		f.isNew = f.isNew || slices.ContainsFunc(p.pieces, func(p *piece) bool { return !p.known })
		due := append(f.untold, api.Preview{Upload: *f.Preview, Offset: p.offset, Chunks: chunksOf(p.pieces)}) //nolint:gocritic // either takes the slice over
		if f.untold = nil; !f.isNew {
			f.untold, due = due, nil
		}
		f.mu.Unlock()
		s.start(&s.previews, func() {
			for _, preview := range due {
				if s.lane.store.Preview(s.hinting, preview) != nil {
					return // it was only a hint
				}
			}
		})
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
	if err := b.askWhatIsKnown(ctx, store); err != nil {
		return err
	}
	if blobs = append(b.distinctUnknown(blobs), manifests...); len(blobs) == 0 {
		return nil
	}
	return store.Upload(ctx, blobs)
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

// askWhatIsKnown marks the pieces that the server has, if it is worth asking.
func (b *batch) askWhatIsKnown(ctx context.Context, store Store) error {
	ids, size := make([]core.BlobID, 0, len(b.pieces)), 0
	for _, p := range b.pieces {
		if !p.known {
			ids, size = append(ids, p.ID), size+int(p.Size)
		}
	}
	if size <= askAbove {
		return nil
	}
	missing, err := store.Missing(ctx, ids)
	if err != nil {
		return err
	}
	wanted := make(map[core.BlobID]bool, len(missing))
	for _, id := range missing {
		wanted[id] = true
	}
	for _, p := range b.pieces {
		p.known = p.known || !wanted[p.ID]
	}
	return nil
}
