package weave

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// piece is a run that is alike all through in each of the texts being merged.
type piece struct {
	Run
	text    string
	shownIn []int // the texts that have it
	// contested means that several ops deleted it, each unaware of another.
	contested bool
}

// Merge joins texts that grew from one seed. Where edits overlap it keeps the lines of
// each, and says so. Their order matters only to which of two equal edits is kept: the later text's.
func Merge(texts []Text) (merged Text, overlap bool, err error) {
	for _, text := range texts {
		if err := text.Check(); err != nil {
			return Text{}, false, err
		}
	}
	pieces := interleave(texts)
	for start := 0; start < len(pieces); start++ {
		end := start
		for end < len(pieces) && len(pieces[end].shownIn) < len(texts) {
			end++
		}
		overlap, start = settle(pieces[start:end]) || overlap, end
	}
	for _, p := range pieces {
		if merged.Weave = merged.Weave.with(p.Run); p.Visible() {
			merged.Data = append(endLine(merged.Data), p.text...)
		}
	}
	return merged, overlap, nil
}

// endLine ends a line that was its author's last, and no longer is.
func endLine(data []byte) []byte {
	if len(data) == 0 || data[len(data)-1] == '\n' {
		return data
	}
	if end := bytes.LastIndexByte(data, '\n'); end > 0 && data[end-1] == '\r' {
		data = append(data, '\r')
	}
	return append(data, '\n')
}

// interleave lists every line of the weaves once. Whichever of their next lines has
// the latest op comes first, which is the order that each of them has too.
func interleave(texts []Text) (pieces []piece) {
	weaves, unread := make([]Weave, len(texts)), make([][]string, len(texts))
	for i, text := range texts {
		weaves[i], unread[i] = slices.Clone(text.Weave), lines(text.Data)
	}
	for {
		var next Run
		for _, w := range weaves {
			switch {
			case len(w) == 0:
			case next.Count == 0, cmp.Or(w[0].Op.Compare(next.Op), next.Start-w[0].Start, next.Count-w[0].Count) > 0:
				next = Run{Op: w[0].Op, Start: w[0].Start, Count: w[0].Count}
			}
		}
		if next.Count == 0 {
			return pieces
		}
		p := piece{Run: next}
		for i, w := range weaves {
			if len(w) == 0 || w[0].Op != p.Op || w[0].Start != p.Start {
				continue
			}
			if w[0].Visible() {
				p.text, p.shownIn, unread[i] = strings.Join(unread[i][:p.Count], ""), append(p.shownIn, i), unread[i][p.Count:]
			} else {
				p.contested = p.contested || !p.Visible() && p.Deleter != w[0].Deleter
				p.Deleter = slices.MaxFunc([]core.OpID{p.Deleter, w[0].Deleter}, core.OpID.Compare)
			}
			if _, w[0] = w[0].cut(p.Count); w[0].Count == 0 {
				weaves[i] = w[1:]
			}
		}
		pieces = append(pieces, p)
	}
}

// settle looks at a stretch in which the texts differ, and reports whether their edits
// overlap there. If they all wrote the same, it keeps that once.
func settle(stretch []piece) (overlap bool) {
	var merged []byte
	kept, had := map[int][]byte{}, map[int][]byte{} // of each text
	contested, last := false, -1
	for _, p := range stretch {
		for _, i := range p.shownIn {
			if had[i] = append(had[i], p.text...); p.Visible() {
				kept[i], last = append(kept[i], p.text...), max(last, i)
			}
		}
		if contested = contested || p.contested; p.Visible() {
			merged = append(merged, p.text...)
		}
	}
	alike, asOneHadIt := true, false
	for i := range kept {
		alike, asOneHadIt = alike && bytes.Equal(kept[i], kept[last]), asOneHadIt || bytes.Equal(had[i], merged)
	}
	if alike && len(merged) > len(kept[last]) {
		for i, p := range stretch {
			if p.Visible() && !p.Op.IsZero() && !slices.Contains(p.shownIn, last) {
				stretch[i].Deleter = p.Op
			}
		}
		return false
	}
	return len(merged) > 0 && (contested || !asOneHadIt)
}
