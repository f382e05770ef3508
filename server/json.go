package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/craft-cloud/craft-cloud/core/api"
)

func (b *body) decodeJSON(into any) error {
	text, err := b.readJSON()
	if err != nil {
		return err
	}
	return unmarshal(text, into)
}

func (b *body) readJSON() ([]byte, error) {
	whole := bytes.NewBuffer(make([]byte, 0, b.size+bytes.MinRead))
	if _, err := whole.ReadFrom(b); err != nil {
		return nil, err
	}
	text := whole.Bytes()
	// Package json would quietly turn a name that is not UTF-8 into another name.
	if !utf8.Valid(text) || hasLoneSurrogate(text) {
		return nil, api.Errorf(api.CodeInvalid, "the request's body is not UTF-8, or escapes half of a surrogate pair")
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

func unmarshal(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if err != nil && api.CodeOf(err) == "" {
		return api.Errorf(api.CodeInvalid, "the request's body is not the JSON that this route takes: %.200s", describeJSONError(err))
	}
	return err
}

// jsonEscape matches a surrogate pair, a lone half (its group), or any other escape.
var jsonEscape = regexp.MustCompile(`\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F])|.)`)

// hasLoneSurrogate finds the form in which Python and JavaScript send text that is not Unicode.
func hasLoneSurrogate(text []byte) bool {
	for {
		match := jsonEscape.FindSubmatchIndex(text)
		if match == nil || match[2] >= 0 {
			return match != nil
		}
		text = text[match[1]:]
	}
}

// describeJSONError speaks of fields where package json speaks of Go types.
func describeJSONError(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err.Error()
	case mismatch.Field == "":
		return "it cannot be a JSON " + mismatch.Value
	default:
		return mismatch.Field + " cannot be a JSON " + mismatch.Value
	}
}

// decodePlainly takes half the time of decoding with a [list], which is left to say
// what is wrong with a text. Its commas bound how many elements it can hold.
func decodePlainly[T any](text []byte) (value T, ok bool) {
	ok = bytes.Count(text, []byte(",")) <= 2*api.MaxIDs && json.Unmarshal(text, &value) == nil
	return value, ok
}

// list is a JSON array that is refused as soon as it passes a limit. A megabyte of
// tiny elements would otherwise decode into a hundred.
type list[T any] struct {
	field string
	limit int
	items []T // nil if the field is absent
}

func (l *list[T]) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.Token(); err != nil || start != nil && start != json.Delim('[') {
		return api.Errorf(api.CodeInvalid, "%s must be a list", l.field)
	}
	for l.items = []T{}; decoder.More(); {
		if len(l.items) == l.limit {
			return api.Errorf(api.CodeTooLarge, "%s holds more than %d items; split the request", l.field, l.limit)
		}
		var item T
		if err := decoder.Decode(&item); err != nil {
			return api.Errorf(api.CodeInvalid, "%s[%d]: %.200s", l.field, len(l.items), describeJSONError(err))
		}
		l.items = append(l.items, item)
	}
	return nil
}
