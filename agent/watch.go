package agent

import (
	"cmp"
	"context"
	"reflect"
	"slices"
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
	changed := a.roster.bell.rung()
	now := a.activities()
	err := onStatus()
	for err == nil {
		if slices.ContainsFunc(now, func(one Activity) bool { return one.State == Syncing }) || cmp.Or(told, a.progress()) != (engine.Progress{}) {
			sooner(&next, time.Now().Add(progressEvery))
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-changed:
			before := now
			changed = a.roster.bell.rung()
			if now = a.activities(); !reflect.DeepEqual(now, before) {
				err = onStatus()
			}
		case <-at(next):
			progress := a.progress()
			if next = (time.Time{}); progress != told {
				told, err = progress, onProgress(progress)
			}
		}
	}
	return err
}

func (a *Agent) activities() (all []Activity) {
	for _, d := range a.roster.all() {
		all = append(all, d.board.read())
	}
	return all
}

// progress adds up the transfers of all spaces.
func (a *Agent) progress() (sum engine.Progress) {
	for _, d := range a.roster.all() {
		one := d.board.progress()
		sum = engine.Progress{Up: addPaces(sum.Up, one.Up), Down: addPaces(sum.Down, one.Down)}
	}
	return sum
}

func addPaces(a, b engine.Pace) engine.Pace {
	return engine.Pace{
		Files: a.Files + b.Files, FilesDone: a.FilesDone + b.FilesDone, Bytes: a.Bytes + b.Bytes, BytesDone: a.BytesDone + b.BytesDone,
		Rate: a.Rate + b.Rate, SecondsLeft: max(a.SecondsLeft, b.SecondsLeft), Path: cmp.Or(a.Path, b.Path),
	}
}
