package collect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
)

// ErrStaleDatabase means that the blob store has been used with a database that knows more than this one.
var ErrStaleDatabase = errors.New("the database is an older copy, or another server's")

func refuse(evidence string) error {
	return fmt.Errorf("%w: %s. Nothing was changed, since collecting could destroy content that the right database needs. "+
		"If there is one, correct [meta]. If this one is to stay, `gc --adopt` declares it the right one, and deletes all that it does not know", ErrStaleDatabase, evidence)
}

// survey lists the packs, and refuses a database that does not account for the blob store.
func (c *collector) survey(ctx context.Context) error {
	behind, err := IsBehind(ctx, c.meta, c.backend)
	if err != nil {
		return err
	}
	if behind && !c.Adopt {
		return refuse("the blob store has been used with another database since this one last saw it")
	}
	var strays []object
	if c.packs, strays, err = compare(ctx, c.lists, c.backend); err != nil {
		return err
	}
	if wouldAdopt := c.Adopt && c.DryRun; len(strays) > 0 && !wouldAdopt {
		return refuse(fmt.Sprintf("the blob store holds %s that it has no record of, such as %s",
			english.Plural(len(strays), "pack", ""), blobs.PackKey(strays[0].id)))
	}
	for _, stray := range strays {
		c.retired = append(c.retired, &pack{PackRecord: core.PackRecord{Pack: core.Pack{ID: stray.id, Size: stray.size}}, stored: true})
	}
	for i := range c.packs {
		if c.packs[i].State == core.PackRetired {
			c.retired = append(c.retired, &c.packs[i])
		}
	}
	return c.flagLostPacks(ctx)
}

// flagLostPacks reconciles if an indexed pack is not whole. One that the list lacked may
// only have been put since, so it is asked for first.
func (c *collector) flagLostPacks(ctx context.Context) (err error) {
	isLost := func(p pack) bool {
		return p.State == core.PackIndexed && !p.whole && c.backend.Get(ctx, blobs.PackKey(p.ID), p.Size-1, make([]byte, 1)) != nil
	}
	if !slices.ContainsFunc(c.packs, isLost) {
		return nil
	}
	meta := c.meta
	if c.DryRun {
		meta = flagsNothing{meta}
	}
	c.report.PacksLost, err = Reconcile(ctx, meta, c.backend, c.Mark)
	return err
}

// object is a pack as the blob store lists it.
type object struct {
	id   core.PackID
	size int64
}

type objects []object // by ID

func listObjects(ctx context.Context, backend core.BlobBackend) (found objects, _ error) {
	for o, err := range backend.List(ctx, blobs.PackPrefix) {
		if err != nil {
			return nil, fmt.Errorf("list the blob store: %w", err)
		}
		if id, isPack := blobs.ParsePackKey(o.Key); isPack {
			found = append(found, object{id, o.Size})
		}
	}
	slices.SortFunc(found, func(a, b object) int { return a.id.Compare(b.id) })
	return found, nil
}

func (o objects) find(id core.PackID) (int, bool) {
	return slices.BinarySearchFunc(o, id, func(o object, id core.PackID) int { return o.id.Compare(id) })
}

// compare returns the packs on record, and those that only the blob store has. It lists
// the store first, since a pack is recorded before it is put.
func compare(ctx context.Context, lists paged.Reader, backend core.BlobBackend) (packs []pack, strays []object, _ error) {
	listed, err := listObjects(ctx, backend)
	if err != nil {
		return nil, nil, err
	}
	recorded := make([]bool, len(listed))
	err = lists.Packs(ctx, func(record core.PackRecord) error {
		i, stored := listed.find(record.ID)
		if stored {
			recorded[i] = true
		}
		packs = append(packs, pack{PackRecord: record, stored: stored, whole: stored && listed[i].size >= record.Size, finished: record.State == core.PackIndexed})
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("list packs: %w", err)
	}
	// Sorted already, but a store that got the order wrong must not make a pack look empty.
	slices.SortFunc(packs, func(a, b pack) int { return a.ID.Compare(b.ID) })
	for i, o := range listed {
		if recorded[i] {
			continue
		}
		// Another collector may have deleted and forgotten it between the two lists.
		if err := backend.Get(ctx, blobs.PackKey(o.id), 0, nil); err == nil {
			strays = append(strays, o)
		} else if !errors.Is(err, core.ErrNotFound) {
			return nil, nil, fmt.Errorf("read %s: %w", blobs.PackKey(o.id), err)
		}
	}
	return packs, strays, nil
}
