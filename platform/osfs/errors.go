//go:build linux || darwin || windows

package osfs

import (
	"errors"
	"io"
	"io/fs"

	"github.com/craft-cloud/craft-cloud/core"
)

var errUnreachable = errors.New("cannot be opened")

// failure says what went wrong at path, in the terms of [core.Fs].
// It passes on nil and io.EOF as they are.
func failure(op string, path core.Path, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	if path == "" {
		path = "."
	}
	return &fs.PathError{Op: op, Path: string(path), Err: fromSystem(err)}
}
