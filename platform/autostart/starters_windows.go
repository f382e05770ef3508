package autostart

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf16"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func starters() ([]starter, error) {
	return []starter{runKeyBelow(`Software\Microsoft\Windows\CurrentVersion`)}, nil
}

// runKey names two keys of the current user. The second holds Task Manager's switches.
type runKey struct{ commands, switches string }

func runKeyBelow(parent string) runKey {
	return runKey{parent + `\Run`, parent + `\Explorer\StartupApproved\Run`}
}

// longestCommand is the most characters that Windows runs from the key.
const longestCommand = 260

func (runKey) usable(context.Context) bool { return true }

func (r runKey) add(_ context.Context, e Entry) error {
	line := windows.ComposeCommandLine(e.Command)
	if len(utf16.Encode([]rune(line))) > longestCommand {
		return fmt.Errorf("%s is over the %d characters that Windows starts at login; use shorter paths", line, longestCommand)
	}
	if expanded, err := registry.ExpandString(line); err == nil && expanded != line {
		return fmt.Errorf("%s has a variable's name between %% signs, which Windows may replace; rename that folder", line)
	}
	key, _, err := registry.CreateKey(registry.CURRENT_USER, r.commands, registry.SET_VALUE)
	if err != nil {
		return fmt.Errorf("open the Run key: %w", err)
	}
	defer key.Close()
	return errors.Join(key.SetStringValue(e.Name, line), deleteValue(r.switches, e.Name))
}

func (r runKey) remove(_ context.Context, e Entry) error {
	return errors.Join(deleteValue(r.commands, e.Name), deleteValue(r.switches, e.Name))
}

func (r runKey) status(e Entry) (status Status, _ error) {
	err := withKey(r.commands, registry.QUERY_VALUE, func(key registry.Key) error {
		line, _, err := key.GetStringValue(e.Name)
		if err == nil {
			status = Status{On: true, By: "the Run key", Where: `HKCU\` + r.commands + `\` + e.Name, Differs: line != windows.ComposeCommandLine(e.Command)}
		}
		return err
	})
	err = errors.Join(err, withKey(r.switches, registry.QUERY_VALUE, func(key registry.Key) error {
		flags, _, err := key.GetBinaryValue(e.Name)
		if len(flags) > 0 && flags[0]&1 != 0 { // turned off
			status = Status{}
		}
		return err
	}))
	return status, err
}

func deleteValue(path, name string) error {
	return withKey(path, registry.SET_VALUE, func(key registry.Key) error { return key.DeleteValue(name) })
}

// withKey takes an absent key or value for a success.
func withKey(path string, access uint32, use func(registry.Key) error) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, access)
	if err == nil {
		defer key.Close()
		err = use(key)
	}
	if err == nil || errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return fmt.Errorf(`HKCU\%s: %w`, path, err)
}
