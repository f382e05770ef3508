package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/core/names"
)

const (
	greetingName = "hello.txt"
	greeting     = "Hello from the laptop.\n"
)

// workspace is the temporary folder that holds everything.
type workspace struct {
	root     string
	programs string // the binaries, with their data and logs
	machines [2]machine
}

// machine is a pretend computer with its synced folder.
type machine struct {
	name, folder string
}

func newWorkspace() (*workspace, error) {
	root, err := os.MkdirTemp("", "craft-cloud-try-")
	if err != nil {
		return nil, err
	}
	w := &workspace{root: root, programs: filepath.Join(root, ".programs")}
	err = os.Mkdir(w.programs, 0o700)
	for i, name := range []string{"laptop", "desktop"} {
		w.machines[i] = machine{name: name, folder: filepath.Join(root, name)}
		err = errors.Join(err, os.Mkdir(w.machines[i].folder, 0o777))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	return w, nil
}

// cleanUp removes the workspace, except for what holds the user's files.
func (w *workspace) cleanUp(out io.Writer) error {
	err := os.RemoveAll(w.programs)
	for _, m := range w.machines {
		if m.isUntouched() {
			err = errors.Join(err, os.RemoveAll(m.folder))
		}
	}
	if os.Remove(w.root) != nil && err == nil {
		fmt.Fprintf(out, "Your files are still in %s\nThat is a temporary folder, so move out what you want to keep.\n", w.root)
	}
	return err
}

// isUntouched reports whether the folder is known to hold nothing of the user's.
func (m machine) isUntouched() bool {
	entries, err := os.ReadDir(m.folder)
	for _, entry := range entries {
		ours := entry.Name() == names.Private || (entry.Name() == greetingName && m.hasGreeting())
		if !ours {
			return false
		}
	}
	return err == nil
}

func (m machine) hasGreeting() bool {
	text, err := os.ReadFile(filepath.Join(m.folder, greetingName))
	return err == nil && string(text) == greeting
}
