package memfs

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// watcherBuffer is how many hints a watcher holds before it loses some.
const watcherBuffer = 1024

// Watch returns a watcher. Each hint is in its channel by the time the call that
// caused it returns.
func (f *Fs) Watch() core.Watcher {
	f.mu.Lock()
	defer f.unlock()
	w := &watcher{fs: f, hints: make(chan core.Hint, watcherBuffer)}
	f.watchers = append(f.watchers, w)
	return w
}

// hint tells of a node, unless it is not below the root or is the agent's own.
func (f *Fs) hint(n *node, kind core.HintKind) {
	if f.opts.OnHint == nil && len(f.watchers) == 0 {
		return
	}
	if path, watched := f.watchedPath(n); watched {
		f.send(core.Hint{Path: path, Kind: kind})
	}
}

func (f *Fs) watchedPath(n *node) (core.Path, bool) {
	switch {
	case n == nil || n.name == names.Private:
		return "", false
	case n == f.root():
		return "", true
	case n.parent == nil:
		return f.watchedPath(n.above())
	}
	dir, watched := f.watchedPath(n.parent)
	return dir.Join(n.name), watched
}

func (f *Fs) send(hint core.Hint) {
	if f.opts.OnHint != nil {
		f.unsent = append(f.unsent, hint)
	}
	for _, w := range f.watchers {
		// The last slot is for a HintLost, which covers all that comes while it waits there.
		switch cap(w.hints) - len(w.hints) {
		case 0:
		case 1:
			w.hints <- core.Hint{Kind: core.HintLost}
		default:
			w.hints <- hint
		}
	}
}

type watcher struct {
	fs    *Fs
	hints chan core.Hint
	err   error
}

func (w *watcher) Hints() <-chan core.Hint { return w.hints }

func (w *watcher) Err() error {
	w.fs.mu.Lock()
	defer w.fs.unlock()
	return w.err
}

func (w *watcher) Close() error {
	w.fs.mu.Lock()
	defer w.fs.unlock()
	if i := slices.Index(w.fs.watchers, w); i >= 0 {
		w.fs.watchers = slices.Delete(w.fs.watchers, i, i+1)
		w.stop(nil)
	}
	return nil
}

func (w *watcher) stop(err error) {
	w.err = err
	close(w.hints)
}
