//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A target limits a figure, or with over its ratio to another.
type target struct {
	of, over cell
	atMost   float64
}

// noLimit is for a ratio that is only reported.
const noLimit = math.MaxFloat64

type verdict struct {
	What   string  `json:"what"`
	Value  float64 `json:"value"`
	Unit   unit    `json:"unit"`
	Remark string  `json:"remark,omitempty"`
}

func (r *result) judge(ratios []string, targets []target) {
	for _, name := range ratios {
		r.compareWithPeers(name)
	}
	for _, t := range targets {
		if v, measured := r.verdict(t); measured {
			r.Verdicts = append(r.Verdicts, v)
		}
	}
}

// compareWithPeers adds each peer's ratio, the best peer first. Above 1, Craft Cloud is ahead.
func (r *result) compareWithPeers(name string) {
	var peers []verdict
	for _, c := range r.Columns {
		v, measured := r.verdict(target{of: cell{c.Name, name}, over: cell{craftName, name}, atMost: noLimit})
		if measured && c.Name != craftName {
			peers = append(peers, v)
		}
	}
	slices.SortFunc(peers, func(a, b verdict) int { return cmp.Compare(a.Value, b.Value) })
	if len(peers) > 0 {
		peers[0].Remark = "the best peer; above 1, craft is ahead"
	}
	r.Verdicts = append(r.Verdicts, peers...)
}

func (r *result) verdict(t target) (v verdict, measured bool) {
	of := r.at(t.of)
	if of == nil {
		return v, false
	}
	v = verdict{What: of.Name, Value: of.Median, Unit: of.Unit}
	if len(r.Columns) > 1 {
		v.What += ", " + t.of.variant
	}
	if t.over != (cell{}) {
		over := r.at(t.over)
		if over == nil || over.Median == 0 {
			return v, false
		}
		v = verdict{What: of.Name + " / " + over.Name, Value: of.Median / over.Median, Unit: asRatio}
		if of.Name == over.Name {
			v.What = fmt.Sprintf("%s, %s / %s", of.Name, t.of.variant, t.over.variant)
		}
	}
	switch {
	case t.atMost == noLimit:
	case v.Value <= t.atMost:
		v.Remark = "meets the target of at most " + v.Unit.format(t.atMost)
	default:
		v.Remark = "MISSES the target of at most " + v.Unit.format(t.atMost)
	}
	return v, true
}
