// Package lull has long work give way to small changes, without ever starving it.
package lull

import (
	"sync/atomic"
	"time"
)

// Patience is the longest that a step of long work waits. The work then goes on for as
// long regardless, so a lull that never ends halves its speed.
const Patience = 150 * time.Millisecond

// Lull is a time in which long work waits. The zero value has none, and is safe for concurrent use.
type Lull struct {
	quiet, pressing Timer
}

// Keep makes the lull end that long from now.
func (l *Lull) Keep(length time.Duration) { l.quiet.Set(length) }

// Lasts reports whether there is one.
func (l *Lull) Lasts() bool { return l.quiet.Left() > 0 }

// GiveWay returns when long work may take its next step.
func (l *Lull) GiveWay() {
	const lookEvery = 25 * time.Millisecond // since Keep can shorten a lull
	for giveUp := time.Now().Add(Patience); l.Lasts() && l.pressing.Left() <= 0; {
		if time.Sleep(min(l.quiet.Left(), time.Until(giveUp), lookEvery)); time.Until(giveUp) <= 0 {
			l.pressing.Set(Patience)
		}
	}
}

// Timer runs down. The zero value has run out.
type Timer struct{ end atomic.Pointer[time.Time] }

// Set makes it run out that long from now.
func (t *Timer) Set(length time.Duration) { t.end.Store(new(time.Now().Add(length))) }

// Left is not above zero once it has run out.
func (t *Timer) Left() time.Duration {
	if end := t.end.Load(); end != nil {
		return time.Until(*end)
	}
	return 0
}
