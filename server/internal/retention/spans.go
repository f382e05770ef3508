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
func (s spans) cover(first, last int64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].last >= first })
	return i < len(s) && s[i].first <= first && last <= s[i].last
}
