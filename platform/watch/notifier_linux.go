package watch

import (
	"errors"
	"fmt"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// notifier is fsnotify with its errors drained and its limits explained.
type notifier struct {
	*fsnotify.Watcher
	failed chan struct{} // signalled when events may have been lost
}

func newNotifier() (*notifier, error) {
	inner, err := fsnotify.NewWatcher()
	if errors.Is(err, unix.EMFILE) {
		return nil, fmt.Errorf("too many programs are watching files; raise the sysctl fs.inotify.max_user_instances: %w", err)
	}
	if err != nil {
		return nil, err
	}
	n := &notifier{Watcher: inner, failed: make(chan struct{}, 1)}
	// fsnotify sends some errors while holding the lock that Add and Remove take,
	// so whoever calls those must not be the one to receive them.
	go func() {
		for err := range inner.Errors {
			// EINVAL only says that a folder was deleted right after it was moved.
			if !errors.Is(err, unix.EINVAL) {
				signal(n.failed)
			}
		}
	}()
	return n, nil
}

var errWatchLimit = errors.New("there are more folders than Linux allows to be watched; raise the sysctl fs.inotify.max_user_watches")

func (n *notifier) add(dir string) error {
	err := n.Add(dir)
	if errors.Is(err, unix.ENOSPC) {
		return errWatchLimit
	}
	return err
}

// signal wakes whoever waits on a channel of capacity one, now or later.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
