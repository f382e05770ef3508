// Package audit keeps the trail of sign-ins and of changes to who may do what: a file
// that only grows, with one JSON object on each line.
//
// The server and the admin commands append to it at the same time. It is opened for each
// event, so it can be moved away at any moment.
package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/craft-cloud/craft-cloud/platform/console"
)

const (
	fileName = "audit.log"
	format   = 1

	// Anyone can fail to sign in, so failures must not be able to fill the disk.
	failuresAtOnce = 100
	failureEvery   = 10 * time.Second
)

// Event must hold no secret, nor text that may be one, such as a mistyped name.
type Event struct {
	Action string `json:"action"`
	Failed bool   `json:"failed,omitempty"`

	// Who did it: an account over HTTP, or a user of the server's system.
	User     string `json:"user,omitempty"`
	Device   string `json:"device,omitempty"`
	Address  string `json:"address,omitempty"`
	Operator string `json:"operator,omitempty"`

	// Args say what it was done to, as the words of a command would.
	Args []string `json:"args,omitempty"`
}

type line struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	Event
	Omitted int64 `json:"omitted_failures,omitempty"` // since the line before
}

// Trail is safe for concurrent use.
type Trail struct {
	path     string
	failures *rate.Limiter
	omitted  atomic.Int64
}

// In returns the trail of a data folder.
func In(dataDir string) *Trail {
	return &Trail{path: filepath.Join(dataDir, fileName), failures: rate.NewLimiter(rate.Every(failureEvery), failuresAtOnce)}
}

// Record returns once the event is flushed.
func (t *Trail) Record(e Event) error {
	if e.Failed && !t.failures.Allow() {
		t.omitted.Add(1)
		return nil
	}
	entry := line{Format: format, Time: time.Now().UTC().Truncate(time.Millisecond), Event: e, Omitted: t.omitted.Swap(0)}
	entry.Args = nil
	for _, arg := range e.Args {
		entry.Args = append(entry.Args, console.Text(arg))
	}
	if err := t.add(entry); err != nil {
		return fmt.Errorf("%q is missing from the audit trail: %w", e.Action, err)
	}
	return nil
}

// add writes a line in one call, which keeps those of several processes apart.
func (t *Trail) add(entry line) error {
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(entry), file.Sync(), file.Close())
}
