package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"
)

// keys lists every key that takes a value, as in "tls.cert".
func keys() []string { return keysOf(reflect.TypeFor[Config](), "") }

func keysOf(table reflect.Type, prefix string) []string {
	var found []string
	for field := range table.Fields() {
		key := prefix + field.Tag.Get("toml")
		if field.Type.Kind() == reflect.Struct {
			found = append(found, keysOf(field.Type, key+".")...)
		} else {
			found = append(found, key)
		}
	}
	return found
}

func unknownKey(key toml.Key) error {
	known, name := keys(), key[len(key)-1]
	for _, other := range known {
		if other == name {
			return fmt.Errorf("unknown key %s; move %s above the first [table]", key, name)
		}
	}
	return fmt.Errorf("unknown key %s; the keys are %s", key, strings.Join(known, ", "))
}
