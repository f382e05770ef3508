package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// keys lists every key that takes a value, as in "tls.cert".
func keys() []string { return keysOf(reflect.TypeFor[Config](), "") }

func keysOf(table reflect.Type, prefix string) []string {
	var found []string
	for field := range table.Fields() {
		key := prefix + field.Tag.Get("toml")
		switch {
		case field.Anonymous:
			found = append(found, keysOf(field.Type, prefix)...)
		case field.Type.Kind() == reflect.Struct:
			found = append(found, keysOf(field.Type, key+".")...)
		default:
			found = append(found, key)
		}
	}
	return found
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
