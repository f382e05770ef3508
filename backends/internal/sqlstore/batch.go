package sqlstore

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// batchWidths are how many items one statement takes. With few widths there are
// few texts, so each stays prepared.
var batchWidths = [...]int{64, 8, 1}

// batch is a statement over a list of items.
type batch struct {
	forms   []batchForm // for SQLite, written out once for each width
	columns arrayForm
}

type batchForm struct {
	width int
	query string
}

var placeholder = regexp.MustCompile(`\$\d+`)

// toSQLite adds OR FAIL, without which SQLite copies each page that a statement
// changes, to be able to undo that statement alone. An error undoes the whole transaction.
var toSQLite = strings.NewReplacer("$", "?", "INSERT INTO", "INSERT OR FAIL INTO", "UPDATE blobs", "UPDATE OR FAIL blobs")

// newBatch expands a template. The part in braces is repeated for each item,
// with commas between. Each ? in it is a value of that item, and $1, $2 and so
// on are shared by all: "a = $1 AND b IN ({?})" becomes "a = ?1 AND b IN (?2, ?)".
// The braces stand either in "IN ({?})" or around a row after VALUES.
func newBatch(template string) batch {
	before, rest, _ := strings.Cut(template, "{")
	item, after, _ := strings.Cut(rest, "}")
	shared := placeholder.FindAllString(template, -1)
	slices.Sort(shared)
	lastShared := len(slices.Compact(shared))

	b := batch{columns: newArrayForm(before, item, after, lastShared)}
	// Only the first value is numbered, and the others count on from it: binding
	// each value takes SQLite a search through all that have a number.
	first := strings.Replace(item, "?", "?"+strconv.Itoa(lastShared+1), 1)
	for _, width := range batchWidths {
		query := before + first + strings.Repeat(", "+item, width-1) + after
		b.forms = append(b.forms, batchForm{width, toSQLite.Replace(query)})
	}
	return b
}

// newSplitBatch is [newBatch] for a statement that each database needs in its own words.
func newSplitBatch(sqlite, postgres string) batch {
	return batch{forms: newBatch(sqlite).forms, columns: newBatch(postgres).columns}
}

// inBatches calls run with statements that together cover every item, in order.
// add appends one item's values.
func inBatches[T any](t txn, b batch, shared args, items []T, add func(args, *T) args, run func(query string, values args) error) error {
	if t.postgres {
		return asArrays(b.columns, shared, items, add, func(query string, values args) error {
			defer t.watch.renew() // A list may be of any length, as long as it moves.
			return run(query, values)
		})
	}
	values := slices.Clone(shared)
	for _, form := range b.forms {
		for ; len(items) >= form.width; items = items[form.width:] {
			values = values[:len(shared)]
			for n := range form.width {
				values = add(values, &items[n])
			}
			if err := run(form.query, values); err != nil {
				return err
			}
		}
	}
	return nil
}

// scanning is a run function for [inBatches] that reads rows as [txn.each] does.
func (t txn) scanning(into fields, found func()) func(string, args) error {
	return func(query string, values args) error { return t.each(query, values, into, found) }
}

// counting is a run function for [inBatches] that adds up the rows that were changed.
func (t txn) counting(total *int64) func(string, args) error {
	return func(query string, values args) error {
		changed, err := t.count(query, values)
		*total += changed
		return err
	}
}
