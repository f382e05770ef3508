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

// maxBatchValues rules out the wide statements for items with many values: binding
// takes SQLite's driver time that grows with the square of their number.
const maxBatchValues = 128

// batch is a statement over a list of items.
type batch struct {
	forms   []batchForm // written out once for each width
	columns arrayForm
}

type batchForm struct {
	width int
	query string
}

var placeholder = regexp.MustCompile(`\$\d+`)

// newBatch expands a template. The part in braces is repeated for each item,
// with commas between. Each ? in it is a value of that item, and $1, $2 and so
// on are shared by all: "a = $1 AND b IN ({?})" becomes "a = $1 AND b IN ($2, $3)".
// The braces stand either in "IN ({?})" or around a row after VALUES.
func newBatch(template string) batch {
	before, rest, _ := strings.Cut(template, "{")
	item, after, _ := strings.Cut(rest, "}")
	shared := placeholder.FindAllString(template, -1)
	slices.Sort(shared)
	lastShared := len(slices.Compact(shared))

	b := batch{columns: newArrayForm(before, item, after, lastShared)}
	for _, width := range batchWidths {
		if width*strings.Count(item, "?") > maxBatchValues {
			continue
		}
		parts := strings.Split(item+strings.Repeat(", "+item, width-1), "?")
		for n := 1; n < len(parts); n++ {
			parts[n] = "$" + strconv.Itoa(lastShared+n) + parts[n]
		}
		b.forms = append(b.forms, batchForm{width, before + strings.Join(parts, "") + after})
	}
	return b
}

// inBatches calls run with statements that together cover every item, in order.
// add appends one item's values.
func inBatches[T any](t txn, b batch, shared args, items []T, add func(args, *T) args, run func(query string, values args) error) error {
	if t.arrays {
		return asArrays(b.columns, shared, items, add, run)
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
