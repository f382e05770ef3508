// Package oplog is the model of a live space: its ops, and the tree that any set of them gives.
//
// An op is about one node. It names the heads of that node's place or content that it
// supersedes, and becomes one itself. The tree is a pure function of the heads, so
// replicas that hold the same ops agree, in whatever order those came, and a snapshot
// needs no history beneath it. Nothing here does I/O but through [Texts].
package oplog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// Kind is what an op does. The numbers are stored.
type Kind uint8

// The kinds, with the fields that each uses beside ID, Deps and Node.
const (
	// Create makes a node, or brings one back: Dir, To, Places, and for a file Content and Contents.
	Create Kind = 1
	// Move gives a node the place To, in that of Prior: Places.
	Move Kind = 2
	// Delete takes a node from the place To: Places. Its Contents are the heads that
	// the author saw go. They stay heads, in case the node is revived.
	Delete Kind = 3
	// SetContent replaces a file's bytes as a whole: Content, Contents.
	SetContent Kind = 4
	// EditText is SetContent with a Seed and a Weave, so that it merges.
	EditText Kind = 5
	// Drop removes the heads that show as a conflict copy: Contents.
	Drop Kind = 6
)

var kindNames = [...]string{"", "create", "move", "delete", "set-content", "edit-text", "drop"}

func (k Kind) String() string {
	if k < Create || k > Drop {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return kindNames[k]
}

// Op is one change to one node.
type Op struct {
	ID   core.OpID
	Deps []core.OpID
	Kind Kind
	Node core.NodeID
	// The heads that it supersedes.
	Places, Contents []core.OpID

	Dir       bool
	To, Prior core.Place
	Content   *Content
}

// Content is a file as one author saved it.
type Content struct {
	Version  core.VersionID
	Manifest core.BlobID
	Size     int64
	ModTime  int64
	Exec     bool
	// Author and Time, in seconds since 1970, name it if it becomes a conflict copy.
	Author string
	Time   int64
	// Seed is the manifest of the text that Weave grew from. Only those with one seed merge.
	Seed  core.BlobID
	Weave weave.Weave
}

// The limits on an op.
const (
	MaxOpBytes = 256 << 10
	// MaxRuns bounds a weave. The edit that would pass it starts from a new seed.
	MaxRuns        = 1024
	maxAuthorBytes = 255
	// maxListed bounds each of its lists of other ops.
	maxListed = 4096
	// maxLeap is how far a counter may be above its deps', so that none can use them all up.
	maxLeap = 1 << 24
)

// Why an op is not applied.
var (
	ErrInvalid = errors.New("the op is not valid")
	// ErrEarly means that one which it depends on has not been applied.
	ErrEarly = errors.New("the op depends on one that is missing")
	// ErrKnown means that an op with its ID has been applied. It may not be the same one.
	ErrKnown = errors.New("an op with that ID has been applied")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// needs lists the ops that must be applied before this one.
func (op *Op) needs() []core.OpID { return slices.Concat(op.Deps, op.Places, op.Contents) }

func (op *Op) setsPlace() bool { return op.Kind <= Delete }

// check tests what the op alone can tell.
func (op *Op) check() error {
	if max(len(op.Deps), len(op.Places), len(op.Contents)) > maxListed {
		return invalid("it lists over %d other ops", maxListed)
	}
	var latest int64
	for _, id := range op.needs() {
		if latest = max(latest, id.Counter); id.Counter < 1 {
			return invalid("it depends on an op that cannot exist")
		}
	}
	hasContent := op.Kind == SetContent || op.Kind == EditText || op.Kind == Create && !op.Dir
	switch {
	case op.Kind < Create || op.Kind > Drop:
		return invalid("its kind is unknown")
	case op.ID.Replica.IsZero() || op.Node.IsZero():
		return invalid("it names no replica or no node")
	case op.ID.Counter <= latest || op.ID.Counter-latest > maxLeap:
		return invalid("its counter does not follow those of its deps")
	case hasContent != (op.Content != nil), op.Dir && op.Kind != Create, op.Kind != Move && op.Prior != core.Place{},
		!op.setsPlace() && (len(op.Places) > 0 || op.To != core.Place{}), op.Kind == Move && len(op.Contents) > 0:
		return invalid("its fields do not fit its kind")
	}
	for _, place := range op.places() {
		if err := names.Check(place.Name); err != nil {
			return invalid("the name %.80q %v", place.Name, err)
		}
	}
	switch c := op.Content; {
	case c == nil:
		return nil
	case c.Seed.IsZero() == (op.Kind == EditText), len(c.Weave) > MaxRuns:
		return invalid("its text does not fit its kind")
	}
	return op.Content.check(op.ID)
}

func (op *Op) places() []core.Place {
	switch {
	case op.Kind == Move:
		return []core.Place{op.To, op.Prior}
	case op.setsPlace():
		return []core.Place{op.To}
	}
	return nil
}

func (c *Content) check(head core.OpID) error {
	switch text := !c.Seed.IsZero(); {
	case c.Version.IsZero() || c.Manifest.IsZero() || c.Size < 0 || c.Size > manifest.MaxFileSize || len(c.Author) > maxAuthorBytes:
		return invalid("its content is not that of a file")
	case c.Time < 0 || c.Time > lastSecond:
		return invalid("its time is not from 1970 to 9999")
	case !text && len(c.Weave) > 0, text && c.Size > weave.MaxBytes, !c.Weave.Valid():
		return invalid("its text does not fit its kind")
	}
	for _, run := range c.Weave {
		if run.Op.Compare(head) > 0 || run.Deleter.Compare(head) > 0 {
			return invalid("its weave has lines that it cannot have seen")
		}
	}
	return nil
}

const lastSecond = 253402300799

// Renamed returns the op as it is if some ops, perhaps itself among them, get other IDs.
// That rescues the work of a replica that was copied. Their counters must stay.
// An edit whose lines would then be out of order becomes a save of the whole file.
func (op Op) Renamed(rename func(core.OpID) core.OpID) Op {
	op.ID = rename(op.ID)
	op.Deps, op.Places, op.Contents = renameAll(op.Deps, rename), renameAll(op.Places, rename), renameAll(op.Contents, rename)
	if op.Content = op.Content.renamed(rename); op.Kind == EditText && op.Content.Seed.IsZero() {
		op.Kind = SetContent
	}
	return op
}

func (c *Content) renamed(rename func(core.OpID) core.OpID) *Content {
	if c == nil {
		return nil
	}
	renamed, inOrder := *c, false
	if renamed.Weave, inOrder = c.Weave.Renamed(rename); !inOrder {
		renamed.Seed = core.BlobID{}
	}
	return &renamed
}

func renameAll(ids []core.OpID, rename func(core.OpID) core.OpID) []core.OpID {
	ids = slices.Clone(ids)
	for i, id := range ids {
		ids[i] = rename(id)
	}
	slices.SortFunc(ids, core.OpID.Compare)
	return ids
}
