package stores

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// Contents is what a database expects of its blob store.
type Contents struct {
	Spaces []core.Space
	Packs  []core.Pack // only the indexed ones, since nothing refers to the others
}

// Add takes in one part of the database's export.
func (c *Contents) Add(part core.Records) {
	c.Spaces = append(c.Spaces, part.Spaces...)
	for _, record := range part.Packs {
		if record.State == core.PackIndexed {
			c.Packs = append(c.Packs, record.Pack)
		}
	}
}

// Lacking returns the packs that the blob store does not list at their full size.
// It fails if the store holds anything of another server.
func (p *Pair) Lacking(ctx context.Context, contents Contents) ([]core.Pack, error) {
	marks, err := p.marks(ctx, contents.Spaces)
	if err != nil {
		return nil, err
	}
	lacking := make(map[core.Key]core.Pack, len(contents.Packs))
	for _, pack := range contents.Packs {
		lacking[blobs.PackKey(pack.ID)] = pack
	}
	for object, err := range p.Blobs.List(ctx, blobs.PackPrefix) {
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", p.BlobsName(), err)
		}
		switch pack, expected := lacking[object.Key]; {
		case expected && pack.Size == object.Size:
			delete(lacking, object.Key)
		case !expected && len(marks) == 0:
			if err := p.checkOwner(ctx, object.Key, contents.Spaces); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Values(lacking), func(a, b core.Pack) int { return a.ID.Compare(b.ID) }), nil
}

func (p *Pair) checkOwner(ctx context.Context, pack core.Key, spaces []core.Space) error {
	owner, err := blobs.SpaceOfPack(ctx, p.Blobs, pack)
	if err != nil {
		return fmt.Errorf("cannot tell whose %s in %s is: %w", pack, p.BlobsName(), err)
	}
	if !slices.ContainsFunc(spaces, func(s core.Space) bool { return s.ID == owner }) {
		return p.foreign()
	}
	return nil
}
