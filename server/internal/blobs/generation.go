package blobs

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// A blob store's generation is in the key of an empty object. It is that of the database
// which last changed, or deleted packs there.
const (
	generationPrefix  core.Key = "generation/"
	generationVersion          = string(generationPrefix) + "v1/"
)

func generationKey(generation int64) core.Key {
	return core.Key(generationVersion + strconv.FormatInt(generation, 10))
}

// ReadGeneration returns a blob store's generation, which is at first zero.
func ReadGeneration(ctx context.Context, backend core.BlobBackend) (int64, error) {
	found, err := generations(ctx, backend)
	if err == nil && len(found) == 0 { // A list that races a write may miss both the old key and the new.
		found, err = generations(ctx, backend)
	}
	return slices.Max(append(found, 0)), err
}

// WriteGeneration makes a blob store's generation at least the given one.
func WriteGeneration(ctx context.Context, backend core.BlobBackend, generation int64) error {
	if err := backend.Put(ctx, generationKey(generation), nil); err != nil {
		return fmt.Errorf("write the blob store's generation: %w", err)
	}
	found, err := generations(ctx, backend)
	for _, old := range found {
		if old >= generation {
			continue
		}
		if err := backend.Delete(ctx, generationKey(old)); err != nil {
			return fmt.Errorf("delete %s: %w", generationKey(old), err)
		}
	}
	return err
}

func generations(ctx context.Context, backend core.BlobBackend) (found []int64, _ error) {
	for object, err := range backend.List(ctx, generationPrefix) {
		if err != nil {
			return nil, fmt.Errorf("read the blob store's generation: %w", err)
		}
		number, known := strings.CutPrefix(string(object.Key), generationVersion)
		if !known {
			return nil, fmt.Errorf("%s in the blob store was %w", object.Key, core.ErrNewerFormat)
		}
		generation, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%s in the blob store is not a generation; delete it", object.Key)
		}
		found = append(found, generation)
	}
	return found, nil
}
