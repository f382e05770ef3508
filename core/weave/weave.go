// Package weave is a sequence CRDT of lines.
//
// Every line that a text has had is named by the op that wrote it, and keeps its place
// after it is deleted. A new line follows the one that its author saw before it, and of
// two that follow the same line the later op's comes first. A [Weave] lists those names in
// order, without their bytes. Since it holds all that its author had seen, any weaves
// that grew from one seed can be merged with no history at hand.
package weave

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/craft-cloud/craft-cloud/core"
)

// MaxBytes is the largest text that is merged.
const MaxBytes = 1 << 20

// Run is lines that one op wrote one after the other, and that share their fate.
type Run struct {
	Op    core.OpID // zero for the seed's
	Start int       // how many of that op's lines come before
	Count int
	// Deleter is zero while they are in the text.
	Deleter core.OpID
}

// Visible reports whether the lines are in the text.
func (r Run) Visible() bool { return r.Deleter.IsZero() }

// cut returns the first count lines, and the rest.
func (r Run) cut(count int) (head, rest Run) {
	head, rest = r, r
	head.Count, rest.Start, rest.Count = count, r.Start+count, r.Count-count
	return head, rest
}

// Weave is all the lines that a text has had, in order.
type Weave []Run

func (w Weave) with(r Run) Weave {
	if r.Count == 0 {
		return w
	}
	if last := len(w) - 1; last >= 0 && w[last].Op == r.Op && w[last].Deleter == r.Deleter && w[last].Start+w[last].Count == r.Start {
		w[last].Count += r.Count
		return w
	}
	return append(w, r)
}

// Valid reports whether each run has lines that a text could have.
func (w Weave) Valid() bool {
	return !slices.ContainsFunc(w, func(r Run) bool { return r.Count < 1 || r.Start < 0 || r.Count > MaxBytes-r.Start })
}

// Renamed returns the weave as it is if some ops get other IDs. It fails if that changes
// their order, since the lines would then have to move and the bytes cannot.
func (w Weave) Renamed(rename func(core.OpID) core.OpID) (renamed Weave, ok bool) {
	writers := make([]core.OpID, len(w))
	for i, run := range w {
		writers[i], run.Op, run.Deleter = run.Op, rename(run.Op), rename(run.Deleter)
		renamed = append(renamed, run)
	}
	slices.SortFunc(writers, core.OpID.Compare)
	if !slices.IsSortedFunc(writers, func(a, b core.OpID) int { return rename(a).Compare(rename(b)) }) {
		return nil, false
	}
	return renamed, true
}

// Text is a weave with the bytes of its visible lines.
type Text struct {
	Weave Weave
	Data  []byte
}

// IsText reports whether bytes may be merged as lines.
func IsText(data []byte) bool {
	return len(data) <= MaxBytes && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
}

// Seed returns a text that has had no edit.
func Seed(data []byte) Text { return Text{Weave{}.with(Run{Count: countLines(data)}), data} }

// ErrMismatch means that a weave does not describe the bytes that came with it.
var ErrMismatch = errors.New("the edit does not describe its text")

// Check makes sure that there is a line for each visible name.
func (t Text) Check() error {
	if !t.Weave.Valid() {
		return ErrMismatch
	}
	visible := 0
	for _, run := range t.Weave {
		if run.Visible() {
			visible += run.Count
		}
	}
	if visible != countLines(t.Data) {
		return ErrMismatch
	}
	return nil
}

// Edit returns the text as an op has saved it. The op must be later than all in the weave.
func (t Text) Edit(saved []byte, op core.OpID) (Text, error) {
	if err := t.Check(); err != nil {
		return Text{}, err
	}
	var edited Weave
	rest, at, written := slices.Clone(t.Weave), 0, 0
	// carry takes over so many visible lines, and the deleted ones between them.
	carry := func(count int, deleter core.OpID) {
		for at += count; count > 0; {
			run := rest[0]
			if run.Visible() {
				run, rest[0] = run.cut(min(count, run.Count))
				run.Deleter, count = deleter, count-run.Count
			}
			if edited = edited.with(run); rest[0].Count == 0 || !rest[0].Visible() {
				rest = rest[1:]
			}
		}
	}
	for _, change := range diff(linesToCompare(t.Data, saved)) {
		carry(change.Start-at, core.OpID{})
		carry(change.End-change.Start, op)
		added := change.ReplEnd - change.ReplStart
		edited, written = edited.with(Run{Op: op, Start: written, Count: added}), written+added
	}
	for _, run := range rest {
		edited = edited.with(run)
	}
	return Text{edited, saved}, nil
}
