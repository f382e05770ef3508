package stores

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// A mark is an empty object whose key names a space. It says that the blob store has
// the content of the database which has that space. It is written last, so a store
// that is still being filled has none.
const (
	markPrefix  = "owner/"
	markVersion = markPrefix + "v1/"
)

// marks lists a blob store's marks, and fails if one names none of the spaces.
func (p *Pair) marks(ctx context.Context, spaces []core.Space) ([]core.Key, error) {
	var keys []core.Key
	for mark, err := range p.Blobs.List(ctx, markPrefix) {
		switch {
		case err != nil:
			return nil, fmt.Errorf("list %s: %w", p.BlobsName(), err)
		case !strings.HasPrefix(string(mark.Key), markVersion):
			return nil, fmt.Errorf("%s was %w", p.BlobsName(), core.ErrNewerFormat)
		case !slices.ContainsFunc(spaces, func(s core.Space) bool { return markOf(s) == mark.Key }):
			return nil, p.foreign()
		}
		keys = append(keys, mark.Key)
	}
	return keys, nil
}

func markOf(space core.Space) core.Key { return core.Key(markVersion + space.ID.String()) }

func (p *Pair) foreign() error {
	return fmt.Errorf("%s holds another server's content; give each server a folder, bucket or prefix of its own", p.BlobsName())
}

func (p *Pair) checkMarked(ctx context.Context) error {
	spaces, err := p.Meta.Spaces(ctx)
	if err != nil {
		return err
	}
	if marks, err := p.marks(ctx, spaces); err != nil || len(marks) > 0 {
		return err
	}
	for _, err := range p.Blobs.List(ctx, blobs.PackPrefix) {
		if err != nil {
			return err
		}
		return fmt.Errorf("%s is not marked as holding all the content of %s; finish the `migrate` that was cut short, "+
			"or if you copied it yourself, run `init` again to check and mark it", p.BlobsName(), p.MetaName())
	}
	return p.noContent()
}

// Mark declares that the blob store has all of the database's content.
func (p *Pair) Mark(ctx context.Context) error {
	spaces, err := p.Meta.Spaces(ctx)
	if err != nil {
		return err
	}
	if marks, err := p.marks(ctx, spaces); err != nil || len(marks) > 0 {
		return err
	}
	// The oldest space is also in every older copy of the database.
	oldest := slices.MinFunc(spaces, func(a, b core.Space) int { return a.ID.Compare(b.ID) })
	if err := p.Blobs.Put(ctx, markOf(oldest), nil); err != nil {
		return fmt.Errorf("write to %s: %w", p.BlobsName(), err)
	}
	return nil
}

// Unmark keeps the blob store of the given spaces from being served.
func (p *Pair) Unmark(ctx context.Context, spaces []core.Space) error {
	marks, err := p.marks(ctx, spaces)
	for _, key := range marks {
		if err := p.Blobs.Delete(ctx, key); err != nil {
			return fmt.Errorf("delete from %s: %w", p.BlobsName(), err)
		}
	}
	return err
}

// Adopt marks a blob store that has no mark, if it has every pack of the database.
func (p *Pair) Adopt(ctx context.Context) error {
	spaces, err := p.Meta.Spaces(ctx)
	if err != nil {
		return err
	}
	if marks, err := p.marks(ctx, spaces); err != nil || len(marks) > 0 {
		return err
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
	return p.Mark(ctx)
}
