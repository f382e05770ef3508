package engine

import (
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// times holds a time for each of some nodes. The zero value is empty.
// One scan can give a million nodes the same time, so they share it.
type times struct {
	byNode map[core.NodeID]*time.Time
	latest *time.Time
}

func (t *times) set(id core.NodeID, at time.Time) {
	if t.byNode == nil {
		t.byNode = map[core.NodeID]*time.Time{}
	}
	if t.latest == nil || !t.latest.Equal(at) {
		t.latest = new(at)
	}
	t.byNode[id] = t.latest
}

func (t *times) get(id core.NodeID) time.Time {
	if at := t.byNode[id]; at != nil {
		return *at
	}
	return time.Time{}
}

func (t *times) remove(id core.NodeID) {
	if delete(t.byNode, id); len(t.byNode) == 0 {
		t.byNode = nil // a map never shrinks
	}
}

// alarms are times at which nodes need attention. The zero value is empty.
type alarms struct {
	at   times
	next time.Time // no later than the earliest; zero if there are none
}

// alarmSlack lets alarms that are close ring together, since each ringing reads them all.
const alarmSlack = 20 * time.Millisecond

func (a *alarms) set(id core.NodeID, at time.Time) {
	a.at.set(id, at)
	a.next = earliest(a.next, at)
}

func (a *alarms) cancel(id core.NodeID) {
	if a.at.remove(id); a.len() == 0 {
		a.next = time.Time{}
	}
}

func (a *alarms) has(id core.NodeID) bool { return a.at.byNode[id] != nil }

func (a *alarms) len() int { return len(a.at.byNode) }

// due lists the nodes whose time has come.
func (a *alarms) due(now time.Time) []core.NodeID {
	if a.next.After(now) {
		return nil
	}
	var ids []core.NodeID
	for id, at := range a.at.byNode {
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
	for _, at := range a.at.byNode {
		a.next = earliest(a.next, latest(*at, now.Add(alarmSlack)))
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
