package migrate

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const reportEvery = 2 * time.Second

// progress writes a line for each step, and more while a step takes long.
type progress struct {
	out io.Writer

	mu          sync.Mutex
	done, total int64 // a total of 0 is unknown
	amount      func(int64) string
	reported    time.Time
}

func records(n int64) string { return humanize.Comma(n) + " records" }
func volume(n int64) string  { return humanize.IBytes(uint64(n)) }

func (p *progress) begin(step string, total int64, amount func(int64) string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total, p.amount, p.reported = 0, total, amount, time.Now()
	if total > 0 {
		step += ": " + amount(total)
	}
	fmt.Fprintln(p.out, step)
}

func (p *progress) advance(by int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done += by; time.Since(p.reported) < reportEvery {
		return
	}
	p.reported = time.Now()
	if p.total > 0 {
		fmt.Fprintf(p.out, "  %s (%d%%)\n", p.amount(p.done), 100*p.done/p.total)
	} else {
		fmt.Fprintf(p.out, "  %s\n", p.amount(p.done))
	}
}
