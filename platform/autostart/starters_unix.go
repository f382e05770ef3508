//go:build !windows

package autostart

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

// starters lists the best first. The last is always usable.
func starters() ([]starter, error) {
	if runtime.GOOS == "darwin" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		return []starter{launchd{filepath.Join(home, "Library", "LaunchAgents")}}, nil
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return nil, err
	}
	return []starter{systemd{filepath.Join(config, "systemd", "user")}, xdg{filepath.Join(config, "autostart")}}, nil
}

// file is an entry as a starter keeps it.
type file struct{ by, path, text string }

func (f file) write() error {
	if err := private.MkdirAll(filepath.Dir(f.path)); err != nil {
		return err
	}
	return private.WriteFile(f.path, []byte(f.text))
}

// status also returns what the file holds.
func (f file) status() (Status, string, error) {
	saved, err := os.ReadFile(f.path)
	if err != nil {
		return Status{}, "", unlessAbsent(err)
	}
	return Status{On: true, By: f.by, Where: f.path, Differs: string(saved) != f.text}, string(saved), nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// commandLine puts each word in double quotes. Starters refuse or misread some
// characters in a program's path that they take in an argument, so such a path is made one.
func commandLine(command []string, escapes *strings.Replacer) string {
	if strings.ContainsAny(command[0], `"'\$%=*?[`) {
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = `"` + escapes.Replace(word) + `"`
	}
	return strings.Join(words, " ")
}
