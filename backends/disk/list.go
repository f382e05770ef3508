package disk

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

var errStopped = errors.New("the caller wants no more")

// List passes over whatever no key could name: temporary files, lost+found, .DS_Store.
func (s *Store) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return func(yield func(core.Object, error) bool) {
		err := s.walk(ctx, "", string(prefix), func(found core.Object) bool { return yield(found, nil) })
		if err == nil {
			err = s.checkRoot()
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(core.Object{}, fmt.Errorf("list objects: %w", err))
		}
	}
}

// walk lists the folder of the keys that start with dir, which is empty or ends in a slash.
func (s *Store) walk(ctx context.Context, dir, prefix string, yield func(core.Object) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(s.root, dir))
	if isAbsent(err) {
		return s.checkRoot()
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		key := dir + entry.Name()
		matches := strings.HasPrefix(key, prefix)
		if core.Key(key).Check() != nil || !matches && !strings.HasPrefix(prefix, key+"/") {
			continue
		}
		info, err := os.Stat(filepath.Join(s.root, key)) // follows links, as Get does
		switch {
		case isAbsent(err): // deleted meanwhile
			err = s.checkRoot()
		case err != nil:
		case info.IsDir():
			err = s.walk(ctx, key+"/", prefix, yield)
		case matches && !yield(core.Object{Key: core.Key(key), Size: info.Size()}):
			err = errStopped
		}
		if err != nil {
			return err
		}
	}
	return nil
}
