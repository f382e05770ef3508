package blobs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// MarkPrefix starts the key of every mark.
const MarkPrefix core.Key = "owner/"

const markVersion = string(MarkPrefix) + "v1/"

// Mark is an empty object whose key gives a blob store its identity. The database
// records the identity of the one store that has all its packs.
// The zero Mark stands for stores that were never tied together.
type Mark struct {
	Owner core.SpaceID // any space of that database, to tell it from another server's
	Store core.StoreID
}

// Key returns where the mark is kept.
func (m Mark) Key() core.Key {
	return core.Key(markVersion + m.Owner.String() + "/" + m.Store.String())
}

// ParseMark reads a key that starts with [MarkPrefix].
func ParseMark(key core.Key) (m Mark, err error) {
	ids, known := strings.CutPrefix(string(key), markVersion)
	if !known {
		return m, core.ErrNewerFormat
	}
	owner, store, _ := strings.Cut(ids, "/")
	if m.Owner.UnmarshalText([]byte(owner)) != nil || m.Store.UnmarshalText([]byte(store)) != nil {
		return m, errors.New("not a mark; delete it")
	}
	return m, nil
}

// CheckBackend is ErrUnavailable unless a blob store has the mark.
func (m Mark) CheckBackend(ctx context.Context, backend core.BlobBackend) error {
	switch err := backend.Get(ctx, m.Key(), 0, nil); {
	case !errors.Is(err, core.ErrNotFound):
		return err
	case m == Mark{}:
		return nil
	}
	return fmt.Errorf("%w: the blob store lacks its mark %s, so it was emptied or replaced; mount its drive or restore it", core.ErrUnavailable, m.Key())
}

// CheckIndex is ErrUnavailable unless a database uses the blob store that has the mark.
func (m Mark) CheckIndex(ctx context.Context, index core.BlobIndex) error {
	switch present, err := index.BlobStore(ctx); {
	case err != nil || present == m.Store:
		return err
	case present.IsZero():
		return fmt.Errorf("%w: the database was emptied or replaced; mount its drive or restore it", core.ErrUnavailable)
	}
	return fmt.Errorf("%w: the database now uses another blob store; after a `migrate`, start this server again with the new config", core.ErrUnavailable)
}
