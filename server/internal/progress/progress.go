// Package progress tells an admin how far a long command has come.
package progress

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const reportEvery = 2 * time.Second

// Meter writes a line for each step, and more while a step takes long.
// It is safe for concurrent use.
type Meter struct {
	out io.Writer

	mu          sync.Mutex
	done, total int64
	unit        Unit
	reported    time.Time
}

// New returns a meter that writes to out.
func New(out io.Writer) *Meter { return &Meter{out: out} }

// Unit spells an amount of work.
type Unit func(int64) string

// Records is the unit of a database's rows.
func Records(n int64) string { return humanize.Comma(n) + " records" }

// Bytes is the unit of content.
func Bytes(n int64) string { return humanize.IBytes(uint64(n)) }

// Begin starts a step. A total of 0 is unknown.
func (m *Meter) Begin(step string, total int64, unit Unit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total, m.unit, m.reported = 0, total, unit, time.Now()
	if total > 0 {
		step += ": " + unit(total)
	}
	fmt.Fprintln(m.out, step)
}

// Advance adds to what the present step has done.
func (m *Meter) Advance(by int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done += by; time.Since(m.reported) < reportEvery {
		return
	}
	m.reported = time.Now()
	if m.total > 0 {
		fmt.Fprintf(m.out, "  %s (%d%%)\n", m.unit(m.done), 100*m.done/m.total)
	} else {
		fmt.Fprintf(m.out, "  %s\n", m.unit(m.done))
	}
}
