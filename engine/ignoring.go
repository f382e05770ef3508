package engine

import (
	"cmp"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/match"
	"github.com/craft-cloud/craft-cloud/engine/observe"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// ignoring applies the ignore rules to what the server has. The scan applies them to the disk.
type ignoring struct {
	book *observe.Rulebook
	// stale means that the engine has changed the rules, or the paths, since the last scan.
	stale bool
	// applied is the trees' count of changes to the rules, at the last scan.
	applied int
	// provisional means that something was passed over only because its rules could not be read.
	provisional bool
	// rejudged means that a node has just been passed over, or has ceased to be, which bears on others' steps.
	rejudged bool
}

func newIgnoring(disk core.Fs) ignoring {
	return ignoring{book: observe.NewRulebook(disk)}
}

// ruleAt judges an entry that is, or would be, at a place in the local tree.
func (e *Engine) ruleAt(place core.Place, kind core.EntryType) (tree.Reason, observe.Rule) {
	rules := e.ignoring.book.In(e.trees, place.Parent)
	if rules == nil {
		return rules.Judge("", place.Name, kind) // no path matters
	}
	return rules.Judge(e.trees.LocalPath(place.Parent), place.Name, kind)
}

// ignoredNow reports whether the rules leave an entry out, or would for all that can be told.
func (e *Engine) ignoredNow(id core.NodeID) bool {
	local := e.trees.Local.Get(id)
	reason, _ := e.ruleAt(local.Place, local.Stat.Type)
	return reason.IsIgnored() || local.Unknown == tree.Unruled || reason == tree.Unruled && !e.ignoring.book.In(e.trees, local.Parent).Vanished()
}

func entryType(dir bool) core.EntryType {
	if dir {
		return core.TypeDir
	}
	return core.TypeFile
}

// leftOut reports whether the server alone has a node, and the next scan would ignore it.
// It knows of a folder above only what has been passed over.
func (e *Engine) leftOut(id core.NodeID) bool {
	t := e.trees
	remote := t.Remote.Get(id)
	switch {
	case remote == nil, t.Local.Has(id), t.Synced.Has(id):
	case t.PassedOver[remote.Parent], t.IsIgnored(remote.Parent):
		return true
	case remote.Parent == e.Root || t.Local.Has(remote.Parent):
		reason, _ := e.ruleAt(remote.Place, entryType(remote.Dir))
		e.ignoring.provisional = e.ignoring.provisional || reason == tree.Unruled
		return reason != tree.Known
	}
	return false
}

// passOver sets a node aside if it is left out, and reports whether it did.
func (e *Engine) passOver(id core.NodeID) bool {
	t, passed := e.trees, e.leftOut(id)
	if passed != t.PassedOver[id] {
		e.ignoring.rejudged = true
		for _, child := range t.RemoteChildren(id) {
			t.Agenda.Add(child)
		}
	}
	if delete(t.PassedOver, id); passed {
		t.PassedOver[id] = true
	}
	return passed
}

// awaitsRules reports whether a step would bring something new to either side
// before the rules that may leave it out are in force.
func (e *Engine) awaitsRules(step plan.Step) bool {
	t := e.trees
	if !e.ignoring.stale && !t.RemoteHasRules() || t.Synced.Has(step.Node) {
		return false
	}
	place := step.To
	switch step.Op {
	case plan.Read:
		place = t.Local.Get(step.Node).Place
	case plan.Land, plan.MakeLocal, plan.MakeRemote:
	default:
		return false
	}
	if names.IsRules(place.Name) {
		return false
	}
	for folder := range t.LastSeen(place.Parent) {
		if e.rulesAreComing(folder) {
			return true
		}
	}
	return e.ignoring.stale || e.rulesAreComing(e.Root)
}

func (e *Engine) rulesAreComing(folder core.NodeID) bool {
	return slices.ContainsFunc(e.trees.RemoteRulesIn(folder), func(id core.NodeID) bool {
		_, failed := e.problems.byNode[id]
		return !failed && !e.trees.Guarded.Has(id) && plan.Next(e.trees, id).Op == plan.Land
	})
}

// followRules has a folder looked at again if a step may have changed what is ignored in it.
func (e *Engine) followRules(id core.NodeID, before *tree.Local) {
	t, after := e.trees, e.trees.Local.Get(id)
	if before == after {
		return
	}
	for _, local := range []*tree.Local{before, after} {
		if local != nil && names.IsRules(local.Name) {
			e.lookAgain(t.PathOf(local.Place))
			e.ignoring.stale = true
		}
	}
	if before != nil && after != nil && (before.Place != after.Place || after.Dir()) && t.HasRules() {
		e.Notice(core.Hint{Path: t.LocalPath(id), Kind: core.HintLost})
		e.ignoring.stale = true
	}
}

// keepRules follows news, and the remote rows that it replaced. A folder can be deleted and yet stand, without
// its rules, since another's work revives it. Rules that are dropped on purpose go alone.
func (e *Engine) keepRules(news []core.Node, before []tree.Row[tree.Node]) {
	t := e.trees
	if !t.HasRules() {
		return
	}
	for _, node := range news {
		if node.Seq > e.journal.Seen.Seq {
			e.resendRules(node.ID)
		}
	}
	// A folder that is emptied, or soon replaced, is never deleted itself.
	var thinned tree.Set
	for _, row := range before {
		if row.Value != nil && !t.Remote.Has(row.ID) && !names.IsRules(row.Value.Name) {
			for folder := row.Value.Parent; t.Remote.Has(folder); folder = t.Remote.Get(folder).Parent {
				thinned.Add(folder)
			}
		}
	}
	for _, folder := range thinned.All() {
		if len(t.RemoteRulesIn(folder)) == 0 {
			e.resendRules(folder)
		}
	}
}

// resendRules has the rules that a folder has lost on the server go up again, if something here may need them.
func (e *Engine) resendRules(folder core.NodeID) {
	t := e.trees
	for _, id := range t.RulesIn(folder) {
		if t.Remote.Has(folder) && !t.Remote.Has(id) && t.HoldsUnknown(folder) {
			plan.Record(t, plan.Step{Op: plan.Forget, Node: id}, plan.Outcome{})
		}
	}
}

// rulesApplied follows a scan. If the rules or the paths have changed, or the rules may be readable again, what was passed over is judged again.
func (e *Engine) rulesApplied(changes []match.Change) {
	t, i := e.trees, &e.ignoring
	movesFolder := func(c match.Change) bool {
		last := t.Last(c.Node)
		return last != nil && last.Dir() && c.Kind != match.Written
	}
	if len(t.PassedOver) > 0 && (i.stale || i.provisional || i.applied != t.RuleChanges() || slices.ContainsFunc(changes, movesFolder)) {
		for _, id := range tree.SortedKeys(t.PassedOver) {
			t.Agenda.Add(id)
		}
		clear(t.PassedOver)
	}
	i.stale, i.provisional, i.applied = false, false, t.RuleChanges()
}

// Ignored is something that a rule leaves out.
type Ignored struct {
	Path core.Path    `json:"path"`
	Rule observe.Rule `json:"rule"`
}

// Ignored lists what the rules leave out on either side, but not what is below that.
func (e *Engine) Ignored() []Ignored {
	t, all := e.trees, []Ignored{}
	add := func(place core.Place, kind core.EntryType) {
		if folder := t.Local.Get(place.Parent); place.Parent == e.Root || folder != nil && folder.Unknown == tree.Known {
			if reason, rule := e.ruleAt(place, kind); reason.IsIgnored() {
				all = append(all, Ignored{t.PathOf(place), rule})
			}
		}
	}
	for _, id := range slices.Concat(t.UnknownFor(tree.Ignored), t.UnknownFor(tree.Litter)) {
		add(t.Local.Get(id).Place, t.Local.Get(id).Stat.Type)
	}
	for _, id := range slices.Concat(tree.SortedKeys(e.trees.PassedOver), t.Agenda.All()) {
		if remote := t.Remote.Get(id); remote != nil && !t.Local.Has(id) {
			add(remote.Place, entryType(remote.Dir))
		}
	}
	slices.SortFunc(all, func(a, b Ignored) int { return cmp.Compare(a.Path, b.Path) })
	return slices.Compact(all)
}
