package engine

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/observe"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// PathState is how a path stands.
type PathState string

// The states of a path.
const (
	PathSynced    PathState = "synced"
	PathWaiting   PathState = "waiting"
	PathCloudOnly PathState = "cloud-only"
	PathSkipped   PathState = "skipped"
	PathIgnored   PathState = "ignored"
	PathAbsent    PathState = "absent"
)

// Explanation says how a path stands, and why.
type Explanation struct {
	Path  core.Path `json:"path"`
	State PathState `json:"state"`
	// Reason is a sentence without its subject, which is Cause if that is set, or else Path.
	Reason string        `json:"reason"`
	Cause  core.Path     `json:"cause,omitempty"`
	Rule   *observe.Rule `json:"rule,omitempty"`
}

// Explain describes any path as of the last look, whether or not something is there.
func (e *Engine) Explain(path core.Path) Explanation {
	t, skips := e.trees, e.skipReasons()
	id, found := e.Root, true
	var at core.Path
	var rules *observe.Rules
	for _, name := range path.Names() {
		if found && (id == e.Root || t.Local.Has(id)) {
			rules = e.ignoring.book.In(t, id)
		}
		folder, dir := at, at.Join(name) != path
		if at = at.Join(name); found {
			if id, found = e.child(id, name); found {
				_, dir = e.placeOf(id)
			}
		}
		why := Explanation{Path: path}
		if at != path {
			why.Cause = at
		}
		reason, rule := rules.Judge(folder, name, entryType(dir))
		switch local := t.Local.Get(id); {
		case name == names.Private:
			reason, rule = tree.Ignored, observe.Rule{Pattern: names.Private}
			fallthrough
		case reason.IsIgnored():
			why.State, why.Reason, why.Rule = PathIgnored, describeRule(rule), &rule
			return why
		case found && skips[id] != "" && (at == path || local != nil && local.Unknown != tree.Known):
			why.State, why.Reason = PathSkipped, skips[id]
			return why
		case reason == tree.Unruled:
			why.State, why.Reason = PathSkipped, "is in a folder whose ignore rules cannot be read; correct the file that `craft-cloud-agent status` names, or remove it"
			return why
		}
	}
	if !found {
		return Explanation{Path: path, State: PathAbsent, Reason: "is neither on this disk nor on the server"}
	}
	state, reason := e.standing(id, skips)
	return Explanation{Path: path, State: state, Reason: reason}
}

func describeRule(rule observe.Rule) string {
	if rule.File == "" {
		return fmt.Sprintf("matches the built-in rule %s", rule.Pattern)
	}
	return fmt.Sprintf("matches %s on line %d of %s", rule.Pattern, rule.Line, rule.File)
}

// standing describes a node that is neither ignored nor skipped, with all that is below it.
func (e *Engine) standing(id core.NodeID, skips map[core.NodeID]string) (PathState, string) {
	t := e.trees
	if reason := e.waitsFor(id); reason != "" {
		return PathWaiting, reason
	}
	var waiting, skipped int
	var seen tree.Set
	var visit func(core.NodeID) bool
	visit = func(id core.NodeID) bool {
		switch {
		case !seen.Add(id), t.IsIgnored(id), e.leftOut(id):
			return false
		case skips[id] != "":
			skipped++
			return false
		case e.waitsFor(id) != "":
			waiting++
		}
		return t.AnyLocalChild(id, visit) || t.AnyRemoteChild(id, visit)
	}
	switch visit(id); {
	case waiting > 0:
		return PathWaiting, fmt.Sprintf("has %s yet to sync", english.Plural(waiting, "item", ""))
	case skipped > 0:
		return PathSkipped, fmt.Sprintf("has %s that cannot sync; `craft-cloud-agent status` says why", english.Plural(skipped, "item", ""))
	case !t.Wanted(id):
		return PathCloudOnly, "is safe on the server, and not kept on this disk"
	}
	return PathSynced, "is the same here and on the server"
}

// waitsFor says what has yet to happen to a node, if anything has.
func (e *Engine) waitsFor(id core.NodeID) string {
	t := e.trees
	step, local := plan.Next(t, id), t.Local.Get(id)
	switch {
	case step.Op == plan.None:
		return ""
	case t.Guarded.Has(id), step.Cause == plan.Doubtful:
		return "has a deletion that waits for you; `craft-cloud-agent status` says more"
	case t.Settling[id]:
		return "has just changed, and goes up once it has been still for a moment"
	case step.Op == plan.Read, step.Op.OnServer():
		return "has a change that is not on the server yet"
	case step.Op == plan.Evict:
		return "leaves this disk once the server confirms that it has all of it"
	case step.Op != plan.Wait, local == nil && !t.Synced.Has(id):
		return "has a change on the server that is not here yet"
	case local != nil && t.RulesHoldBack(id):
		return "was deleted elsewhere with its folder, and stays for as long as that holds anything ignored or skipped"
	case step.Cause == plan.Ordinary && local != nil && local.Dir() && (t.Remote.Has(id) == t.Synced.Has(id)):
		return "" // it only follows what it holds
	}
	return "waits for another change to go first"
}
