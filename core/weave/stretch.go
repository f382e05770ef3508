package weave

import (
	"bytes"
	"slices"
)

// A stretch is the pieces between two that all the texts show. Only there do they differ.

// dropRepeats keeps once what several texts wrote alike. A line gives way only to an equal
// one of a later op. Otherwise two merges could each drop the one that the other kept.
func dropRepeats(stretch []piece) {
	written := map[int][]byte{}
	for _, p := range stretch {
		if p.Visible() {
			for text := range p.shownIn.all() {
				written[text] = append(written[text], p.text...)
			}
		}
	}
	alike := map[string][]int{}
	for text, data := range written {
		alike[string(data)] = append(alike[string(data)], text)
	}
	var repeats []*piece
	for _, texts := range alike {
		// The latest op's lines come first, so the best has the first piece that any lacks.
		best := slices.MaxFunc(texts, func(a, b int) int {
			for _, p := range stretch {
				if p.Visible() && p.shownIn.has(a) != p.shownIn.has(b) {
					return int(p.shownIn>>a&1) - int(p.shownIn>>b&1)
				}
			}
			return 0
		})
		for _, text := range texts {
			kept, others := onlyIn(stretch, best, text), onlyIn(stretch, text, best)
			if len(kept) > 0 && len(others) > 0 && byOp(slices.MinFunc(kept, byOp), slices.MaxFunc(others, byOp)) > 0 {
				repeats = append(repeats, others...)
			}
		}
	}
	for _, p := range repeats {
		p.Deleter = p.Op
	}
}

func byOp(a, b *piece) int { return a.Op.Compare(b.Op) }

// onlyIn returns the visible pieces that one text has and another has not.
func onlyIn(stretch []piece, text, other int) (pieces []*piece) {
	for i := range stretch {
		if p := &stretch[i]; p.Visible() && p.shownIn.has(text) && !p.shownIn.has(other) {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// overlaps reports whether a stretch has come out as no author had it, or against the will of one who rewrote it.
func overlaps(stretch []piece) bool {
	var merged []byte
	var contestedBy, agree textSet
	had := map[int][]byte{}
	for _, p := range stretch {
		for text := range p.shownIn.all() {
			had[text] = append(had[text], p.text...)
		}
		if contestedBy |= p.contestedBy; p.Visible() {
			merged = append(merged, p.text...)
		}
	}
	for text, data := range had {
		if bytes.Equal(data, merged) {
			agree |= 1 << text
		}
	}
	return len(merged) > 0 && (agree == 0 || contestedBy&^agree != 0)
}
