package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

// Home is the absolute path of the agent's data folder. Only its owner can read it.
type Home string

// What a home holds, besides the files of the personal space.
const (
	accountFile  = "account.json"
	settingsFile = "settings.toml"
	liveFolder   = "live" // with a folder for each live space
	pauseFile    = "pause.json"
	controlFile  = "control.json"
	lockFile     = "lock"
)

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// commandPatience is how long a command that holds the lock without syncing is waited for.
const commandPatience = 20 * time.Second

func (h Home) awaitLock(ctx context.Context) (*flock.Flock, error) {
	if err := private.MkdirAll(string(h)); err != nil {
		return nil, fmt.Errorf("make the data folder: %w; choose another --data-dir", err)
	}
	for deadline := time.Now().Add(commandPatience); ; {
		lock, err := takeLock(ctx, h.path(lockFile), "with the data folder "+string(h))
		if err == nil {
			_ = h.remove(controlFile) // a killed agent's; it is replaced if it stays
			removeLeftovers(string(h), accountFile, stateFile, statusFile, shownFile, pauseFile, controlFile)
		}
		if codeOf(err) != CodeBusy || h.has(controlFile) || time.Now().After(deadline) {
			return lock, err
		}
	}
}

// Endpoint is where the control API is served, on 127.0.0.1.
type Endpoint struct {
	Port  int    `json:"port"`
	Token string `json:"token"`
	// Lasting tells `run` from a command that syncs once.
	Lasting bool `json:"lasting"`
}

type savedEndpoint struct {
	header
	Endpoint
}

func (h Home) announce(endpoint Endpoint) error {
	return writeDocument(h.path(controlFile), savedEndpoint{thisFormat, endpoint})
}

// Endpoint returns that of the agent which is at work from the home, if one is.
// A killed agent's port may be another program's by now, and is never returned.
func (h Home) Endpoint() (Endpoint, bool) {
	saved, err := readDocument[savedEndpoint](h.path(controlFile), "")
	return saved.Endpoint, err == nil && h.locked()
}

func (h Home) has(file string) bool {
	_, err := os.Stat(h.path(file))
	return err == nil
}

// locked reports whether an agent is working from the home.
func (h Home) locked() bool {
	probe := flock.New(h.path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// lockPatience outlasts a probe by [Home.locked].
const lockPatience = 500 * time.Millisecond

func takeLock(ctx context.Context, path, where string) (*flock.Flock, error) {
	patient, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(path, flock.SetPermissions(0o600))
	_, err := lock.TryLockContext(patient, 10*time.Millisecond)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &Problem{CodeBusy, "another craft-cloud-agent is running " + where, "It does the syncing; stop it first if you need this command"}
	case err != nil:
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return lock, nil
}

func (h Home) remove(names ...string) error { return removeFrom(string(h), names...) }

func removeFrom(dir string, names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
