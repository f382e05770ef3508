// Package retention decides how much history a space keeps, and removes the rest.
//
// It thins commits and not versions. So the tree at a commit is either exact or gone,
// and a version's age counts from when it was replaced.
package retention

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	day = 24 * time.Hour

	// leastCheckpointLife leaves time to undo a burst or a rewind, however short the windows.
	leastCheckpointLife = day
)

// Policy is three windows that end at the present. The zero value keeps no history.
type Policy struct {
	All    time.Duration // in which the tree is kept as it was at any instant
	Hourly time.Duration // at each whole hour, UTC
	Daily  time.Duration // at each midnight, UTC
}

// Longest is how long the trash lasts.
func (p Policy) Longest() time.Duration { return max(p.All, p.Hourly, p.Daily) }

// keeps reports whether a window holds a commit that was the head from made until just before replaced.
func (p Policy) keeps(made, replaced, now time.Time) bool {
	spansMark := func(every, window time.Duration) bool {
		last := replaced.Add(-time.Nanosecond).Truncate(every)
		return !last.Before(made) && !last.Before(now.Add(-window))
	}
	return replaced.After(now.Add(-p.All)) || spansMark(time.Hour, p.Hourly) || spansMark(day, p.Daily)
}

func (p Policy) checkpointExpired(checkpoint core.Checkpoint, now time.Time) bool {
	return checkpoint.Cause != "" && now.Sub(checkpoint.Created) > max(p.Longest(), leastCheckpointLife)
}

func (p Policy) trashExpired(node core.Node, now time.Time) bool {
	return node.Deleted && now.Sub(node.Changed) >= p.Longest()
}
