//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A scenario is one table of the report, with a column for each variant.
type scenario struct {
	name, group, about string
	roundTrip          time.Duration
	variants           []variant
	ratios             []string // figures that are set against the best peer's
	targets            []target
	refuse             func() error // says at once why the scenario cannot finish; may be nil
}

// A variant is a workload, and the programs that sync it.
type variant struct {
	name  string
	start starter
	work  workload
	skip  string // why it cannot run here
}

// A workload changes folder A and records figures.
type workload func(context.Context, *trial) error

// benchmark runs the chosen scenarios. It goes on after a failed run, and leaves nothing behind.
func benchmark(ctx context.Context, o options, out, progress io.Writer) (results []result, err error) {
	scenarios, err := choose(o)
	if err != nil {
		return nil, err
	}
	if o.list {
		return nil, printList(out, scenarios)
	}
	for _, s := range scenarios {
		if s.refuse != nil {
			if err := s.refuse(); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	if err := writeJSON(o, nil); err != nil {
		return nil, err
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return nil, err
	}
	if o.dir, err = os.MkdirTemp(o.dir, "craft-cloud-bench-"); err != nil {
		return nil, fmt.Errorf("choose another -dir: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.dir)) }()
	if o.bin, err = findOrBuild(ctx, o, progress); err != nil {
		return nil, err
	}

	fmt.Fprintf(out, "Median of %d, at scale %g.\n", o.runs, o.scale)
	var failures error
	for _, s := range scenarios {
		r := s.run(ctx, o, progress)
		if ctx.Err() != nil {
			return results, context.Cause(ctx)
		}
		results = append(results, r)
		failures = errors.Join(failures, r.failure(), r.print(out), writeJSON(o, results))
	}
	return results, failures
}

func choose(o options) ([]scenario, error) {
	all := slices.Concat(comparisons(o), growth(o), liveSpaces(o), loads(o))
	known := []string{compareGroup, growthGroup, liveGroup, loadGroup}
	for _, s := range all {
		known = append(known, s.name)
	}
	return slices.DeleteFunc(all, func(s scenario) bool {
		return o.only != nil && !slices.Contains(o.only, s.name) && !slices.Contains(o.only, s.group)
	}), checkNames(o.only, known)
}

// run lets the variants take turns, so that a slow spell of the machine is shared.
func (s scenario) run(ctx context.Context, o options, progress io.Writer) result {
	r := result{Name: s.name, About: s.about}
	for _, v := range s.variants {
		r.Columns = append(r.Columns, &column{Name: v.name, Skipped: v.skip})
	}
	for run := range o.runs {
		for i, v := range s.variants {
			c := r.Columns[i]
			if c.Skipped != "" || c.Failed != "" || ctx.Err() != nil {
				continue
			}
			fmt.Fprintf(progress, "%s, %s: run %d of %d\n", s.name, v.name, run+1, o.runs)
			if err := runTrial(ctx, o, s.roundTrip, v, c); err != nil {
				c.Failed, c.Figures = err.Error(), nil
			}
		}
	}
	r.judge(s.ratios, s.targets)
	return r
}
