package plan

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Step is the next thing to do for a node. It may act on another node that is in the way.
type Step struct {
	Op   Op
	Node core.NodeID
	To   core.Place // where the node is to be, for a step that makes or moves it
	// Other is the node that a Wait is for, if it is one node, or the entry that Adopt takes.
	Other  core.NodeID
	Base   *tree.Node // what Agree records
	Cause  Cause
	Choice tree.Choice // what Choose records
}

// Op is a kind of step.
type Op uint8

// The steps.
const (
	None Op = iota // the trees agree
	Wait           // something else must happen first
	Read           // learn the file's content and send it to the server

	// These change only what is recorded.
	Agree  // make Base the synced node
	Forget // drop the synced node, so that the side which still has it counts as new
	Adopt  // take the new local entry Other for this node
	Detach // take the local file for a new node, beside the server's
	Split  // take the local entry for one that the server deleted, and the server's for a new one
	Choose // give the node a choice of its own
	Need   // have a cloud-only folder made, as the way to something else

	// These change the disk.
	MakeLocal // a folder
	Land      // a file's content, at To
	MoveLocal
	AsideLocal // give it a conflict name
	RemoveLocal
	Evict // remove it here alone, as it is cloud-only

	// These change the server.
	MakeRemote
	UpdateRemote
	MoveRemote
	AsideRemote
	DeleteRemote
)

var opNames = [...]string{
	"none", "wait", "read", "agree", "forget", "adopt", "detach", "split", "choose", "need",
	"make-local", "land", "move-local", "aside-local", "remove-local", "evict",
	"make-remote", "update-remote", "move-remote", "aside-remote", "delete-remote",
}

func (op Op) String() string { return opNames[op] }

// Removes reports whether the step takes an entry off the disk.
func (op Op) Removes() bool { return op == RemoveLocal || op == Evict }

// OnServer reports whether the step is part of a commit.
func (op Op) OnServer() bool { return op >= MakeRemote }

// Cause says why a step waits or moves something, where the user may want to know.
type Cause uint8

// The causes.
const (
	Ordinary   Cause = iota
	Unsure           // the node itself is unknown or has not settled
	Doubtful         // it is gone, but something may be hiding it
	CaseTwin         // a sibling's name differs from its own only by case
	NameHere         // Other has the name that it needs on this disk
	NameThere        // Other has the name that it needs on the server
	Collision        // both machines used the name
	MoveUndone       // the move made here lost to one made elsewhere
)

func wait(id, on core.NodeID, cause Cause) Step {
	return Step{Op: Wait, Node: id, Other: on, Cause: cause}
}

func agree(id core.NodeID, base tree.Node) Step { return Step{Op: Agree, Node: id, Base: &base} }

var nobody core.NodeID
