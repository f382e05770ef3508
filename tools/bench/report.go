//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 3, ' ', 0) }

func printList(out io.Writer, scenarios []scenario) error {
	table := newTable(out)
	for _, s := range scenarios {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.name, s.group, s.about)
	}
	return table.Flush()
}

func (r *result) print(out io.Writer) error {
	table := newTable(out)
	fmt.Fprintf(table, "\n%s: %s\n", r.Name, r.About)
	for _, c := range r.Columns {
		fmt.Fprintf(table, "\t%s", c.Name)
	}
	fmt.Fprintln(table)
	for _, name := range r.rows() {
		fmt.Fprintf(table, "  %s", name)
		for _, c := range r.Columns {
			text := "-"
			if f := c.figure(name); f != nil {
				text = f.Unit.format(f.Median)
			}
			fmt.Fprintf(table, "\t%s", text)
		}
		fmt.Fprintln(table)
	}
	for _, v := range r.Verdicts {
		fmt.Fprintf(table, "  => %s: %s", v.What, v.Unit.format(v.Value))
		if v.Remark != "" {
			fmt.Fprintf(table, " (%s)", v.Remark)
		}
		fmt.Fprintln(table)
	}
	for _, c := range r.Columns {
		if c.Skipped != "" {
			fmt.Fprintf(table, "  %s is skipped: %s\n", c.Name, c.Skipped)
		}
		if c.Failed != "" {
			fmt.Fprintf(table, "  %s FAILED: %s\n", c.Name, c.Failed)
		}
	}
	return table.Flush()
}

func (r *result) rows() (names []string) {
	for _, c := range r.Columns {
		for _, f := range c.Figures {
			if !slices.Contains(names, f.Name) {
				names = append(names, f.Name)
			}
		}
	}
	return names
}

func (u unit) format(value float64) string {
	switch {
	case u == inBytes:
		return humanize.IBytesN(uint64(value), 3)
	case u == asCount:
		return humanize.Comma(int64(value))
	case u == asRatio:
		return fmt.Sprintf("%.2f", value)
	case value < 1:
		return fmt.Sprintf("%.1f ms", value*1000)
	default:
		return fmt.Sprintf("%.2f s", value)
	}
}

// writeJSON saves the results so far, if -json asks for them.
func writeJSON(o options, results []result) error {
	if o.json == "" {
		return nil
	}
	text, err := json.MarshalIndent(struct {
		Scale     float64  `json:"scale"`
		Scenarios []result `json:"scenarios"`
	}{o.scale, results}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(o.json, append(text, '\n'), 0o666)
}
