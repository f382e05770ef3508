package engine

import (
	"context"
	"time"
)

const (
	// manyFiles is how much work may have been a burst of overwrites, or its undoing.
	manyFiles = 10
	// lull keeps the question that follows such work out of the way of a run of saves.
	lull = 500 * time.Millisecond
	// lastRoomCheck is the longest that files wait for room without asking.
	lastRoomCheck = time.Minute
)

// Burst is a run of overwrites that has been neither undone nor dismissed.
type Burst struct {
	Checkpoint string    `json:"checkpoint"` // the point just before it
	Time       time.Time `json:"time"`
}

// Equal reports whether two bursts, of which either may be nil, are the same.
func (b *Burst) Equal(other *Burst) bool {
	if b == nil || other == nil {
		return b == other
	}
	return b.Checkpoint == other.Checkpoint && b.Time.Equal(other.Time)
}

// inquiry is when to ask the server about the space: its limits, bursts and damage.
// The change feed tells of none of these.
type inquiry struct {
	now       bool // before anything more is planned
	afterWork time.Time
	forRoom   time.Time
	attempts  int   // since files began to wait for room
	tally     Tally // at the last answer
}

func (q *inquiry) next() time.Time { return earliest(q.afterWork, q.forRoom) }

// Inquire has the next round ask the server for its changes, and about limits, bursts and damage.
func (e *Engine) Inquire() { e.inquiry.now, e.feed.behind = true, true }

func (e *Engine) inquire(ctx context.Context) error {
	q := &e.inquiry
	if next := q.next(); !q.now && (next.IsZero() || next.After(e.Now())) {
		return nil
	}
	space, err := e.Remote.Space(ctx)
	if err != nil {
		return err
	}
	*q = inquiry{attempts: q.attempts, tally: e.tally}
	e.allowance.hear(space)
	e.restraint = restraintOf(space)
	e.repair.wanted = space.Damaged && e.restraint == "" && !e.Now().Before(e.repair.restUntil)

	var burst *Burst
	if space.Burst != nil {
		burst = &Burst{Checkpoint: space.Burst.Name, Time: space.Burst.Created}
	}
	if !burst.Equal(e.journal.Burst) {
		e.journal.Burst, e.unsaved.journal = burst, true
	}
	return nil
}

// planInquiry ends a round by deciding when to ask next.
func (e *Engine) planInquiry() {
	q, waiting := &e.inquiry, e.allowance.filesWait() || e.restraint != "" && e.trees.Agenda.Len() > 0
	done := e.tally.Since(q.tally)
	worked := done.Sent.total()+done.Received.total() >= manyFiles
	if !e.Continuous {
		q.now = q.now || !e.Busy() && (worked || waiting && e.allowance.spent > 0)
		return
	}
	if q.afterWork = (time.Time{}); worked && !e.Busy() {
		q.afterWork = e.Now().Add(lull)
	}
	if !waiting {
		q.forRoom, q.attempts = time.Time{}, 0
	} else if q.forRoom.IsZero() {
		q.forRoom = e.Now().Add(min(settleWindow<<min(q.attempts, 8), lastRoomCheck))
		q.attempts++
	}
}
