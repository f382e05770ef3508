//go:build linux || darwin

package osfs

import (
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/craft-cloud/craft-cloud/core/names"
)

// draftsTrusted is how long a handle stands for the path that it was opened by.
const draftsTrusted = 20 * time.Millisecond

// draftsFolder keeps the agent's folder of drafts open. A small download goes
// there seven times, and walking to it would be half of all its system calls.
// No user has business there, so a handle that is a moment old will do.
type draftsFolder struct {
	mu     sync.Mutex
	dir    *os.File // nil unless it is open
	conn   syscall.RawConn
	opened time.Time
}

// with calls do with the folder, and reports whether it did.
func (d *draftsFolder) with(root syscall.RawConn, do func(dir int)) bool {
	conn := d.current(root)
	return conn != nil && conn.Control(func(dir uintptr) { do(int(dir)) }) == nil
}

func (d *draftsFolder) current(root syscall.RawConn) syscall.RawConn {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.dir != nil && time.Since(d.opened) < draftsTrusted {
		return d.conn
	}
	d.closeLocked()
	_ = control(root, func(root int) error { // the long way will meet the failure again
		dir, err := descend(root, names.Drafts)
		if err == nil {
			d.dir, d.opened = os.NewFile(uintptr(dir), names.Drafts), time.Now()
			d.conn, err = d.dir.SyscallConn()
		}
		return err
	})
	return d.conn
}

func (d *draftsFolder) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeLocked()
}

func (d *draftsFolder) closeLocked() {
	if d.dir != nil {
		d.dir.Close() // calls that are under way keep the descriptor until they end
	}
	d.dir, d.conn = nil, nil
}
