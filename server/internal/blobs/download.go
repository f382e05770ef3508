package blobs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

// Blobs at most maxGap apart in a pack are fetched in one read of up to maxRun bytes.
const (
	maxGap = 64 << 10
	maxRun = halfBuffer - pages.Block
)

// DamageError means that the index lists a blob which the backend does not hold intact.
type DamageError struct {
	Entry core.BlobEntry
	Cause error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s %s at byte %d of %s: %v", e.Entry.Kind, e.Entry.ID, e.Entry.Offset, PackKey(e.Entry.Pack), e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }

// Download is a plan to read some blobs.
type Download struct {
	Count  int   // distinct blobs
	Bytes  int64 // their total length
	Memory int64 // about what reading them holds

	// Unchecked leaves the check of hashes to whoever receives the blobs.
	Unchecked bool

	store *Store
	space core.SpaceID
	runs  []run
	// gone is told of a blob that was collected after it was located.
	gone func(core.BlobKind, core.BlobID) error
}

// run is neighbouring entries of one pack, in order.
type run []core.BlobEntry

func (r run) start() int64 { return r[0].Offset }
func (r run) end() int64   { return r[len(r)-1].Offset + r[len(r)-1].Length }

func (r run) takes(next core.BlobEntry) bool {
	return next.Pack == r[0].Pack && next.Offset-r.end() <= maxGap && next.Offset+next.Length-r.start() <= maxRun
}

// Locate plans a download, or refuses it if the space lacks one of the blobs.
// One that is flagged as damaged is tried like any other.
func (s *Store) Locate(ctx context.Context, space core.SpaceID, kind core.BlobKind, ids []core.BlobID) (*Download, error) {
	entries, err := s.find(ctx, space, kind, ids)
	if err != nil {
		return nil, err
	}
	if missing := absent(ids, entries); len(missing) > 0 {
		return nil, noSuchBlob(kind, missing[0])
	}
	return s.plan(space, entries, noSuchBlob)
}

func noSuchBlob(kind core.BlobKind, id core.BlobID) error {
	return api.Errorf(api.CodeNotFound, "this space has no %s %s", kind, id)
}

// ReadListed is [Download.Each] for entries of the index, which it sorts. It passes over
// those that have been collected since they were listed.
func (s *Store) ReadListed(ctx context.Context, space core.SpaceID, entries []core.BlobEntry, use func(core.Blob) error) error {
	d, err := s.plan(space, entries, func(core.BlobKind, core.BlobID) error { return nil })
	if err != nil {
		return err
	}
	return d.Each(ctx, use)
}

func (s *Store) plan(space core.SpaceID, entries []core.BlobEntry, gone func(core.BlobKind, core.BlobID) error) (*Download, error) {
	slices.SortFunc(entries, func(a, b core.BlobEntry) int {
		return cmp.Or(a.Pack.Compare(b.Pack), cmp.Compare(a.Offset, b.Offset))
	})
	d := &Download{Count: len(entries), store: s, space: space, gone: gone}
	for _, entry := range entries {
		if entry.Length <= formatSize || entry.Length > formatSize+MaxSize(entry.Kind) {
			return nil, &DamageError{entry, fmt.Errorf("the index gives it a length of %d", entry.Length)}
		}
		d.Bytes += entry.Length - formatSize
	}
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && run(entries[:n]).takes(entries[n]) {
			n++
		}
		r := run(entries[:n])
		d.runs, entries = append(d.runs, r), entries[n:]
		d.Memory = max(d.Memory, r.end()-r.start())
	}
	return d, nil
}

// Each checks each blob and hands it to use, which must not keep its bytes.
// It follows a blob that has moved to another pack, and flags the damage that it finds.
func (d *Download) Each(ctx context.Context, use func(core.Blob) error) error {
	buf, giveBack := d.store.buffers.get(pages.Block + d.Memory)
	defer giveBack()
	for _, r := range d.runs {
		// Placed within a block as it is in the pack, a run can come from a drive without a copy.
		read := buf[r.start()%pages.Block:][:r.end()-r.start()]
		if err := d.store.backend.Get(ctx, PackKey(r[0].Pack), r.start(), read); err != nil {
			if err := d.follow(ctx, r, err, use); err != nil {
				return err
			}
			continue
		}
		for _, entry := range r {
			data, err := unwrap(read[entry.Offset-r.start():][:entry.Length])
			if err == nil && !d.Unchecked {
				err = checkHash(entry.ID, data)
			}
			if err != nil {
				return d.flag(ctx, []core.BlobEntry{entry}, math.MaxInt64, err)
			}
			if err := use(core.Blob{Kind: entry.Kind, ID: entry.ID, Data: data}); err != nil {
				return err
			}
		}
	}
	return nil
}
