//go:build linux

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"sync"
	"testing"
)

func TestCollecting(t *testing.T) {
	runScripts(t, "testdata/collect", map[string]command{"churn": plain((*rig).churn)})
}

// churn DRAFT... sends the drafts from the laptop to the desktop, while both servers'
// configs run `gc` and one runs `backup`, over and over. No run of either may fail.
func (r *rig) churn(drafts []string) {
	ctx, stop := context.WithCancel(context.Background())
	chores := [][][]string{
		{{server, "gc"}},
		{{twin, "gc"}},
		// Checking leaves the collectors time to delete.
		{{twin, "backup", "saved"}, {twin, "verify", "--backup", "saved"}},
	}
	failures, rounds := make([]error, len(chores)), make([]int, len(chores))
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	for i, lines := range chores {
		loops.Go(func() {
			for ; ctx.Err() == nil && failures[i] == nil; rounds[i]++ {
				for _, line := range lines {
					failures[i] = errors.Join(failures[i], succeeds(r.command(line[0], line[1:]...)))
				}
			}
		})
	}
	for _, draft := range drafts {
		r.generate([]string{"laptop/art", draft})
		r.syncPatiently("laptop")
		r.syncPatiently("desktop")
		r.Check(r.intact([]string{"desktop/art", draft}))
	}
	stop()
	loops.Wait()
	r.Logf("rounds of each chore: %v", rounds)
	r.Check(errors.Join(failures...))
}

func succeeds(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd.Args, err, bytes.TrimSpace(output))
	}
	return nil
}

// syncPatiently tries again when told to: with no grace, an upload may be collected before its commit.
func (r *rig) syncPatiently(machine string) {
	const tries = 20
	for try := 1; ; try++ {
		r.spawn(machine, "sync")
		code := r.wait(machine)
		if code == 0 {
			return
		}
		outcome := machine + "'s sync ended with " + strconv.Itoa(code) + ":\n" + r.ReadFile(machine+".log")
		if code > 1 || try == tries {
			r.Fatalf("%s", outcome)
		}
		r.Logf("%s", outcome)
	}
}
