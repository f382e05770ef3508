package plugintest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/platform/console"
)

// A failed case shows at most this many lines of its complaints, and of the plugin's log.
const (
	complaintLines = 30
	logLines       = 10
)

// run counts and prints the cases of a test.
type run struct {
	Test
	ctx           context.Context
	cases, failed int
	aborted       error
}

func newRun(ctx context.Context, test Test) *run { return &run{Test: test, ctx: ctx} }

func (r *run) finish() error {
	switch err := cmp.Or(context.Cause(r.ctx), r.aborted); {
	case err != nil:
		return err
	case r.cases == 0:
		return fmt.Errorf("no case's name matches %q", r.Only)
	case r.failed > 0:
		fmt.Fprintln(r.Out)
		return fmt.Errorf("%d of %s failed; --run PATTERN repeats some", r.failed, english.Plural(r.cases, "case", ""))
	}
	fmt.Fprintf(r.Out, "\nPassed %s.\n", english.Plural(r.cases, "case", ""))
	return nil
}

// testCase is what a suite takes for a *testing.T: first its root, and then each case.
type testCase struct {
	run *run
	ctx context.Context

	namePrefix string // of the root's cases
	skip       string // why the root's cases cannot run

	complaints []string
	cleanUps   []func(context.Context) error
	logging    sync.Mutex
	log        bytes.Buffer
}

func (r *run) root() *testCase { return &testCase{run: r, ctx: r.ctx} }

func (c *testCase) named(prefix string) *testCase {
	c.namePrefix = prefix
	return c
}

func (c *testCase) onUnix() *testCase {
	if runtime.GOOS == "windows" {
		c.skip = "not on Windows"
	}
	return c
}

func (c *testCase) Context() context.Context { return c.ctx }
func (c *testCase) Helper()                  {}

func (c *testCase) Errorf(format string, args ...any) {
	c.complaints = append(c.complaints, strings.Split(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n")...)
}

func (c *testCase) Fatalf(format string, args ...any) {
	c.Errorf(format, args...)
	runtime.Goexit()
}

// abort ends the whole test.
func (c *testCase) abort(err error) {
	c.run.aborted = err
	runtime.Goexit()
}

// cleanUp adds a step to those that end the case, which run last first.
func (c *testCase) cleanUp(step func(context.Context) error) { c.cleanUps = append(c.cleanUps, step) }

func (c *testCase) Run(name string, check func(*testCase)) bool {
	r, name := c.run, c.namePrefix+name
	if r.ctx.Err() != nil || r.aborted != nil || !r.Only.MatchString(name) {
		return true
	}
	if c.skip != "" {
		fmt.Fprintf(r.Out, "skip  %s (%s)\n", name, c.skip)
		return true
	}
	r.cases++
	started, done := time.Now(), r.execute(check)
	if r.aborted != nil || r.ctx.Err() != nil {
		return false
	}
	took := time.Since(started).Seconds()
	if len(done.complaints) == 0 {
		fmt.Fprintf(r.Out, "ok    %s (%.1f s)\n", name, took)
		return true
	}
	r.failed++
	fmt.Fprintf(r.Out, "FAIL  %s (%.1f s)\n", name, took)
	for _, line := range done.explanation() {
		fmt.Fprintf(r.Out, "        %s\n", console.Text(strings.ReplaceAll(line, "\t", "    ")))
	}
	return false
}

// execute returns a case that has ended. Every call to a plugin ends with its context, so none can hang.
func (r *run) execute(check func(*testCase)) *testCase {
	ctx, cancel := context.WithTimeout(r.ctx, r.Timeout)
	defer cancel()
	c := &testCase{run: r, ctx: ctx}
	var running sync.WaitGroup
	running.Go(func() { check(c) })
	running.Wait()
	// Not ctx.Err: the plugin has the deadline too, and may act on it first.
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		c.complaints = []string{fmt.Sprintf("it took over %v; if the store is only slow, raise --timeout", r.Timeout)}
	}

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), r.Timeout)
	defer cancel()
	for _, step := range slices.Backward(c.cleanUps) {
		if err := step(ctx); err != nil {
			c.Errorf("while cleaning up: %v", err)
		}
	}
	return c
}

func (c *testCase) explanation() []string {
	lines := c.complaints
	if more := len(lines) - complaintLines; more > 0 {
		lines = append(lines[:complaintLines], fmt.Sprintf("... and %d more lines", more))
	}
	if logged := strings.TrimSpace(c.log.String()); logged != "" {
		log := strings.Split(logged, "\n")
		lines = slices.Concat(lines, []string{"the end of the plugin's log:"}, log[max(0, len(log)-logLines):])
	}
	return lines
}
