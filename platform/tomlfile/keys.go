package tomlfile

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Keys lists every key of T that takes a value, as in "tls.cert".
func Keys[T any]() []string { return slices.Sorted(maps.Keys(kindsOf(reflect.TypeFor[T](), ""))) }

// kinds is the kind of value that each key takes.
type kinds map[string]reflect.Kind

func kindsOf(table reflect.Type, prefix string) kinds {
	found := kinds{}
	for field := range table.Fields() {
		key := prefix + field.Tag.Get("toml")
		switch {
		case field.Anonymous:
			maps.Copy(found, kindsOf(field.Type, prefix))
		case field.Type.Kind() == reflect.Struct:
			maps.Copy(found, kindsOf(field.Type, key+"."))
		default:
			found[key] = field.Type.Kind()
		}
	}
	return found
}

// typeMismatch matches the decoder's complaints of a value's type, which are plain text.
var typeMismatch = regexp.MustCompile(`\(last key "([\w.]+)"\): (?:incompatible types|type mismatch)`)

// wrongType says what to write, if that is the decoder's complaint.
func (f File) wrongType(err error, known kinds) error {
	match := typeMismatch.FindStringSubmatch(err.Error())
	if match == nil {
		return nil
	}
	key := strings.ToLower(match[1])
	name := key[strings.LastIndex(key, ".")+1:]
	switch kind, takesValue := known[key]; {
	case !takesValue:
		err = fmt.Errorf("%s is a table; write [%[1]s] on a line of its own, and its keys below", key)
	case kind == reflect.Bool:
		err = fmt.Errorf("%s takes true or false, with no quotes", key)
	case kind == reflect.Int:
		err = fmt.Errorf("%s takes a whole number, with no quotes", key)
	case kind == reflect.Slice:
		err = fmt.Errorf(`%s takes a list of texts, even for one; write %s = ["..."]`, key, name)
	default:
		err = fmt.Errorf(`%s takes text in quotes; write %s = "..."`, key, name)
	}
	return f.at(strings.Split(match[1], "."), err)
}

// checkKeys refuses a key that would be ignored. The decoder takes keys in any case,
// and would pick at random between two spellings of one.
func (f File) checkKeys(known kinds) error {
	if unknown := f.Undecoded(); len(unknown) > 0 {
		return f.at(unknown[0], unknownKey(unknown[0], known))
	}
	spellings := map[string]toml.Key{}
	for _, key := range f.Keys() {
		lower := strings.ToLower(key.String())
		if first, twice := spellings[lower]; twice {
			return f.at(key, fmt.Errorf("%s and %s are the same key; keep one", first, key))
		}
		spellings[lower] = key
	}
	return nil
}

// unknownKey says where the key belongs, or else what its table takes.
func unknownKey(key toml.Key, known kinds) error {
	name := key[len(key)-1]
	if _, misplaced := known[strings.ToLower(name)]; misplaced {
		return fmt.Errorf("unknown key %s; move %s above the first [table]", key, name)
	}
	if tables := known.tablesWith(strings.ToLower(name)); len(tables) > 0 {
		return fmt.Errorf("unknown key %s; move %s below %s", key, name, strings.Join(tables, " or "))
	}
	for table := key[:len(key)-1]; len(table) > 0; table = table[:len(table)-1] {
		if members := known.members(strings.ToLower(table.String()) + "."); len(members) > 0 {
			return fmt.Errorf("unknown key %s; the keys of [%s] are %s", key, table, strings.Join(members, ", "))
		}
	}
	return fmt.Errorf("unknown key %s; the keys are %s", key, strings.Join(known.members(""), ", "))
}

func (k kinds) tablesWith(name string) (tables []string) {
	for key := range k {
		if table, found := strings.CutSuffix(key, "."+name); found {
			tables = append(tables, "["+table+"]")
		}
	}
	slices.Sort(tables)
	return tables
}

// members lists the keys that follow a prefix, and then the tables.
func (k kinds) members(prefix string) []string {
	var keys, tables []string
	for _, key := range slices.Sorted(maps.Keys(k)) {
		rest, within := strings.CutPrefix(key, prefix)
		if name, _, nested := strings.Cut(rest, "."); within && nested {
			tables = append(tables, "["+prefix+name+"]")
		} else if within {
			keys = append(keys, name)
		}
	}
	return append(keys, slices.Compact(tables)...)
}
