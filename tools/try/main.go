// Try shows Craft Cloud at work on one machine. It builds the real server and
// agent, keeps two temporary folders in sync, and reports what crosses:
//
//	go run ./tools/try          # until Ctrl-C
//	go run ./tools/try --once   # until the first file has crossed
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var errInterrupted = errors.New("stopped before the first file had crossed")

func main() {
	once := flag.Bool("once", false, "exit after the first file has crossed")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "try: unexpected argument %q; the only option is --once\n", flag.Arg(0))
		os.Exit(2)
	}
	if err := run(*once); err != nil {
		fmt.Fprintln(os.Stderr, "try:", err)
		os.Exit(1)
	}
}

func run(once bool) error {
	wanted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	go onceOrphaned(stop)

	space, err := newWorkspace()
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(wanted)
	defer fail(nil)
	d := &demo{space: space, programs: &programs{dir: space.programs, onDeath: fail}}

	err = d.show(ctx, once)
	if death := context.Cause(ctx); death != nil {
		err = death
	}
	d.programs.stop()
	// Ctrl-C reaches the programs too, so after it their ending is no failure.
	switch {
	case wanted.Err() != nil && d.crossed:
		fmt.Println("\nStopped.")
		err = nil
	case wanted.Err() != nil:
		err = errInterrupted
	case err != nil:
		d.programs.showLogs(os.Stderr)
	}
	return errors.Join(err, space.cleanUp(os.Stdout))
}

// onceOrphaned calls stop when the parent process has gone: "go run" does not
// take its program with it when it is killed.
func onceOrphaned(stop func()) {
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(200 * time.Millisecond)
	}
	stop()
}
