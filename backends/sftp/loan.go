package sftp

import (
	"bytes"
	"errors"
	"sync"
)

var errRevoked = errors.New("the call was cancelled")

// loan is a caller's buffer in the hands of a transfer. An SFTP request cannot be
// called back, so a cancelled call revokes the loan and returns at once; the
// transfer then fails at its next use of the buffer, and tidies up by itself.
type loan struct {
	size int

	mu      sync.Mutex
	data    []byte
	revoked bool
}

func lend(data []byte) *loan { return &loan{size: len(data), data: data} }

func (l *loan) revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.data, l.revoked = nil, true
}

// check fails once the caller has gone.
func (l *loan) check() error { return l.fill(nil, 0) }

func (l *loan) ReadAt(p []byte, offset int64) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revoked {
		return 0, errRevoked
	}
	return bytes.NewReader(l.data).ReadAt(p, offset)
}

func (l *loan) fill(p []byte, offset int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revoked {
		return errRevoked
	}
	copy(l.data[offset:], p)
	return nil
}
