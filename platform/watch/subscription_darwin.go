package watch

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/internal/dylib"
	"github.com/craft-cloud/craft-cloud/platform/internal/fsevents"
)

// subscription is one FSEvents stream for the whole folder.
type subscription struct {
	root   string
	stream *fsevents.Stream
}

func subscribe(root string) (*subscription, error) {
	root, err := locate(root)
	if err != nil {
		return nil, err
	}
	stream, err := fsevents.Open(root)
	return &subscription{root, stream}, err
}

// realPath asks the C library, which also spells each name as the disk does.
// FSEvents tells nothing of a folder that is named in another case.
func realPath(path string) (string, error) {
	var resolve func(path string, result *byte) uintptr
	system := dylib.Open(dylib.System)
	if dylib.Bind(system, "realpath", &resolve); system.Err != nil {
		return "", system.Err
	}
	result := make([]byte, unix.PathMax)
	if resolve(path, &result[0]) == 0 {
		return "", fsevents.ErrRootGone
	}
	return unix.ByteSliceToString(result), nil
}

// read sends hints until it fails or ctx ends.
func (s *subscription) read(ctx context.Context, batches chan<- []core.Hint) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case events := <-s.stream.Events():
			for _, event := range events {
				hints, err := event.Hints(s.root)
				if err == nil && event.Mounted() {
					err = refuseSharesBelow(s.root)
				}
				if err != nil {
					return err
				}
				batches <- hints
			}
		}
	}
}

func (s *subscription) close() { s.stream.Close() }
