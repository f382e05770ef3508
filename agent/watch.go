package agent

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/craft-cloud/craft-cloud/engine"
)

// progressEvery is how often a watcher is told of transfers.
const progressEvery = 250 * time.Millisecond

// Watch calls onStatus now and whenever the status changes, and onProgress as
// transfers go on and when they end. It returns once ctx ends or either fails.
func (a *Agent) Watch(ctx context.Context, onStatus func() error, onProgress func(engine.Progress) error) error {
	var told engine.Progress
	var next time.Time
	now, changed := a.board.read()
	err := onStatus()
	for err == nil {
		if now.State == Syncing || cmp.Or(told, a.board.progress()) != (engine.Progress{}) {
			sooner(&next, time.Now().Add(progressEvery))
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-changed:
			before := now
			if now, changed = a.board.read(); !reflect.DeepEqual(now, before) {
				err = onStatus()
			}
		case <-at(next):
			progress := a.board.progress()
			if next = (time.Time{}); progress != told {
				told, err = progress, onProgress(progress)
			}
		}
	}
	return err
}
