package backup

import (
	"context"
	"io"
	"iter"
	"path"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
	"github.com/craft-cloud/craft-cloud/server/internal/verify"
)

// Check rehearses a restore: it loads the metadata into scratch, which must be empty,
// and verifies the backup's packs against that, if it has any.
func (b *Backup) Check(ctx context.Context, scratch core.MetaStore, log io.Writer) (verify.Report, error) {
	none := verify.Report{Packs: []core.Key{}, Files: []verify.File{}}
	if err := scratch.Import(ctx, b.records(ctx, progress.New(log), "Loading the metadata")); err != nil || b.MetadataOnly {
		return none, err
	}
	content, err := b.content(ctx)
	if err != nil {
		return none, err
	}
	return verify.Run(ctx, scratch, content, blobs.Mark{}, log)
}

// content reads a backup's packs by their keys on the server.
type content struct {
	core.BlobBackend
	salvaged map[core.Key]core.Key // where the packs lie of which there is only a damaged copy
}

func (b *Backup) content(ctx context.Context) (content, error) {
	c := content{b.dir, map[core.Key]core.Key{}}
	intact, err := packs.Sizes(ctx, b.dir, blobs.PackPrefix)
	if err != nil {
		return c, err
	}
	for object, err := range b.dir.List(ctx, damagedPrefix) {
		if err != nil {
			return c, err
		}
		var id core.PackID
		if id.UnmarshalText([]byte(path.Base(string(object.Key)))) == nil && intact[blobs.PackKey(id)] == 0 {
			c.salvaged[blobs.PackKey(id)] = object.Key
		}
	}
	return c, nil
}

func (c content) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	if salvaged, ok := c.salvaged[key]; ok {
		key = salvaged
	}
	return c.BlobBackend.Get(ctx, key, offset, into)
}

// List finds a salvaged pack only by its whole key.
func (c content) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	salvaged, ok := c.salvaged[prefix]
	if !ok {
		return c.BlobBackend.List(ctx, prefix)
	}
	return func(yield func(core.Object, error) bool) {
		for object, err := range c.BlobBackend.List(ctx, salvaged) {
			if !yield(core.Object{Key: prefix, Size: object.Size}, err) {
				return
			}
		}
	}
}
