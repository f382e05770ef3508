package live

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

const (
	// What one frame forwards, beside its blobs. A stretch with more is read from the store.
	pageOps   = core.MaxRecords
	pageBytes = 4 << 20

	// The most that the tail holds.
	tailStretches = 256
	tailBytes     = 8 << 20

	followPause = time.Second
)

// stretch is the ops of the whole commits after from, up to at.
type stretch struct {
	from         int64
	at           core.Position
	ops          [][]byte // nil if they do not fit a frame
	count, bytes int
	parcels      []parcel
}

// parcel is the blobs that came with one push.
type parcel struct {
	sender *session
	blobs  []core.Blob
	bytes  int
}

func (s *stretch) fitsFrame() bool { return s.count <= pageOps && s.bytes <= pageBytes }

func (s *stretch) add(op []byte) {
	s.count, s.bytes = s.count+1, s.bytes+len(op)
	if s.ops = append(s.ops, op); !s.fitsFrame() {
		s.ops = nil
	}
}

// carry takes a push's blobs along if there is room. It copies them, so as not to keep the frame.
func (s *stretch) carry(sender *session, blobs []core.Blob) {
	p, count := parcel{sender: sender, blobs: slices.Clone(blobs)}, len(blobs)
	for _, blob := range blobs {
		p.bytes += len(blob.Data)
	}
	for _, other := range s.parcels {
		count += len(other.blobs)
	}
	if count > 2*pageOps || s.carried()+p.bytes > oplog.InlineBytes {
		return
	}
	for i, blob := range blobs {
		p.blobs[i].Data = slices.Clone(blob.Data)
	}
	s.parcels = append(s.parcels, p)
}

func (s *stretch) carried() (bytes int) {
	for _, p := range s.parcels {
		bytes += p.bytes
	}
	return bytes
}

// feed tells sessions how far the log goes. Each reads at its own pace: from the tail
// while it keeps up, and otherwise from the store.
type feed struct {
	mu   sync.Mutex
	head core.Position
	// restarts rises when the head may not follow from the one before.
	restarts  int
	tail      []stretch
	size      int
	listeners []*session
	unfollow  context.CancelFunc
}

func (f *feed) position() (head core.Position, restarts int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.head, f.restarts
}

func (f *feed) listening() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.listeners)
}

func (f *feed) restart(head core.Position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tail, f.size = nil, 0
	f.restarts++
	f.moveTo(head)
}

func (f *feed) publish(news stretch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if news.fitsFrame() && len(f.listeners) > 0 {
		f.tail, f.size = append(f.tail, news), f.size+news.bytes+news.carried()
	}
	for len(f.tail) > tailStretches || f.size > tailBytes {
		f.size -= f.tail[0].bytes + f.tail[0].carried()
		f.tail = slices.Delete(f.tail, 0, 1)
	}
	f.moveTo(news.at)
}

func (f *feed) moveTo(head core.Position) {
	f.head = head
	for _, listener := range f.listeners {
		listener.wake()
	}
}

// frame returns as much as the tail has, and one frame holds, of the commits after from and up to last.
// It has no ops if the tail has none of them.
func (f *feed) frame(reader *session, from, last int64) oplog.Frame {
	f.mu.Lock()
	defer f.mu.Unlock()
	frame := oplog.Frame{Kind: oplog.Committed}
	var bytes, carried int
	for _, s := range f.tail {
		if s.from != from || s.at.Seq > last {
			continue
		}
		bytes, carried = bytes+s.bytes, carried+s.carried()
		if len(frame.Ops)+s.count > pageOps || bytes > pageBytes || carried > oplog.InlineBytes || len(frame.Blobs) > pageOps {
			break
		}
		frame.Ops, frame.At, from = append(frame.Ops, s.ops...), s.at, s.at.Seq
		for _, p := range s.parcels {
			if p.sender != reader {
				frame.Blobs = append(frame.Blobs, p.blobs...)
			}
		}
	}
	return frame
}

// listen wakes a session at each commit, whichever process makes it.
func (s *space) listen(listener *session) (stop func()) {
	f := &s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listeners = append(f.listeners, listener); len(f.listeners) == 1 {
		ctx, cancel := context.WithCancel(s.running)
		f.unfollow = cancel
		s.background(func() { s.follow(ctx) })
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.listeners = slices.DeleteFunc(f.listeners, func(other *session) bool { return other == listener }); len(f.listeners) == 0 {
			f.tail, f.size = nil, 0
			f.unfollow()
		}
	}
}

// follow takes in what other processes commit. Each session finds out for itself if the space is gone.
func (s *space) follow(ctx context.Context) {
	for ctx.Err() == nil {
		if err := s.awaitOthers(ctx); err != nil && ctx.Err() == nil {
			s.Log.Debug("cannot follow a live space", "space", s.id, "error", err)
			select {
			case <-time.After(followPause):
			case <-ctx.Done():
			}
		}
	}
}

func (s *space) awaitOthers(ctx context.Context) error {
	seen, _ := s.feed.position()
	if err := s.Meta.WaitForChange(ctx, s.id, seen); err != nil {
		return err
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if !samePosition(s.head, seen) {
		return nil // It was this process's own commit, or the next wait will tell.
	}
	_, err := s.refresh(ctx)
	return err
}
