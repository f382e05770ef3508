// Package tomlfile reads TOML as people save it, and says where and why it cannot.
//
// UTF-8 and UTF-16, a byte order mark, CRLF and keys in any case all read alike.
// An unknown key is an error.
package tomlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// MaxBytes is far above any file of settings, and stops a path to the wrong file early.
const MaxBytes = 1 << 20

// Read returns the bytes of a file of up to [MaxBytes].
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(saved) > MaxBytes {
		return "", fmt.Errorf("%s is over %d MiB, so it is not the right file", path, MaxBytes>>20)
	}
	return string(saved), err
}

// File is valid TOML.
type File struct {
	toml.MetaData
	text     string // UTF-8, with no byte order mark
	encoding encoding.Encoding
}

// Decode fills in the keys that a file sets. A mistake that has no better
// explanation wraps a [toml.ParseError], which may quote the file.
func Decode[T any](saved string, into *T) (File, error) {
	f, err := parse(saved)
	if err != nil {
		return f, err
	}
	kinds := kindsOf(reflect.TypeFor[T](), "")
	if f.MetaData, err = toml.Decode(f.text, into); err != nil {
		return f, cmp.Or(f.wrongType(err, kinds), err)
	}
	return f, f.checkKeys(kinds)
}

func parse(saved string) (f File, err error) {
	f.text, f.encoding = saved, encoding.Nop
	for mark, marked := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": unicode.UTF8BOM,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM),
	} {
		if strings.HasPrefix(saved, mark) {
			f.encoding = marked
		}
	}
	if f.encoding == unicode.UTF8BOM {
		f.text = strings.TrimPrefix(saved, "\ufeff") // its decoder would hide bytes that are not UTF-8
	} else if f.text, err = f.encoding.NewDecoder().String(saved); err != nil {
		return f, err
	}
	if err := checkText(f.text); err != nil {
		return f, err
	}
	if f.MetaData, err = toml.Decode(f.text, &struct{}{}); err != nil {
		return f, explainSyntax(f.text, err)
	}
	return f, nil
}

// Locate adds the line to each of the joined errors that begins with a key of the file.
func (f File) Locate(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var located []error
		for _, one := range joined.Unwrap() {
			located = append(located, f.Locate(one))
		}
		return errors.Join(located...)
	}
	if err != nil {
		word, _, _ := strings.Cut(err.Error(), " ")
		if key := f.spelling(strings.TrimSuffix(word, ":")); key != nil {
			return f.at(key, err)
		}
	}
	return err
}

// spelling returns a key as the file writes it, or nil.
func (f File) spelling(name string) toml.Key {
	for _, key := range f.Keys() {
		if strings.EqualFold(key.String(), name) {
			return key
		}
	}
	return nil
}

// at names the line of a key, or of the first key below it.
func (f File) at(key toml.Key, err error) error {
	for _, written := range f.Keys() {
		if len(written) < len(key) || !slices.Equal(written[:len(key)], key) {
			continue
		}
		if line := f.position(written).Line; line > 0 {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return err
}

// position finds a key's value. The decoder tells of positions only in its errors, so it is made to fail there.
func (f File) position(key toml.Key) toml.Position {
	var table map[string]toml.Primitive
	found, err := toml.Decode(f.text, &table)
	for ; err == nil && len(key) > 1; key = key[1:] {
		inner := table[key[0]]
		table = nil
		err = found.PrimitiveDecode(inner, &table)
	}
	value, ok := table[key[0]]
	if !ok {
		return toml.Position{}
	}
	failure, _ := errors.AsType[toml.ParseError](found.PrimitiveDecode(value, &tripwire{}))
	return failure.Position
}

type tripwire struct{}

func (*tripwire) UnmarshalTOML(any) error { return errors.ErrUnsupported }
