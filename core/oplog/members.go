package oplog

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// members is exactly which ops have been applied. An author's highest counter would
// not do, since one below it may be missing.
type members map[core.ReplicaID][]span

// span is the counters from first to last. Spans are in order, and never touch.
type span struct{ first, last int64 }

// find returns the first span that does not end before the counter.
func (m members) find(id core.OpID) (i int, has bool) {
	spans := m[id.Replica]
	i, _ = slices.BinarySearchFunc(spans, id.Counter, func(s span, counter int64) int { return cmp.Compare(s.last, counter) })
	return i, i < len(spans) && spans[i].first <= id.Counter
}

// add takes an op that is not a member.
func (m members) add(id core.OpID) {
	i, _ := m.find(id)
	spans := slices.Insert(m[id.Replica], i, span{id.Counter, id.Counter})
	for _, at := range []int{i, i - 1} {
		if at >= 0 && at+1 < len(spans) && spans[at].last+1 == spans[at+1].first {
			spans[at].last = spans[at+1].last
			spans = slices.Delete(spans, at+1, at+2)
		}
	}
	m[id.Replica] = spans
}

// remove takes an op that is a member.
func (m members) remove(id core.OpID) {
	i, _ := m.find(id)
	spans := m[id.Replica]
	rest := []span{{spans[i].first, id.Counter - 1}, {id.Counter + 1, spans[i].last}}
	spans = slices.Replace(spans, i, i+1, slices.DeleteFunc(rest, func(s span) bool { return s.first > s.last })...)
	if m[id.Replica] = spans; len(spans) == 0 {
		delete(m, id.Replica)
	}
}
