//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A result is what a scenario found.
type result struct {
	Name     string    `json:"name"`
	About    string    `json:"about"`
	Columns  []*column `json:"variants"`
	Verdicts []verdict `json:"verdicts,omitempty"`
}

// A column holds one variant's figures.
type column struct {
	Name    string    `json:"name"`
	Figures []*figure `json:"figures,omitempty"`
	Skipped string    `json:"skipped,omitempty"`
	Failed  string    `json:"failed,omitempty"`
}

type figure struct {
	Name   string    `json:"name"`
	Unit   unit      `json:"unit"`
	Median float64   `json:"median"`
	Runs   []float64 `json:"runs"`
}

type unit string

const (
	inSeconds unit = "seconds"
	inBytes   unit = "bytes"
	asCount   unit = "count"
	asRatio   unit = "ratio"
)

func (c *column) recordTime(name string, d time.Duration) { c.record(name, inSeconds, d.Seconds()) }
func (c *column) recordSize(name string, size int64)      { c.record(name, inBytes, float64(size)) }
func (c *column) recordCount(name string, count int)      { c.record(name, asCount, float64(count)) }

func (c *column) record(name string, u unit, value float64) {
	f := c.figure(name)
	if f == nil {
		f = &figure{Name: name, Unit: u}
		c.Figures = append(c.Figures, f)
	}
	f.Runs = append(f.Runs, value)
	f.Median = median(f.Runs)
}

func (c *column) figure(name string) *figure {
	if i := slices.IndexFunc(c.Figures, func(f *figure) bool { return f.Name == name }); i >= 0 {
		return c.Figures[i]
	}
	return nil
}

// A cell names one figure of one variant.
type cell struct{ variant, figure string }

// at returns nil for a variant that did not run, or failed.
func (r *result) at(where cell) *figure {
	for _, c := range r.Columns {
		if c.Name == where.variant {
			return c.figure(where.figure)
		}
	}
	return nil
}

func (r *result) failure() (err error) {
	for _, c := range r.Columns {
		if c.Failed != "" {
			err = errors.Join(err, fmt.Errorf("%s failed with %s", r.Name, c.Name))
		}
	}
	return err
}
