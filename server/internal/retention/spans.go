package retention

import "sort"

// spans is a set of sequence numbers, as ordered ranges that do not meet.
type spans []span

type span struct{ first, last int64 }

// add takes a number above all the others.
func (s *spans) add(seq int64) {
	if n := len(*s); n > 0 && (*s)[n-1].last == seq-1 {
		(*s)[n-1].last = seq
	} else {
		*s = append(*s, span{seq, seq})
	}
}

// cover reports whether the set has every number from first to last.
func (s spans) cover(first, last int64) bool { return s.firstOutside(first) > max(first, last) }

// firstOutside returns the lowest number from seq up that the set lacks.
func (s spans) firstOutside(seq int64) int64 {
	if i := sort.Search(len(s), func(i int) bool { return s[i].last >= seq }); i < len(s) && s[i].first <= seq {
		return s[i].last + 1
	}
	return seq
}
