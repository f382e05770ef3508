//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

type options struct {
	only, with     []string
	runs           int
	scale          float64
	huge           int64
	timeout        time.Duration
	bin, dir, json string
	list           bool
}

func defaultOptions() options {
	return options{with: []string{craftName, "unison", "rsync"}, runs: 3, scale: 1, huge: 20e9, timeout: time.Hour}
}

func main() {
	actAsNeighbour()
	o := parseFlags()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Neither a closed pipe nor the death of "go run" may skip the cleaning up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(syscall.SIGTERM), 0, 0, 0)
	if err == nil {
		_, err = benchmark(ctx, o, os.Stdout, os.Stderr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	o := defaultOptions()
	flag.BoolVar(&o.list, "list", false, "describe the scenarios, and run none")
	flag.Func("only", "run only these `scenarios`, or the groups compare, growth, live and load, with commas between", func(text string) error {
		o.only = strings.Split(text, ",")
		return nil
	})
	flag.Func("with", "compare these `programs` (default "+strings.Join(o.with, ",")+")", func(text string) error {
		o.with = strings.Split(text, ",")
		return checkNames(o.with, defaultOptions().with)
	})
	flag.IntVar(&o.runs, "runs", o.runs, "report the median of this many runs")
	flag.Float64Var(&o.scale, "scale", o.scale, "multiply every number of files, every large file's size and the length of a load by this")
	flag.Func("huge", "the `size` of the huge file, before -scale (default 20GB)", func(text string) error {
		size, err := humanize.ParseBytes(text)
		if o.huge = int64(size); err != nil || o.huge <= 0 {
			return errors.New("write a size such as 20GB or 512MiB")
		}
		return nil
	})
	flag.DurationVar(&o.timeout, "timeout", o.timeout, "fail a run that takes longer than this")
	flag.StringVar(&o.bin, "bin", "", "take the server and the agent from this `folder` instead of building them")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "work in this `folder`, on the disk to be measured")
	flag.StringVar(&o.json, "json", "", "also write the figures of every run to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "bench: unexpected argument %q; choose scenarios with -only\n", flag.Arg(0))
		os.Exit(2)
	}
	if valid := o.runs > 0 && o.scale > 0 && o.timeout > 0; !valid {
		fmt.Fprintln(os.Stderr, "bench: -runs, -scale and -timeout must be above 0")
		os.Exit(2)
	}
	return o
}

func checkNames(given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// count scales a number of files.
func (o options) count(full int) int { return max(1, int(float64(full)*o.scale)) }

// size scales a large file.
func (o options) size(full int64) int64 { return max(mib, int64(float64(full)*o.scale)) }

// span scales a length of time.
func (o options) span(full time.Duration) time.Duration {
	return time.Duration(float64(full) * o.scale)
}
