// Package autostart has the system start a program when the user logs in: by a
// systemd user unit or an XDG entry, by launchd, or by the Windows Run key.
//
// It changes only what happens at the next login, and starts and stops nothing.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Entry is a program to start.
type Entry struct {
	Name    string   // tells it from others; letters, digits and dashes
	Title   string   // shown to people; plain words
	Command []string // the program's absolute path, and its arguments
	// FinalExit is an exit code that starting again will not mend.
	FinalExit int
}

// Status is how an entry stands.
type Status struct {
	On    bool
	By    string // the kind of entry
	Where string // its file or registry value
	// Differs means that the entry is not the one that Enable would write now.
	Differs bool
}

// starter is one of a system's ways to start programs.
type starter interface {
	usable(context.Context) bool
	add(context.Context, Entry) error
	remove(context.Context, Entry) error // an absent entry is a success
	status(Entry) (Status, error)
}

// Enable writes the entry for the best starter that is usable, and removes it from the others.
func (e Entry) Enable(ctx context.Context) (Status, error) {
	for _, word := range e.Command {
		if !utf8.ValidString(word) || strings.ContainsFunc(word, unicode.IsControl) {
			return Status{}, fmt.Errorf("%q has a control character or is not UTF-8, so it cannot be started at login; rename it", word)
		}
	}
	all, err := starters()
	if err != nil {
		return Status{}, err
	}
	added := false
	for _, s := range all {
		if !added && s.usable(ctx) {
			added, err = true, s.add(ctx, e)
		} else {
			err = s.remove(ctx, e)
		}
		if err != nil {
			return Status{}, err
		}
	}
	return e.Status()
}

// Disable removes the entry wherever it is.
func (e Entry) Disable(ctx context.Context) error {
	all, err := starters()
	for _, s := range all {
		err = errors.Join(err, s.remove(ctx, e))
	}
	return err
}

// Status counts an entry that was turned off in the system's own settings as off, where that shows.
func (e Entry) Status() (Status, error) {
	all, err := starters()
	for _, s := range all {
		if status, err := s.status(e); status.On || err != nil {
			return status, err
		}
	}
	return Status{}, err
}
