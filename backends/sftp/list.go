package sftp

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
)

// foldersAtOnce are read together, since each costs several round trips.
const foldersAtOnce = 16

// List passes over whatever no key could name: temporary files, @eaDir, #recycle.
func (b *Backend) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return func(yield func(core.Object, error) bool) {
		for pending := []string{""}; len(pending) > 0; {
			batch := pending[:min(len(pending), foldersAtOnce)]
			listings := make([]listing, len(batch))
			if err := b.pool.do(ctx, func(c *conn) error { return b.readFolders(c, batch, string(prefix), listings) }); err != nil {
				yield(core.Object{}, fmt.Errorf("list objects on %s: %w", b.address, err))
				return
			}
			pending = slices.Delete(pending, 0, len(batch))
			for _, found := range listings {
				pending = append(pending, found.folders...)
				for _, object := range found.objects {
					if !yield(object, nil) {
						return
					}
				}
			}
		}
	}
}

// listing is what one folder holds of the keys that start with a prefix.
type listing struct {
	objects []core.Object
	folders []string // each ends in a slash
}

func (b *Backend) readFolders(c *conn, dirs []string, prefix string, into []listing) error {
	var group errgroup.Group
	for i, dir := range dirs {
		group.Go(func() (err error) {
			into[i], err = b.readFolder(c, dir, prefix)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return b.checkRoot(c) // What seemed absent or empty counts only if the store is still there.
}

func (b *Backend) readFolder(c *conn, dir, prefix string) (listing, error) {
	var found listing
	entries, err := c.ReadDir(path.Join(b.root, dir))
	if err != nil && !isAbsent(err) {
		return found, err
	}
	for _, entry := range entries {
		key := dir + entry.Name()
		matches := strings.HasPrefix(key, prefix)
		if core.Key(key).Check() != nil || !matches && !strings.HasPrefix(prefix, key+"/") {
			continue
		}
		if entry.Mode()&fs.ModeSymlink != 0 { // Get follows links.
			if entry, err = c.Stat(path.Join(b.root, key)); isAbsent(err) {
				continue
			} else if err != nil {
				return found, err
			}
		}
		if entry.IsDir() {
			found.folders = append(found.folders, key+"/")
		} else if matches {
			found.objects = append(found.objects, core.Object{Key: core.Key(key), Size: entry.Size()})
		}
	}
	return found, nil
}
