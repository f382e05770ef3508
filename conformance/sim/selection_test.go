package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/tree"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// selection is a second opinion, by paths, of what one machine should hold.
type selection struct {
	*person
	here    map[core.Path]memfs.Item
	there   map[core.Path]core.Node
	choices map[core.Path]tree.Choice
}

// selection goes by the commands that the user gave at rest, or else by the choices that the agent has saved.
func (p *person) selection() selection {
	s := selection{p, map[core.Path]memfs.Item{}, map[core.Path]core.Node{}, p.chosen}
	for _, item := range p.items() {
		s.here[item.Path] = item
	}
	live := p.ledger.tree()
	for id, node := range live {
		s.there[live.path(id)] = node
	}
	if s.choices == nil {
		rows, _, err := p.state.Load(p.w.ctx)
		must(err)
		s.choices = map[core.Path]tree.Choice{}
		for _, row := range rows.Choices {
			if _, has := live[row.ID]; has || row.ID == p.w.host.space.Root {
				s.choices[live.path(row.ID)] = *row.Value
			}
		}
	}
	return s
}

func (s selection) wants(at core.Path) bool {
	if choice, has := s.choices[at]; has || at == "" {
		return !has || choice == tree.Pinned
	}
	folder, _ := at.Split()
	return s.wants(folder)
}

// ignores knows as much of the syntax as [person.writeRules] uses.
func (s selection) ignores(at core.Path, dir bool) bool {
	if at == "" {
		return false
	}
	folder, name := at.Split()
	if above := s.ignores(folder, true); above || names.IsRules(name) && !dir {
		return above
	}
	former := at.Names()
	for i := range former {
		former[i] = names.Unlabelled(former[i])
	}
	if ignored, found := s.matches(folder, former, dir); found && !ignored {
		return false
	}
	last := len(former) - 1
	former[last] = name
	before, _ := s.matches(folder, former, dir)
	for i := range last {
		looksLikeCopy, _ := s.matches(folder, former[:i+1], true)
		before = before && !looksLikeCopy
	}
	now, _ := s.matches(folder, at.Names(), dir)
	return before || now
}

// matches tries a path against the rules that are on the way to a folder.
func (s selection) matches(folder core.Path, parts []string, dir bool) (ignored, found bool) {
	for i := range parts {
		for line := range strings.FieldsSeq(strings.ToLower(s.rulesIn(core.Path(strings.Join(folder.Names()[:i], "/"))))) {
			pattern, negated := strings.CutPrefix(line, "!")
			pattern, dirsOnly := strings.CutSuffix(pattern, "/")
			subject := parts[len(parts)-1]
			if strings.Contains(pattern, "/") {
				subject = strings.Join(parts[i:], "/")
			}
			if matches, _ := path.Match(strings.TrimPrefix(pattern, "/"), strings.ToLower(subject)); matches && (dir || !dirsOnly) {
				ignored, found = !negated, true
			}
		}
	}
	return ignored, found
}

// rulesIn joins a folder's own files of rules, conflict copies first.
func (s selection) rulesIn(folder core.Path) (text string) {
	files := slices.AppendSeq(slices.Collect(maps.Keys(s.here)), maps.Keys(s.there))
	files = slices.DeleteFunc(files, func(at core.Path) bool { return !isRulesOf(folder, at) })
	slices.SortFunc(files, func(a, b core.Path) int { return names.CompareRules(string(a), string(b)) })
	for _, file := range slices.Compact(files) {
		text += cmp.Or(s.here[file].Content, s.ledger.text(s.there[file].Version.Manifest)) + "\n"
	}
	return text
}

func isRulesOf(folder, at core.Path) bool {
	in, name := at.Split()
	return in == folder && names.IsRules(name)
}

// explained reports whether status tells why a path on the server is not here.
func (s selection) explained(at core.Path) bool {
	return slices.ContainsFunc(s.activity.Skipped, func(skip engine.Skip) bool { return names.IsWithin(at, skip.Path) })
}

// occupied reports whether a folder has a reason to be here, other than its rules.
func (s selection) occupied(dir core.Path) bool {
	below := func(at core.Path) bool { return strings.HasPrefix(string(at), string(dir)+"/") }
	for at := range s.here {
		if below(at) && !isRulesOf(dir, at) {
			return true
		}
	}
	for at, choice := range s.choices {
		if below(at) && choice == tree.Pinned {
			return true
		}
	}
	return s.choices[dir] == tree.Hollow
}

func (s selection) checkNode(at core.Path, node core.Node) string {
	item, has := s.here[at]
	folder, name := at.Split()
	dir := node.Kind == core.KindDir
	_, hasFolder := s.here[folder]
	switch due := s.wants(at) || names.IsRules(name) && (hasFolder || folder == ""); {
	case s.ignores(at, dir), s.explained(at):
	case due && (!has || dir != (item.Type == core.TypeDir)):
		return "is missing"
	case !due && item.Type == core.TypeDir && (s.occupied(at) || s.ignores(at, true)): // even at a cloud-only file's name
	case !due && has:
		return "should be cloud-only"
	}
	return ""
}

