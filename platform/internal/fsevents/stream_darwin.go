package fsevents

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	utf8Encoding = 0x08000100
	sinceNow     = math.MaxUint64
	// latency is how many seconds of a burst are gathered. The first event comes at once.
	latency = 0.02

	noDefer, watchRoot, fileEvents = 0x2, 0x4, 0x10
)

// streams finds a Stream by the number that macOS hands back, since it may keep no Go pointer.
var (
	streams    sync.Map
	lastNumber atomic.Uintptr
)

// Stream tells of changes at and below a folder.
type Stream struct {
	api                *api
	number, ref, queue uintptr
	events             chan []Event
	closed             chan struct{}
}

var errRefused = errors.New("FSEvents would not start")

// Open starts a stream for an absolute path with no link in it.
func Open(root string) (*Stream, error) {
	a, err := loadAPI()
	if err != nil {
		return nil, fmt.Errorf("load FSEvents: %w", err)
	}
	path := a.newString(0, root, utf8Encoding)
	if path == 0 {
		return nil, errRefused
	}
	defer a.release(path)
	paths := a.newArray(0, &path, 1, a.arrayCallbacks)
	defer a.release(paths)

	s := &Stream{api: a, number: lastNumber.Add(1), events: make(chan []Event), closed: make(chan struct{})}
	s.ref = a.newStream(0, a.callback, &streamContext{info: s.number}, paths, sinceNow, latency, noDefer|watchRoot|fileEvents)
	if s.ref == 0 {
		return nil, errRefused
	}
	streams.Store(s.number, s)
	s.queue = a.newQueue("craft-cloud.fsevents", 0)
	a.setQueue(s.ref, s.queue)
	if !a.start(s.ref) {
		s.release()
		return nil, errRefused
	}
	return s, nil
}

// Events must be taken promptly, or macOS drops some and says so.
func (s *Stream) Events() <-chan []Event { return s.events }

// Close may be called only once.
func (s *Stream) Close() {
	close(s.closed) // first, since stopping may wait for a delivery
	s.api.stop(s.ref)
	s.release()
}

func (s *Stream) release() {
	streams.Delete(s.number)
	s.api.invalidate(s.ref)
	s.api.releaseStream(s.ref)
	s.api.releaseQueue(s.queue)
}

// deliver is the FSEventStreamCallback. It runs on a thread of the system's.
func deliver(_, number, count uintptr, paths **byte, flags *Flags, _ *uint64) {
	found, open := streams.Load(number)
	if !open {
		return
	}
	events := make([]Event, count)
	for i, path := range unsafe.Slice(paths, count) {
		events[i] = Event{unix.BytePtrToString(path), unsafe.Slice(flags, count)[i]}
	}
	s := found.(*Stream)
	select {
	case s.events <- events:
	case <-s.closed:
	}
}
