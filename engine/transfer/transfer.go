// Package transfer moves the content of files between a disk and a server.
//
// Reading, hashing, asking, sending and writing overlap, in batches of many blobs.
// Only the chunks that the other side lacks travel, and memory is bounded whatever
// the size of a file. It knows paths and blobs, and nothing of trees.
package transfer

import (
	"context"
	"errors"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

// Store is where a space's blobs are. It is safe for concurrent use.
type Store interface {
	// Missing returns those of the chunks that the space lacks.
	Missing(ctx context.Context, chunks []core.BlobID) ([]core.BlobID, error)
	// Upload stores blobs durably. A manifest follows its chunks, in this call or an earlier one.
	Upload(ctx context.Context, blobs []core.Blob) error
	// Preview tells other devices, if it can, of chunks that have been uploaded.
	Preview(ctx context.Context, preview api.Preview) error
	// Download hands over each blob once, in any order and unchecked. Data is valid only
	// during the call. A blob that each refuses with ErrDamaged may come again.
	Download(ctx context.Context, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) error
}

// Why a transfer fails, beside the errors of the disk and the store.
var (
	ErrChanged = errors.New("it changed while it was read")
	ErrWriter  = errors.New("a program has it open for writing")
	ErrDamaged = errors.New("the server sent damaged data")
)

// The most that one request carries.
const (
	batchBytes = 8 << 20
	batchBlobs = 4000
)

// Window is how many batches may be under way at once.
type Window chan struct{}

// NewWindow returns room for so many batches.
func NewWindow(batches int) Window { return make(Window, batches) }

func (w Window) enter(ctx context.Context) bool {
	select {
	case w <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (w Window) leave() { <-w }

// Lane is a share of the link. A batch needs room in its own lane, and in what that
// shares with others. A lane narrower than that never shuts the others out.
type Lane struct {
	disk        core.Fs
	store       Store
	own, shared Window
}

// NewLane returns a lane of the given width. One of width 1 starts no goroutines.
func NewLane(disk core.Fs, store Store, width int, shared Window) *Lane {
	return &Lane{disk: disk, store: store, own: NewWindow(width), shared: shared}
}

// crew runs the batches of one transfer. The first error stops the rest.
type crew struct {
	lane  *Lane
	ctx   context.Context
	stop  context.CancelCauseFunc
	group sync.WaitGroup
}

func (l *Lane) newCrew(ctx context.Context) *crew {
	c := &crew{lane: l}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	return c
}

// acquire waits for room in the lane, which run gives back.
func (c *crew) acquire() (*pages.Buffer, error) {
	if c.ctx.Err() == nil && c.lane.own.enter(c.ctx) {
		if c.lane.shared.enter(c.ctx) {
			return pages.Get(), nil
		}
		c.lane.own.leave()
	}
	return nil, context.Cause(c.ctx)
}

func (c *crew) run(buf *pages.Buffer, work func() error) {
	c.start(&c.group, func() {
		defer func() {
			pages.Put(buf)
			c.lane.shared.leave()
			c.lane.own.leave()
		}()
		if err := work(); err != nil {
			c.stop(err)
		}
	})
}

func (c *crew) start(group *sync.WaitGroup, task func()) {
	if cap(c.lane.own) == 1 {
		task()
	} else {
		group.Go(task)
	}
}

// wait returns the first failure once every batch has ended.
func (c *crew) wait() error {
	c.group.Wait()
	defer c.stop(nil)
	return context.Cause(c.ctx)
}
