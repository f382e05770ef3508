package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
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
		if err := m.readPack(ctx, m.from, pack, buf); err != nil {
			return err
		}
		// Only now is it sure that the target is not the source under another name.
		if err := unmark(); err != nil {
			return err
		}
		return m.writePack(ctx, pack, buf)
	}
	checkPack := func(ctx context.Context, pack core.Pack, buf []byte) error {
		if err := m.readPack(ctx, m.to, pack, buf); !errors.Is(err, errDamaged) {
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
		} else if packs.IsOutage(ctx, err) {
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
	slices.SortFunc(m.damage, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	count := english.Plural(len(m.damage), "pack", "")
	if m.SkipDamaged {
		fmt.Fprintf(m.log, "Going on with %s damaged:\n%v\n", count, errors.Join(m.damage...))
		return nil
	}
	return fmt.Errorf("%s cannot be copied; restore these from a backup of %s and run this again, or go on without them with --skip-damaged:\n%w",
		count, m.from.BlobsName(), errors.Join(m.damage[:min(len(m.damage), damagedShown)]...))
}

// eachPack runs work in parallel, with a buffer of the pack's size. It goes on past
// damaged packs and notes them, so that one run names them all.
func (m *Migration) eachPack(ctx context.Context, step string, list []core.Pack, work func(context.Context, core.Pack, []byte) error) error {
	var mu sync.Mutex
	step = fmt.Sprintf(step, english.Plural(len(list), "pack", ""), m.to.BlobsName())
	return packs.Each(ctx, m.progress, step, list, func(ctx context.Context, pack core.Pack, buf []byte) error {
		err := work(ctx, pack, buf)
		if !errors.Is(err, errDamaged) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		m.damage = append(m.damage, err)
		return nil
	})
}

// writePack puts a pack, and reads it back over data.
func (m *Migration) writePack(ctx context.Context, pack core.Pack, data []byte) error {
	if err := m.to.Blobs.Put(ctx, blobs.PackKey(pack.ID), data); err != nil {
		return fmt.Errorf("write to %s: %w", m.to.BlobsName(), err)
	}
	clear(data)
	err := m.readPack(ctx, m.to, pack, data)
	if errors.Is(err, errDamaged) {
		// Not wrapped: this is no damage of the source's, and ends the copy at once.
		return errors.New(m.to.BlobsName() + " does not give back what it was given: " + err.Error())
	}
	return err
}

// readPack fills buf with a pack, and checks it. Damage to bytes that no entry points at does not count.
func (m *Migration) readPack(ctx context.Context, from *stores.Pair, pack core.Pack, buf []byte) error {
	key := blobs.PackKey(pack.ID)
	switch err := from.Blobs.Get(ctx, key, 0, buf); {
	case err == nil:
	case packs.IsOutage(ctx, err):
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
	if err != nil && len(m.index.Lost(pack.ID, buf)) > 0 {
		return fmt.Errorf("%s is %w: %w", key, errDamaged, err)
	}
	return nil
}
