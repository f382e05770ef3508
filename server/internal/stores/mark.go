package stores

import (
	"context"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/host"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// marks lists a blob store's marks, and fails if one names none of the spaces.
func (p *Pair) marks(ctx context.Context, spaces []core.Space) ([]blobs.Mark, error) {
	var marks []blobs.Mark
	for object, err := range p.Blobs.List(ctx, blobs.MarkPrefix) {
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", p.BlobsName(), err)
		}
		mark, err := blobs.ParseMark(object.Key)
		if err != nil {
			return nil, fmt.Errorf("%s in %s is %w", object.Key, p.BlobsName(), err)
		}
		if !slices.ContainsFunc(spaces, func(s core.Space) bool { return s.ID == mark.Owner }) {
			return nil, p.foreign()
		}
		marks = append(marks, mark)
	}
	return marks, nil
}

func (p *Pair) foreign() error {
	return fmt.Errorf("%s holds another server's content; give each server a folder, bucket or prefix of its own", p.BlobsName())
}

// tie is what the two stores say of each other.
type tie struct {
	spaces  []core.Space
	present core.StoreID
	marks   []blobs.Mark
}

func (p *Pair) readTie(ctx context.Context) (t tie, err error) {
	if t.spaces, err = p.Meta.Spaces(ctx); err != nil {
		return t, err
	}
	if t.present, err = p.Meta.BlobStore(ctx); err != nil {
		return t, err
	}
	t.marks, err = p.marks(ctx, t.spaces)
	return t, err
}

// presentMark returns the mark that the database names, if the blob store has it.
func (t tie) presentMark() (blobs.Mark, bool) {
	for _, mark := range t.marks {
		if mark.Store == t.present {
			return mark, true
		}
	}
	return blobs.Mark{}, false
}

// checkMarked fails unless the blob store is the one that the database uses, and
// holds plugins to that when they are restarted.
func (p *Pair) checkMarked(ctx context.Context) error {
	t, err := p.readTie(ctx)
	if err != nil {
		return err
	}
	var tied bool
	if p.Mark, tied = t.presentMark(); !tied {
		return p.explainUntied(ctx, t)
	}
	if plugin, ok := p.Meta.(*host.Meta); ok {
		plugin.CheckRestarts(p.Mark.CheckIndex)
	}
	if plugin, ok := p.Blobs.(*host.Blobs); ok {
		plugin.CheckRestarts(p.Mark.CheckBackend)
	}
	return nil
}

func (p *Pair) explainUntied(ctx context.Context, t tie) error {
	switch {
	case t.present.IsZero():
		return fmt.Errorf("%s is not marked as the blob store of %s; finish the `init`, `migrate` or `restore` that was cut short", p.BlobsName(), p.MetaName())
	case len(t.marks) > 0:
		return fmt.Errorf("%s is not the blob store that %s uses now; use the config that `migrate` moved it to, or finish a `migrate` that was cut short. "+
			"If the database is a copy from before a move, run `init` with --adopt-blobs", p.BlobsName(), p.MetaName())
	}
	for _, err := range p.Blobs.List(ctx, blobs.PackPrefix) {
		if err != nil {
			return err
		}
		return fmt.Errorf("%s is not marked as holding all the content of %s; finish the `migrate` that was cut short, "+
			"or if you copied it yourself, run `init` with --adopt-blobs to check and mark it", p.BlobsName(), p.MetaName())
	}
	return p.noContent()
}

// Tie makes the blob store the database's only one. It is ErrStale unless the database
// has just as many packs as the caller has found in the store.
func (p *Pair) Tie(ctx context.Context, packs int) error {
	t, err := p.readTie(ctx)
	if err != nil {
		return err
	}
	if t.present.IsZero() && len(t.marks) > 0 {
		p.Mark = t.marks[0]
	} else {
		// The identity is new, since a mark that is there may be a copy of the old store's.
		// The oldest space is also in every older copy of the database.
		oldest := slices.MinFunc(t.spaces, func(a, b core.Space) int { return a.ID.Compare(b.ID) })
		p.Mark = blobs.Mark{Owner: oldest.ID, Store: core.NewID[core.StoreID]()}
		if err := p.Blobs.Put(ctx, p.Mark.Key(), nil); err != nil {
			return fmt.Errorf("write to %s: %w", p.BlobsName(), err)
		}
	}
	return p.Meta.SwitchBlobStore(ctx, t.present, p.Mark.Store, packs)
}

// Unmark keeps the blob store of the given spaces from being served.
func (p *Pair) Unmark(ctx context.Context, spaces []core.Space) error {
	marks, err := p.marks(ctx, spaces)
	for _, mark := range marks {
		if err := p.Blobs.Delete(ctx, mark.Key()); err != nil {
			return fmt.Errorf("delete from %s: %w", p.BlobsName(), err)
		}
	}
	return err
}

// Adopt ties a blob store that has every pack to the database, unless it is tied
// already. It takes the place of another only if replace is set.
func (p *Pair) Adopt(ctx context.Context, replace bool) error {
	t, err := p.readTie(ctx)
	if _, tied := t.presentMark(); err != nil || tied {
		return err
	}
	if !t.present.IsZero() && !replace {
		return p.explainUntied(ctx, t)
	}
	var contents Contents
	for part, err := range p.Meta.Export(ctx) {
		if err != nil {
			return err
		}
		contents.Add(part)
	}
	lacking, err := p.Lacking(ctx, contents)
	if err != nil {
		return err
	}
	if len(lacking) > 0 {
		return fmt.Errorf("%s lacks %d of the %d packs of %s, such as %s; correct [blobs], or finish copying or migrating to it",
			p.BlobsName(), len(lacking), len(contents.Packs), p.MetaName(), blobs.PackKey(lacking[0].ID))
	}
	return p.Tie(ctx, len(contents.Packs))
}
