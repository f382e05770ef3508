package tomlfile

import (
	"fmt"
	"strings"
)

// Set returns a file in which one key outside any table is the given text, which
// must need no escapes. All else stays as it was saved, down to the encoding.
func Set(saved, name, value string) (string, error) {
	f, err := parse(saved)
	if err != nil {
		return "", err
	}
	key := f.spelling(name)
	if key == nil {
		lineEnd := "\n"
		if strings.Contains(f.text, "\r\n") {
			lineEnd = "\r\n"
		}
		return f.encoding.NewEncoder().String(name + ` = "` + value + `"` + lineEnd + f.text)
	}
	switch f.Type(key...) {
	case "String": // its position is within the quotes
	case "Integer", "Float", "Bool":
		value = `"` + value + `"`
	default:
		return "", f.at(key, fmt.Errorf(`%s takes text in quotes; write %[1]s = "..."`, name))
	}
	old := f.position(key)
	if f.Type(key...) == "String" && f.text[old.Start] == f.text[old.Start-1] {
		old.Len = 0 // the decoder gives an empty text the length of its closing quote
	}
	return f.encoding.NewEncoder().String(f.text[:old.Start] + value + f.text[old.Start+old.Len:])
}
