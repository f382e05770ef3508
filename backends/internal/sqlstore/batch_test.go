package sqlstore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestBatchesCoverEveryItemInOrder(t *testing.T) {
	b := newBatch(`{($1, ?)} WHERE $2 < $1`)
	if want := `(?1, ?3) WHERE ?2 < ?1`; b.forms[len(b.forms)-1].query != want {
		t.Errorf("the narrowest form is %s, want %s", b.forms[len(b.forms)-1].query, want)
	}
	var items []any
	for count := range 200 {
		var sent []any
		add := func(values args, item *any) args { return append(values, *item) }
		err := inBatches(txn{}, b, args{"one", "two"}, items, add, func(query string, values args) error {
			if 3+strings.Count(query, "?)") != len(values) || values[0] != "one" || values[1] != "two" {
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

func TestArraysCoverEveryItemInOrder(t *testing.T) {
	items := make([]any, 2*maxArrayItems+1)
	for n := range items {
		items[n] = int64(n)
	}
	add := func(values args, item *any) args { return append(values, *item) }
	for template, want := range map[string]string{
		`a = $1 AND b IN ({?}) AND c`: `a = $1 AND b = ANY ($2::bigint[]) AND c`,
		`INSERT VALUES {($1, ?)} ON`:  `INSERT SELECT $1, unnest($2::bigint[]) ON`,
	} {
		var sent []any
		err := inBatches(txn{postgres: true}, newBatch(template), args{"one"}, items, add, func(query string, values args) error {
			if query != want || len(values) != 2 || values[0] != "one" {
				t.Fatalf("%s got %d values, want %s with 2", query, len(values), want)
			}
			sent = append(sent, values[1].([]any)...)
			return nil
		})
		if err != nil || !slices.Equal(sent, items) {
			t.Errorf("of %d items, sent %d (%v)", len(items), len(sent), err)
		}
	}
}

func TestPatienceIsForEachPartOfALongList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := func(eachPart time.Duration) error {
			ctx, watch := newWatchdog(t.Context(), time.Minute)
			defer watch.release()
			add := func(values args, item *int64) args { return append(values, *item) }
			return inBatches(txn{postgres: true, watch: watch}, newBatch(`IN ({?})`), nil, make([]int64, 3*maxArrayItems), add,
				func(string, args) error {
					time.Sleep(eachPart)
					return context.Cause(ctx)
				})
		}
		if slow, silent := send(59*time.Second), send(61*time.Second); slow != nil || !errors.Is(silent, ErrSilent) {
			t.Errorf("a slow database gives %v, and a silent one %v", slow, silent)
		}
	})
}
