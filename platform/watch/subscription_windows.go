package watch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

var errRootGone = errors.New("the folder was moved, deleted or unplugged")

const (
	// rootRecheck is how often the root is looked for, since no event tells that it has moved.
	rootRecheck = 2 * time.Second

	anyChange = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME | windows.FILE_NOTIFY_CHANGE_SIZE |
		windows.FILE_NOTIFY_CHANGE_LAST_WRITE | windows.FILE_NOTIFY_CHANGE_ATTRIBUTES | windows.FILE_NOTIFY_CHANGE_SECURITY
)

// subscription is a recursive ReadDirectoryChangesW. It holds only the root open,
// since Windows cannot rename a folder with a watch below it. Between one request
// and the next, Windows collects events for it.
type subscription struct {
	root    diskFolder
	id      folderID
	dir     windows.Handle
	request *request
	pending bool // Windows may be writing to request
	pinner  runtime.Pinner
}

type request struct {
	windows.Overlapped
	events [64 << 10]byte // as many as a share allows
}

func subscribe(root string) (_ *subscription, err error) {
	if root, err = filepath.Abs(root); err != nil {
		return nil, err
	}
	s := &subscription{root: diskFolder(root), request: new(request)}
	if s.dir, s.id, err = s.root.open(windows.FILE_LIST_DIRECTORY); err != nil {
		return nil, err
	}
	s.pinner.Pin(s.request)
	if s.request.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err == nil {
		err = s.ask()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *subscription) ask() error {
	r := s.request
	err := windows.ReadDirectoryChanges(s.dir, &r.events[0], uint32(len(r.events)), true, anyChange, nil, &r.Overlapped, 0)
	s.pending = err == nil
	return err
}

// read sends hints until it fails or ctx ends.
func (s *subscription) read(ctx context.Context, batches chan<- []core.Hint) error {
	ended, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(ended) //nolint:errcheck // it is only an event
	signalled := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { signalled <- windows.SetEvent(ended) })
	defer func() {
		if !stop() {
			<-signalled
		}
	}()

	for checked := time.Now(); ; {
		woken, err := windows.WaitForMultipleObjects([]windows.Handle{s.request.HEvent, ended}, false, uint32(rootRecheck.Milliseconds()))
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if woken == windows.WAIT_OBJECT_0 {
			hints, err := s.take()
			if err != nil {
				return cmp.Or(s.checkRoot(), err)
			}
			batches <- hints
		}
		if time.Since(checked) > rootRecheck/2 {
			if err := s.checkRoot(); err != nil {
				return err
			}
			checked = time.Now()
		}
	}
}

// take collects the answer to the request, and makes the next.
func (s *subscription) take() ([]core.Hint, error) {
	size, err := s.finish()
	if err != nil && !errors.Is(err, windows.ERROR_NOTIFY_ENUM_DIR) {
		return nil, err
	}
	hints := decode(s.request.events[:size], s.root)
	return hints, s.ask()
}

func (s *subscription) finish() (size uint32, err error) {
	s.pending = false
	err = windows.GetOverlappedResult(s.dir, &s.request.Overlapped, &size, true)
	return size, err
}

func (s *subscription) checkRoot() error {
	dir, id, err := s.root.open(0)
	if err != nil || windows.CloseHandle(dir) != nil || id != s.id {
		return errRootGone
	}
	return nil
}

// close has no failure to tell of: nothing was written.
func (s *subscription) close() {
	if s.pending {
		_ = windows.CancelIoEx(s.dir, &s.request.Overlapped)
		_, _ = s.finish()
	}
	_ = windows.CloseHandle(s.dir)
	_ = windows.CloseHandle(s.request.HEvent)
	s.pinner.Unpin()
}
