package core

import "errors"

// The failures that callers of a store act on. Implementations wrap them.
var (
	// ErrNotFound means that the thing named does not exist.
	ErrNotFound = errors.New("not found")
	// ErrExists means that a name or ID is already in use.
	ErrExists = errors.New("already exists")
	// ErrStale means that a condition no longer held, so nothing changed.
	ErrStale = errors.New("changed meanwhile")
	// ErrNoSpace means that the disk or store is full.
	ErrNoSpace = errors.New("no space left")
	// ErrUnavailable means that the store cannot be reached for now, and that trying
	// again may work. A write that fails so may or may not have happened.
	ErrUnavailable = errors.New("unavailable for now")
	// ErrNewerFormat means that the data was written by a later release.
	ErrNewerFormat = errors.New("written by a newer release of Craft Cloud; upgrade this program")
)
