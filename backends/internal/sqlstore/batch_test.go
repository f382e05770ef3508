package sqlstore

import (
	"slices"
	"testing"
)

func TestBatchesCoverEveryItemInOrder(t *testing.T) {
	b := newBatch(`{($1, ?)} WHERE $2 < $1`)
	if want := `($1, $3) WHERE $2 < $1`; b[len(b)-1].query != want {
		t.Errorf("the narrowest form is %s, want %s", b[len(b)-1].query, want)
	}
	var items []any
	for count := range 200 {
		var sent []any
		add := func(values args, item *any) args { return append(values, *item) }
		err := inBatches(b, args{"one", "two"}, items, add, func(query string, values args) error {
			placeholders := slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(query, -1))))
			if len(placeholders) != len(values) || values[0] != "one" || values[1] != "two" {
				t.Fatalf("%s got %v", query, values)
			}
			sent = append(sent, values[2:]...)
			return nil
		})
		if err != nil || !slices.Equal(sent, items) {
			t.Fatalf("of %d items, sent %v (%v)", count, sent, err)
		}
		items = append(items, count)
	}
}
