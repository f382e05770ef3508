//go:build linux

package main

import (
	"slices"
	"time"
)

const loadGroup = "load"

// loads is the scenarios for a server that many use, or that one misuses.
func loads(o options) []scenario {
	alone := func(work workload) []variant { return []variant{{name: craftName, start: startCraft(), work: work}} }
	of := func(figure string) cell { return cell{craftName, figure} }
	undisturbed := []target{
		{of: of(loaded + "p50"), over: of(quiet + "p50"), atMost: 3},
		{of: of(loaded + "p99"), over: of(quiet + "p99"), atMost: 3},
	}
	const niceNote = "; its programs run at nice 19, as a real neighbour's would use none of these processors"
	fixed := protocolLimits()
	if o.scale >= 1 {
		fixed = append(fixed, distantLimits()...)
	}
	var limits []variant
	var quickly []target
	for _, v := range []struct {
		name, config string
		excesses     []excess
	}{
		{"default", "", slices.Concat(fixed, defaultCounts.excesses())},
		{"low counts", lowCounts.config(), lowCounts.excesses()},
		{"short times", shortTimes, deadlines()},
	} {
		limits = append(limits, variant{name: v.name, start: startCraft(withConfig(forwarded + v.config)), work: exceeding(v.excesses)})
		quickly = append(quickly, target{of: cell{v.name, slowest}, atMost: 1})
	}
	return inGroup(loadGroup, []scenario{
		{
			name: "load-studio", about: "50 accounts with 200 agents, 20 of them in two live spaces, work for ten minutes", variants: alone(studioDay),
			targets: []target{
				{of: of("peak memory, server"), atMost: gib},
				{of: of(lastThird + "memory, server"), over: of(middleThird + "memory, server"), atMost: 1.1},
				{of: of(lastThird + "descriptors, server"), over: of(middleThird + "descriptors, server"), atMost: 1.1},
			},
		},
		{
			name: "load-greedy", about: "saves, in turn alone and beside an account that pushes all it can through an agent and 300 connections" + niceNote,
			variants: alone(besideNeighbour(greedy)), targets: undisturbed,
		},
		{
			name: "load-slow", about: "saves, in turn alone and beside an account that holds every slot, and trickles or does not read" + niceNote,
			variants: alone(besideNeighbour(slow)), targets: undisturbed,
		},
		{
			name: "load-limits", about: "the time until each limit refuses, or holds back, on a server whose RLIMIT_DATA is 1 GiB; below scale 1, three slow ones are left out",
			variants: limits, targets: quickly,
		},
	})
}

// spread is when the ith of count things is due, if they are to take span.
func spread(span time.Duration, i, count int) time.Duration {
	return span * time.Duration(i) / time.Duration(count)
}
