//go:build linux

package main

import "time"

const (
	liveGroup = "live"
	lan       = 2 * time.Millisecond
)

// liveSpaces is the scenarios for a space that several accounts share.
func liveSpaces(o options) []scenario {
	alone := func(work workload) []variant { return []variant{{name: craftName, start: withLiveSpace, work: work}} }
	twiceAtMost := func(figure string) target {
		return target{of: cell{"long", figure}, over: cell{"short", figure}, atMost: 2}
	}
	short := max(5, min(10_000, o.count(100_000))) // down to a scale of 0.1, only the long history shrinks
	return inGroup(liveGroup, []scenario{
		{
			name: "live-save", about: "1,000 saves with a hint in a live space, in turn with 1,000 in a personal one, at a 2 ms round trip",
			roundTrip: lan, variants: alone(hintedSaves),
			targets: []target{
				{of: cell{craftName, inLive + "p50"}, atMost: 0.05},
				{of: cell{craftName, inLive + "p99"}, atMost: 0.1},
				{of: cell{craftName, inLive + "p50"}, over: cell{craftName, inPersonal + "p50"}, atMost: 2},
				{of: cell{craftName, inLive + "p99"}, over: cell{craftName, inPersonal + "p99"}, atMost: 2},
			},
		},
		{
			name: "live-history", about: "one more op, and a new member, in a live space of 2,000 files with 10,000 and with 1,000,000 ops behind it",
			variants: []variant{
				{name: "short", start: withLiveSpace, work: afterHistory(short/5, short)},
				{name: "long", start: withLiveSpace, work: afterHistory(short/5, max(short, o.count(1_000_000)))},
			},
			targets: []target{twiceAtMost(oneOp + "time"), twiceAtMost(oneOp + "CPU, server"), twiceAtMost(joining + "time"), twiceAtMost(joining + "received")},
		},
		{name: "live-crowd", about: "50 members of a live space, of whom 10 write at once, at a 2 ms round trip", roundTrip: lan, variants: alone(crowd)},
	})
}