func (s selection) checkItem(item memfs.Item) string {
	node, has := s.there[item.Path]
	folder, name := item.Path.Split()
	_, folderIsThere := s.there[folder]
	switch dir := item.Type == core.TypeDir; {
	case s.ignores(item.Path, dir), dir && s.occupied(item.Path): // what it holds is checked in its turn
	case names.IsRules(name) && folder != "" && !folderIsThere && s.occupied(folder): // they outlast its delete
	case !has, dir != (node.Kind == core.KindDir), !dir && node.Version.Manifest != manifestOf(item.Content):
		return "is not on the server"
	case !dir && item.Exec() != node.Version.Exec && !s.lacks(core.LacksExec):
		return "has another exec bit on the server"
	}
	return ""
}

func (s selection) check() error {
	a := s.activity
	unfair := slices.ContainsFunc(a.Skipped, func(skip engine.Skip) bool { return !strings.Contains(skip.Reason, "is ignored here") })
	if a.State != agent.Idle || unfair || a.PendingDeletes != nil || a.HeldDeletes != nil {
		return fmt.Errorf("%s is stuck: %+v\n%s", s.name, a, listing(s.machine))
	}
	paths := slices.Sorted(maps.Keys(s.there))
	var faults []string
	for _, at := range paths {
		if fault := s.checkNode(at, s.there[at]); fault != "" {
			faults = append(faults, fmt.Sprint(at, " ", fault))
		}
	}
	for _, item := range s.items() {
		if fault := s.checkItem(item); fault != "" {
			faults = append(faults, fmt.Sprint(item.Path, " ", fault))
		}
	}
	if len(faults) == 0 && a.Unsent > 0 {
		faults = append(faults, "nothing is unsent, though status says so")
	}
	if len(faults) > 0 {
		return fmt.Errorf("on %s, %s; it chose %v and has\n%sand the server has %q", s.name, faults[0], s.choices, listing(s.machine), paths)
	}
	return nil
}

func (s *storm) misselection() error {
	for _, p := range s.people {
		if err := p.selection().check(); err != nil {
			return err
		}
	}
	return nil
}

// unwind checks a run in which users have steered, and then has every machine hold everything.
func (s *storm) unwind() {
	s.convergeOn(s.misselection)
	s.checkQuiet(s.misselection)

	s.note("all", "PHASE choose at rest")
	commits, reader := s.host.commits, s.people[1].seat
	if reader != nil { // choosing takes no right to write
		s.host.grant(reader.account, core.ScopeRead)
	}
	for _, p := range s.people {
		if !s.solo || p != s.people[0] {
			p.chooseAtRest()
		}
	}
	s.convergeOn(s.misselection)
	if s.host.commits != commits {
		fail("pinning and unpinning changed the server")
	}
	if reader != nil {
		s.host.grant(reader.account, core.ScopeWrite)
	}

	s.note("all", "PHASE pin all")
	for _, p := range s.people {
		p.chosen = map[core.Path]tree.Choice{}
		must(p.await(choosing("", true)))
	}
	s.convergeOn(s.misselection)

	s.note("all", "PHASE drop the rules")
	if p := s.someone(); p.steers {
		p.acting(p.writeRules)
		s.convergeOn(s.misselection)
		s.someone().clearIgnored()
		s.runFor(pick(s.scheduler, 0, 5*time.Second))
	}
	s.convergeOn(func() error {
		for _, p := range s.people {
			if len(p.ruleFiles()) > 0 {
				p.acting(p.dropRules)
				return errors.New("the rules keep coming back")
			}
		}
		return nil
	})
}

// clearIgnored removes the ignored files that the server has too. The ledger is not told, and so demands them back.
func (p *person) clearIgnored() {
	s := p.selection()
	for _, item := range p.items() {
		if item.Type == core.TypeFile && s.ignores(item.Path, false) && s.there[item.Path].Version.Manifest == manifestOf(item.Content) {
			p.removeItem(item)
		}
	}
}

// chooseAtRest gives commands whose outcome is known, since the first covers everything.
func (p *person) chooseAtRest() {
	paths := append(slices.Sorted(maps.Keys(p.selection().there)), "")
	p.chosen = map[core.Path]tree.Choice{}
	for i, at := 0, core.Path(""); i < 4; i, at = i+1, pick(p.w.scheduler, paths...) {
		choice := pick(p.w.scheduler, tree.Pinned, tree.CloudOnly)
		p.w.note(p.name, fmt.Sprint("USER choose ", at, " ", choice))
		switch err := p.await(choosing(at, choice == tree.Pinned)); {
		case err == nil:
			maps.DeleteFunc(p.chosen, func(other core.Path, _ tree.Choice) bool { return names.IsWithin(other, at) })
			p.chosen[at] = choice
		case !errors.Is(err, engine.ErrIgnored) && !errors.Is(err, engine.ErrPartOfDocument) && !errors.Is(err, engine.ErrRulesStay):
			fail("%s cannot choose %q: %v", p.name, at, err)
		}
		p.w.runFor(pick(p.w.scheduler, 0, 0, time.Second))
	}
}
