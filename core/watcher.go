package core

// Watcher says where to look for changes in a synced folder. It only gives
// hints: what is there is learnt from the [Fs].
//
// Every change made after it starts is followed by a hint for that path or for a
// folder above it that appeared or went away, or by a [HintLost]. What happens in
// a folder that cannot be read is told once it can be. It follows no link, and says
// nothing of reads or of the agent's own folder, at any level.
type Watcher interface {
	// Hints is closed once the watcher has stopped, by Close or because it failed.
	Hints() <-chan Hint
	// Err says why the watcher stopped by itself, once Hints is closed.
	Err() error
	Close() error
}

// Hint names a path that may have changed.
type Hint struct {
	Path Path
	Kind HintKind
}

// HintKind is what seems to have happened.
type HintKind uint8

// The kinds of hint.
const (
	// HintChanged is a write, a change of attributes, or an entry going away.
	HintChanged HintKind = iota
	// HintAppeared is an entry made or moved here. For a folder it covers all below.
	HintAppeared
	// HintLost means that changes at or below Path were missed.
	HintLost
)
