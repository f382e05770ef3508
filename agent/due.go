package agent

import (
	"time"
)

// at returns a channel that is ready at the given time, or never if that is zero.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}

func passed(due, now time.Time) bool { return !due.IsZero() && !due.After(now) }

// sooner makes t the due time if that is sooner. The zero time is never.
func sooner(due *time.Time, t time.Time) {
	if due.IsZero() || !t.IsZero() && t.Before(*due) {
		*due = t
	}
}
