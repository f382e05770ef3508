package transfer

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// Early is a draft that is begun from previews, before there is a version to fetch.
//
// It remembers which chunks it has written, so that [Lane.Assemble] need not read
// them again. That holds because no two previews that it takes overlap, and because
// a draft notices if anything else touches its file.
type Early struct {
	path     core.Path
	size     int64
	previews []api.Preview // by offset

	begin   sync.Once
	draft   *draft
	mu      sync.Mutex
	written map[int64]core.BlobID
}

// NewEarly touches no disk yet.
func NewEarly(draft core.Path, size int64) *Early {
	return &Early{path: draft, size: size, written: map[int64]core.BlobID{}}
}

// Path returns where the draft is.
func (e *Early) Path() core.Path { return e.path }

// Take reports whether a preview may be given to [Lane.Prefetch].
func (e *Early) Take(p api.Preview) bool {
	i, _ := slices.BinarySearchFunc(e.previews, p.Offset, func(p api.Preview, offset int64) int { return cmp.Compare(p.Offset, offset) })
	if p.Check() != nil || p.End() > e.size || i > 0 && e.previews[i-1].End() > p.Offset || i < len(e.previews) && e.previews[i].Offset < p.End() {
		return false
	}
	e.previews = slices.Insert(e.previews, i, p)
	return true
}

// Manifest returns the manifest with the given ID, if the previews spell it out.
func (e *Early) Manifest(id core.BlobID) (m manifest.Manifest, found bool) {
	for _, p := range e.previews {
		m = append(m, p.Chunks...)
	}
	return m, core.HashBlob(m.Encode()) == id
}

// Err returns why the draft cannot be written. Like Close, it is for when nothing is under way.
func (e *Early) Err() error {
	if e.draft == nil {
		return nil
	}
	return e.draft.failure()
}

// Close leaves the draft as the leftover of an earlier try.
func (e *Early) Close() {
	if e.draft != nil {
		e.draft.result()
	}
}

// Prefetch writes the chunks of a preview that e has taken. Several may run at once.
func (l *Lane) Prefetch(ctx context.Context, e *Early, p api.Preview, spots map[core.BlobID]Spot) error {
	e.begin.Do(func() {
		e.draft = findDraft(l.disk, e.path)
		e.draft.due, e.draft.longest = math.MaxInt, max(e.draft.longest, e.size)
	})
	var all needs
	if err := all.add(e.draft, p.Offset, p.Chunks); err != nil {
		return err
	}
	if err := cmp.Or(l.fillAll(ctx, all.inOrder, spots), e.draft.failure()); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	offset := p.Offset
	for _, chunk := range p.Chunks {
		e.written[offset] = chunk.ID
		offset += int64(chunk.Size)
	}
	return nil
}
