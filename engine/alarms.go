package engine

import (
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// alarms holds a time for each of some nodes. The zero value is empty.
type alarms struct {
	at   map[core.NodeID]time.Time
	next time.Time // no later than the earliest; zero if there are none
}

// alarmSlack lets alarms that are close ring together, since each ringing reads them all.
const alarmSlack = 20 * time.Millisecond

func (a *alarms) set(id core.NodeID, at time.Time) {
	if a.at == nil {
		a.at = map[core.NodeID]time.Time{}
	}
	a.at[id], a.next = at, earliest(a.next, at)
}

func (a *alarms) cancel(id core.NodeID) {
	if delete(a.at, id); len(a.at) == 0 {
		*a = alarms{}
	}
}

func (a *alarms) has(id core.NodeID) bool {
	_, has := a.at[id]
	return has
}

func (a *alarms) len() int { return len(a.at) }

// due lists the nodes whose time has come.
func (a *alarms) due(now time.Time) []core.NodeID {
	if a.next.After(now) {
		return nil
	}
	var ids []core.NodeID
	for id, at := range a.at {
		if !at.After(now) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, core.NodeID.Compare)
	return ids
}

// ring is due, and removes those alarms.
func (a *alarms) ring(now time.Time) []core.NodeID {
	if a.next.After(now) {
		return nil
	}
	ids := a.due(now)
	for _, id := range ids {
		a.cancel(id)
	}
	a.next = time.Time{}
	for _, at := range a.at {
		a.next = earliest(a.next, latest(at, now.Add(alarmSlack)))
	}
	return ids
}

// earliest returns the earliest of the times that are not zero.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
