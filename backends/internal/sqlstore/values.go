package sqlstore

import (
	"bytes"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// idField scans a column into the bytes of an ID. NULL is the zero ID.
type idField []byte

func (f idField) Scan(column any) error {
	if column == nil {
		clear(f)
		return nil
	}
	stored, _ := column.([]byte)
	if len(stored) != len(f) {
		return fmt.Errorf("the database is damaged: an ID has %d bytes and not %d", len(stored), len(f))
	}
	copy(f, stored)
	return nil
}

// timeField scans microseconds since 1970. NULL is the zero time.
type timeField struct{ into *time.Time }

func (f timeField) Scan(column any) error {
	if column == nil {
		*f.into = time.Time{}
		return nil
	}
	micros, ok := column.(int64)
	if !ok {
		return fmt.Errorf("the database is damaged: a time is stored as %T", column)
	}
	*f.into = time.UnixMicro(micros).UTC()
	return nil
}

// orNull stores the zero ID as NULL.
func orNull(id []byte) []byte {
	var zero core.BlobID
	if bytes.Equal(id, zero[:len(id)]) {
		return nil
	}
	return id
}

// timeOrNull stores the zero time as NULL.
func timeOrNull(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}

func addID[I ~[16]byte](values args, id *I) args { return append(values, (*id)[:]) }

func addBlobID(values args, id *core.BlobID) args { return append(values, id[:]) }

// distinct returns a sorted copy without repeats. In that order a batch visits
// each page of an index once, and concurrent batches lock rows in one order.
func distinct[T any](items []T, compare func(a, b T) int) []T {
	sorted := slices.Clone(items)
	slices.SortFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b T) bool { return compare(a, b) == 0 })
}
