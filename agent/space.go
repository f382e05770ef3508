package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/platform/private"
)

// Space is one that this machine syncs.
type Space struct {
	Name   string `json:"name"`
	Folder string `json:"folder"`
}

// Live tells a team's space from the account's own.
func (s Space) Live() bool { return s.Name != api.OwnSpace && s.Name != "" }

// space is a [Space] as it is saved.
type space struct {
	Space
	ID   core.SpaceID `json:"id"`
	Root core.NodeID  `json:"root"`
	home Home
}

// What is kept of each space.
const (
	stateFile   = "state.db"
	replicaFile = "replica.db"
	statusFile  = "status.json"
	shownFile   = "shown.json"
)

// dir holds those files. A live space's goes by its ID, since a name can pass to another space.
func (s space) dir() string {
	if !s.Live() {
		return string(s.home)
	}
	return filepath.Join(s.home.path(liveFolder), s.ID.String())
}

func (s space) path(name string) string { return filepath.Join(s.dir(), name) }

func (s space) folder() folder { return folder(s.Folder) }

func (s space) marker() marker { return marker{thisFormat, s.ID, s.Root} }

// setUpAgain is the step that marks the space's folder anew.
func (s space) setUpAgain() string {
	if !s.Live() {
		return loginAgain
	}
	return "run `craft-cloud-agent add " + console.ShellWord(s.Name) + " " + console.ShellWord(s.Folder) + "` again"
}

// database returns the path of one. It makes the file itself, since SQLite would let others read it.
func (s space) database(name string) (string, error) {
	_, err := os.Stat(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = private.MkdirAll(s.dir()); err == nil {
			err = private.WriteFile(s.path(name), nil)
		}
	}
	return s.path(name), err
}

// setUp marks the folder. It keeps what is known of it only if the space was synced there before.
func (s space) setUp(ctx context.Context, syncedBefore, adopt bool) error {
	err := s.checkFolder()
	if codeOf(err) == CodeNewerFormat {
		return err
	}
	ours := err == nil
	if !ours && !adopt {
		if err := s.folder().checkUnused(); err != nil {
			return err
		}
	}
	// What was known of another folder must go before this one is marked, or its files would look deleted.
	if !ours || !syncedBefore {
		if err := s.forgetFolder(); err != nil {
			return err
		}
	}
	if err := private.MkdirAll(s.dir()); err != nil {
		return err
	}
	if err := s.markFolder(ctx); err != nil {
		return err
	}
	return removeFrom(s.dir(), statusFile)
}

// forgetFolder removes all that was known of the folder. An outbox stays.
func (s space) forgetFolder() error {
	return removeFrom(s.dir(), stateFile+"-wal", stateFile, statusFile, shownFile)
}

// forget removes all that is kept of the space.
func (s space) forget() error {
	if s.Live() {
		return forgetLive(s.dir())
	}
	return s.forgetFolder()
}

// forgetLive leaves any versions that the server refused, since they are nowhere else.
func forgetLive(dir string) error {
	err := removeFrom(dir, stateFile+"-wal", stateFile, replicaFile+"-wal", replicaFile, statusFile, shownFile)
	_ = os.Remove(dir) // only if it is empty
	return err
}

// forgetSpaces needs no account, which may be damaged.
func (h Home) forgetSpaces() error {
	err := space{home: h}.forgetFolder()
	live, _ := os.ReadDir(h.path(liveFolder)) // there may be none
	for _, entry := range live {
		if entry.IsDir() {
			err = errors.Join(err, forgetLive(filepath.Join(h.path(liveFolder), entry.Name())))
		}
	}
	_ = os.Remove(h.path(liveFolder)) // only if it is empty
	return err
}
