// Package past holds the rules for getting things back: what a space held at an earlier
// commit, what its trash holds, and what a restore or a rewind changes.
//
// A [Reader] fetches states, and never writes. The rules are pure functions of what it
// fetched, and give a [Plan] that holds only while the space stays where it was read.
// A [Snapshot] reads one version, whatever is committed meanwhile.
// What the client got wrong comes back as an *api.Error.
package past
