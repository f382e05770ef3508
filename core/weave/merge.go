package weave

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// MaxTexts is how many can be merged at once.
const MaxTexts = 64

// textSet has a bit for each of the texts being merged.
type textSet uint64

func (s textSet) has(text int) bool { return s&(1<<text) != 0 }

func (s textSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(uint64(rest))) {
				return
			}
		}
	}
}

// piece is a run that is alike all through in each of the texts being merged.
type piece struct {
	Run
	text    []byte
	shownIn textSet
	// contestedBy holds the texts that deleted it, if none knew of all who did.
	contestedBy textSet
}

// Merge joins texts that grew from one seed, in any order. Where edits overlap it keeps
// the lines of each, and says so.
func Merge(texts []Text) (merged Text, overlap bool, err error) {
	if len(texts) > MaxTexts {
		return Text{}, false, fmt.Errorf("at most %d texts can be merged", MaxTexts)
	}
	for _, text := range texts {
		if err := text.Check(); err != nil {
			return Text{}, false, err
		}
	}
	pieces, everyone := interleave(texts), textSet(1)<<len(texts)-1
	for start := 0; start < len(pieces); start++ {
		end := start
		for end < len(pieces) && pieces[end].shownIn != everyone {
			end++
		}
		if stretch := pieces[start:end]; len(stretch) > 0 {
			dropRepeats(stretch)
			overlap = overlap || overlaps(stretch)
		}
		start = end
	}
	return join(pieces, texts), overlap, nil
}

// join writes the pieces out, with a BOM if a text that starts as they do has one.
func join(pieces []piece, from []Text) (text Text) {
	var visible []piece
	var end string
	for _, p := range pieces {
		if text.Weave = text.Weave.with(p.Run); p.Visible() {
			visible, end = append(visible, p), cmp.Or(end, lineEnd(p.text))
		}
	}
	for i, other := range from {
		if bytes.Equal(other.Data, bom) && len(visible) == 0 || hasBOM(other.Data) && len(visible) > 0 && visible[0].shownIn.has(i) {
			text.Data = slices.Clone(bom)
		}
	}
	for i, p := range visible {
		if text.Data = append(text.Data, p.text...); isOpen(p.text) && i < len(visible)-1 {
			text.Data = append(text.Data, cmp.Or(end, "\n")...) // it was its author's last, and no longer is
		}
	}
	return text
}

// interleave lists every line of the weaves once. Whichever of their next lines has
// the latest op comes first, which is the order that each of them has too.
func interleave(texts []Text) (pieces []piece) {
	unread, knownTo := make([]Text, len(texts)), map[core.OpID]textSet{}
	for i, text := range texts {
		unread[i] = Text{slices.Clone(text.Weave), withoutBOM(text.Data)}
		for _, run := range text.Weave {
			knownTo[run.Op] |= 1 << i
			knownTo[run.Deleter] |= 1 << i
		}
	}
	for {
		var next Run
		for _, text := range unread {
			switch w := text.Weave; {
			case len(w) == 0:
			case next.Count == 0, cmp.Or(w[0].Op.Compare(next.Op), next.Start-w[0].Start, next.Count-w[0].Count) > 0:
				next = Run{Op: w[0].Op, Start: w[0].Start, Count: w[0].Count}
			}
		}
		if next.Count == 0 {
			return pieces
		}
		pieces = append(pieces, takePiece(unread, next, knownTo))
	}
}

// takePiece takes a run off the front of each text that starts with it.
func takePiece(texts []Text, run Run, knownTo map[core.OpID]textSet) piece {
	p, deletedIn, knowAll := piece{Run: run}, textSet(0), ^textSet(0)
	for i := range texts {
		w := texts[i].Weave
		if len(w) == 0 || w[0].Op != p.Op || w[0].Start != p.Start {
			continue
		}
		if deleter := w[0].Deleter; w[0].Visible() {
			var text []byte
			text, texts[i].Data = cutLines(texts[i].Data, p.Count)
			// They differ only if the last line has gained its end in some.
			if p.shownIn |= 1 << i; cmp.Or(len(text)-len(p.text), bytes.Compare(text, p.text)) > 0 {
				p.text = text
			}
		} else if deletedIn, knowAll = deletedIn|1<<i, knowAll&knownTo[deleter]; deleter.Compare(p.Deleter) > 0 {
			p.Deleter = deleter
		}
		if _, w[0] = w[0].cut(p.Count); w[0].Count == 0 {
			texts[i].Weave = w[1:]
		}
	}
	if knowAll == 0 {
		p.contestedBy = deletedIn
	}
	return p
}
