package server

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	previewBytes = 16 << 10
	// A device that listens hears a preview within a round trip, so few are kept, and not for long.
	keptPreviews = 128
	previewLife  = 10 * time.Second
)

func (s *Server) postPreview(c *call) error {
	body, leave, err := s.admit(c, previewBytes)
	if err != nil {
		return err
	}
	defer leave()
	var preview api.Preview
	if err := body.decodeJSON(&preview); err != nil {
		return err
	}
	if err := preview.Check(); err != nil {
		return err
	}
	s.spaces.get(c.space.ID).previews.post(c.device.ID, preview)
	c.sendStatus(http.StatusNoContent)
	return nil
}

// previewBoard passes a space's previews to the other devices that listen to this
// process. The zero value is empty.
type previewBoard struct {
	mu        sync.Mutex
	posted    []postedPreview // oldest first
	listeners map[*previewListener]struct{}
}

type postedPreview struct {
	api.Preview
	by core.DeviceID
	// cursor is its time in microseconds, which means much the same to the next process.
	cursor int64
}

type previewListener struct {
	device core.DeviceID
	wake   func()
}

func (b *previewBoard) post(by core.DeviceID, preview api.Preview) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cursor := time.Now().UnixMicro()
	if n := len(b.posted); n > 0 {
		cursor = max(cursor, b.posted[n-1].cursor+1)
	}
	b.posted = append(slices.Delete(b.posted, 0, max(len(b.posted)-keptPreviews+1, 0)), postedPreview{preview, by, cursor})
	for listener := range b.listeners {
		if listener.device != by {
			listener.wake()
		}
	}
}

// since returns what other devices have posted after a cursor, and the cursor after that.
func (b *previewBoard) since(device core.DeviceID, cursor int64) (previews []api.Preview, next int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cursor = max(cursor, time.Now().Add(-previewLife).UnixMicro())
	for _, p := range b.posted {
		if p.cursor > cursor && p.by != device {
			previews, next = append(previews, p.Preview), p.cursor
		}
	}
	return previews, next
}

// listen calls wake when [previewBoard.since] has something, until stop.
func (b *previewBoard) listen(device core.DeviceID, cursor int64, wake func()) (stop func()) {
	listener := &previewListener{device, wake}
	b.mu.Lock()
	if b.listeners == nil {
		b.listeners = map[*previewListener]struct{}{}
	}
	b.listeners[listener] = struct{}{}
	b.mu.Unlock()
	if waiting, _ := b.since(device, cursor); len(waiting) > 0 {
		wake()
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.listeners, listener)
	}
}
