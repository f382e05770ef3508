package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

// At most this many packs, and this many bytes of them, are in memory.
const (
	packsAtOnce = 16
	bytesAtOnce = 128 << 20
)

// damagedShown is how many damaged packs an error names.
const damagedShown = 20

var errDamaged = errors.New("damaged")

// copyPacks copies the packs that the target lacks, and then any that it has damaged.
func (m *Migration) copyPacks(ctx context.Context) error {
	if err := m.to.Probe(ctx); err != nil {
		return err
	}
	// An earlier home of this server has a mark, though it lacks what came since.
	unmark := sync.OnceValue(func() error { return m.to.Unmark(ctx, m.contents.Spaces) })
	copyPack := func(ctx context.Context, pack core.Pack, buf []byte) error {
		if err := readPack(ctx, m.from, pack, buf); err != nil {
			return err
		}
		// Only now is it sure that the target is not the source under another name.
		if err := unmark(); err != nil {
			return err
		}
		return m.writePack(ctx, pack, buf)
	}
	checkPack := func(ctx context.Context, pack core.Pack, buf []byte) error {
		if err := readPack(ctx, m.to, pack, buf); !errors.Is(err, errDamaged) {
			return err
		}
		return copyPack(ctx, pack, buf)
	}
	copyOrSalvage := func(ctx context.Context, pack core.Pack, buf []byte) error {
		err := copyPack(ctx, pack, buf)
		if m.SkipDamaged && errors.Is(err, errDamaged) {
			return cmp.Or(m.salvage(ctx, pack, buf), err)
		}
		return err
	}
	present := slices.DeleteFunc(slices.Clone(m.contents.Packs), func(pack core.Pack) bool {
		_, lacks := slices.BinarySearchFunc(m.lacking, pack, func(a, b core.Pack) int { return a.ID.Compare(b.ID) })
		return lacks
	})
	if err := m.eachPack(ctx, "Copying %s to %s", m.lacking, copyOrSalvage); err != nil {
		return err
	}
	if err := m.eachPack(ctx, "Checking %s already in %s", present, checkPack); err != nil {
		return err
	}
	if err := m.reportDamage(ctx); err != nil {
		return err
	}
	lacking, err := m.to.Lacking(ctx, m.contents)
	if err == nil && len(lacking) > len(m.damage) {
		return fmt.Errorf("%s has lost packs that it was given; check that its drive stays mounted, and run this again", m.to.BlobsName())
	}
	return err
}

// salvage copies what can be read of a damaged pack, since most blobs in it may be whole.
func (m *Migration) salvage(ctx context.Context, pack core.Pack, buf []byte) error {
	key := blobs.PackKey(pack.ID)
	for object, err := range m.from.Blobs.List(ctx, key) {
		rest := buf[:min(object.Size, pack.Size)]
		if err == nil {
			err = m.from.Blobs.Get(ctx, key, 0, rest)
		}
		if err == nil {
			return m.to.Blobs.Put(ctx, key, rest)
		} else if isOutage(ctx, err) {
			return err
		}
	}
	return nil
}

func (m *Migration) reportDamage(ctx context.Context) error {
	if len(m.damage) == 0 {
		return nil
	}
	// A source that has gone away as a whole is not damaged.
	if err := m.from.Mark.CheckBackend(ctx, m.from.Blobs); err != nil {
		return fmt.Errorf("read %s: %w", m.from.BlobsName(), err)
	}
	count := english.Plural(len(m.damage), "pack", "")
	if m.SkipDamaged {
		fmt.Fprintf(m.progress.out, "Going on with %s damaged:\n%v\n", count, errors.Join(m.damage...))
		return nil
	}
	return fmt.Errorf("%s cannot be copied; restore these from a backup of %s and run this again, or go on without them with --skip-damaged:\n%w",
		count, m.from.BlobsName(), errors.Join(m.damage[:min(len(m.damage), damagedShown)]...))
}

// eachPack runs work in parallel, with a buffer of the pack's size. It goes on past
// damaged packs and notes them, so that one run names them all.
func (m *Migration) eachPack(ctx context.Context, step string, packs []core.Pack, work func(context.Context, core.Pack, []byte) error) error {
	if len(packs) == 0 {
		return nil
	}
	var total int64
	for _, pack := range packs {
		total += pack.Size
	}
	m.progress.begin(fmt.Sprintf(step, english.Plural(len(packs), "pack", ""), m.to.BlobsName()), total, volume)

	damage := make([]error, len(packs))
	memory := semaphore.NewWeighted(bytesAtOnce)
	workers, working := errgroup.WithContext(ctx)
	for i, pack := range packs {
		weight := min(max(pack.Size, bytesAtOnce/packsAtOnce), bytesAtOnce)
		if memory.Acquire(working, weight) != nil {
			break
		}
		workers.Go(func() error {
			defer memory.Release(weight)
			err := work(working, pack, make([]byte, pack.Size))
			if errors.Is(err, errDamaged) {
				damage[i], err = err, nil
			}
			m.progress.advance(pack.Size)
			return err
		})
	}
	err := cmp.Or(workers.Wait(), ctx.Err())
	m.damage = append(m.damage, slices.DeleteFunc(damage, func(err error) bool { return err == nil })...)
	return err
}

// writePack puts a pack, and reads it back over data.
func (m *Migration) writePack(ctx context.Context, pack core.Pack, data []byte) error {
	if err := m.to.Blobs.Put(ctx, blobs.PackKey(pack.ID), data); err != nil {
		return fmt.Errorf("write to %s: %w", m.to.BlobsName(), err)
	}
	clear(data)
	err := readPack(ctx, m.to, pack, data)
	if errors.Is(err, errDamaged) {
		// Not wrapped: this is no damage of the source's, and ends the copy at once.
		return errors.New(m.to.BlobsName() + " does not give back what it was given: " + err.Error())
	}
	return err
}

// readPack fills buf with a pack, and checks every blob in it against its hash.
func readPack(ctx context.Context, from *stores.Pair, pack core.Pack, buf []byte) error {
	key := blobs.PackKey(pack.ID)
	switch err := from.Blobs.Get(ctx, key, 0, buf); {
	case err == nil:
	case isOutage(ctx, err):
		return fmt.Errorf("read %s from %s: %w", key, from.BlobsName(), err)
	case errors.Is(err, core.ErrNotFound):
		return fmt.Errorf("%s is %w: it is gone", key, errDamaged)
	default: // It is cut short, or its disk is failing.
		return fmt.Errorf("%s is %w: %w", key, errDamaged, err)
	}
	found, _, err := blobs.DecodePack(buf)
	if err == nil && (found.ID != pack.ID || found.Space != pack.Space) {
		err = errors.New("its header is another pack's")
	}
	if err != nil {
		return fmt.Errorf("%s is %w: %w", key, errDamaged, err)
	}
	return nil
}

// isOutage reports whether a failed read says nothing of the pack.
func isOutage(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, core.ErrUnavailable)
}
