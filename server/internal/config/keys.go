package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// keys lists every key that takes a value, as in "tls.cert".
func keys() []string { return slices.Sorted(maps.Keys(kindsOf(reflect.TypeFor[Config](), ""))) }

// kindsOf gives the kind of value that each key of a table takes.
func kindsOf(table reflect.Type, prefix string) map[string]reflect.Kind {
	found := map[string]reflect.Kind{}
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
func wrongType(err error) error {
	match := typeMismatch.FindStringSubmatch(err.Error())
	if match == nil {
		return nil
	}
	key := strings.ToLower(match[1])
	name := key[strings.LastIndex(key, ".")+1:]
	switch kind, takesValue := kindsOf(reflect.TypeFor[Config](), "")[key]; {
	case !takesValue:
		return fmt.Errorf("%s is a table; write [%[1]s] on a line of its own, and its keys below", key)
	case kind == reflect.Bool:
		return fmt.Errorf("%s takes true or false, with no quotes", key)
	case kind == reflect.Slice:
		return fmt.Errorf(`%s takes a list of texts, even for one; write %s = ["..."]`, key, name)
	default:
		return fmt.Errorf(`%s takes text in quotes; write %s = "..."`, key, name)
	}
}

// checkKeys refuses a key that would be ignored. The decoder takes keys in any case,
// and would pick at random between two spellings of one.
func checkKeys(found toml.MetaData) error {
	if unknown := found.Undecoded(); len(unknown) > 0 {
		return unknownKey(unknown[0])
	}
	spellings := map[string]toml.Key{}
	for _, key := range found.Keys() {
		lower := strings.ToLower(key.String())
		if first, twice := spellings[lower]; twice {
			return fmt.Errorf("%s and %s are the same key; keep one", first, key)
		}
		spellings[lower] = key
	}
	return nil
}

func unknownKey(key toml.Key) error {
	known, name := keys(), key[len(key)-1]
	if slices.Contains(known, name) {
		return fmt.Errorf("unknown key %s; move %s above the first [table]", key, name)
	}
	return fmt.Errorf("unknown key %s; the keys are %s", key, strings.Join(known, ", "))
}
