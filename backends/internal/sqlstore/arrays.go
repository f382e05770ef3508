package sqlstore

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// maxArrayItems bounds the memory that one statement takes at either end.
const maxArrayItems = 10_000

// arrayForm is a [batch] that takes one array for each ? of its template. It is a
// format string that lacks only the arrays' types.
type arrayForm string

// newArrayForm makes "b = ANY ($2::T[])" of "b IN ({?})",
// and "SELECT $1, unnest($2::T[])" of "VALUES {($1, ?)}".
func newArrayForm(before, item, after string, lastShared int) arrayForm {
	if item == "?" {
		before = strings.TrimSuffix(before, "IN (") + "= ANY ("
	} else {
		before = strings.TrimSuffix(before, "VALUES ") + "SELECT "
		item = strings.ReplaceAll(strings.Trim(item, "()"), "?", "unnest(?)")
	}
	for n := lastShared + 1; strings.Contains(item, "?"); n++ {
		item = strings.Replace(item, "?", fmt.Sprintf("$%d::%%s[]", n), 1)
	}
	return arrayForm(before + item + after)
}

// asArrays is [inBatches] with the items turned into columns.
func asArrays[T any](form arrayForm, shared args, items []T, add func(args, *T) args, run func(query string, values args) error) error {
	for some := range slices.Chunk(items, maxArrayItems) {
		row := add(nil, &some[0])
		values, columns, types := slices.Clone(shared), make([][]any, len(row)), make([]any, len(row))
		for c, value := range row {
			columns[c], types[c] = make([]any, len(some)), sqlType(value)
			values = append(values, columns[c])
		}
		for n := range some {
			for c, value := range add(row[:0], &some[n]) {
				columns[c][n] = value
			}
		}
		if err := run(fmt.Sprintf(string(form), types...), values); err != nil {
			return err
		}
	}
	return nil
}

func sqlType(value any) string {
	switch value.(type) {
	case []byte:
		return "bytea"
	case string:
		return "text"
	case bool:
		return "boolean"
	case int64, sql.NullInt64:
		return "bigint"
	}
	panic(fmt.Sprintf("sqlstore: no column holds a %T", value))
}
