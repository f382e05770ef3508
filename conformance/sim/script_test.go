package sim

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/craft-cloud/craft-cloud/core"
)

// TestScripts runs each scenario in testdata in several orders, with and without
// reused file IDs. testdata/README.md describes the language.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, scenario := range archive.Files {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".txt")+"/"+scenario.Name, func(t *testing.T) {
				t.Parallel()
				for seed := *firstSeed; seed < *firstSeed+*orders && !t.Failed(); seed++ {
					synctest.Test(t, func(t *testing.T) {
						if _, err := simulate(seed, traceTo(), func(w *world) { newScript(w, seed%2 == 1).play(string(scenario.Data)) }); err != nil {
							t.Errorf("seed %d: %v", seed, err)
						}
					})
				}
			})
		}
	}
}

// script plays one scenario.
type script struct {
	*world
	reuseIDs bool
	actors   map[string]*actor
	contents contents
	record   record
	triggers []*trigger
	// backup is the server's snapshot, and how many commits it holds.
	backup struct{ snapshot, commits int }
}

// trigger runs a command just before a call.
type trigger struct {
	who, label string
	skip       int
	command    string
}

func newScript(w *world, reuseIDs bool) *script {
	s := &script{world: w, reuseIDs: reuseIDs, actors: map[string]*actor{}, contents: newContents()}
	s.record = record{contents: s.contents}
	w.host.onCommit, w.before = s.record.add, s.fire
	return s
}

func (s *script) play(text string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			s.playLine(line)
		}
	}
	for _, t := range s.triggers {
		fail("%s never came to %q", t.who, t.label)
	}
}

func (s *script) playLine(line string) {
	defer func() {
		raised := recover()
		if f, ok := raised.(failure); ok {
			fail("at %q: %w", line, f.error)
		} else if raised != nil {
			panic(raised)
		}
	}()
	s.note("script", line)
	s.do(line)
}

func (s *script) do(command string) {
	words := expand(strings.Fields(command))
	switch who, args := words[0], words[1:]; who {
	case "when":
		s.addTrigger(command)
	case "live":
		s.host.goLive()
	case "wait":
		d, err := time.ParseDuration(args[0])
		must(err)
		s.runFor(d)
	case "preview-above":
		s.previewAbove = int64(number(args[0]))
	case "cloud-only-above":
		s.cloudOnlyAbove = int64(number(args[0]))
	case "sync":
		for range 3 {
			s.actor("a").sync()
			s.actor("b").sync()
		}
	case "run":
		s.actor("a").start(true)
		s.actor("b").start(true)
		s.runFor(5 * time.Second)
	case "all":
		for _, m := range s.machines {
			s.actor(m.name).check("has", args[1:])
		}
		s.record.check("has", args[1:])
	case "server":
		s.onServer(args[0], args[1:])
	default:
		if args[0] == "disk" {
			s.addActor(who, args[1:])
		} else {
			s.actor(who).do(args[0], args[1:])
		}
	}
}

func (s *script) onServer(verb string, args []string) {
	switch verb {
	case "backup":
		s.backup.snapshot, s.backup.commits = s.host.snapshot(), len(s.record.commits)
	case "restore":
		s.host.restore(s.backup.snapshot)
		s.record.commits, s.record.seen = s.record.commits[:s.backup.commits], s.backup.commits
	case "reset-epoch":
		s.host.resetEpoch()
	case "crash":
		s.host.crash()
	case "start":
		s.host.start()
	default:
		if !s.onUpkeep(verb, args) {
			s.record.check(verb, args)
		}
	}
}

func (s *script) actor(name string) *actor {
	if s.actors[name] == nil {
		s.addActor(name, nil)
	}
	return s.actors[name]
}

func (s *script) addActor(name string, kinds []string) {
	if len(name) > 1 || s.actors[name] != nil {
		fail("%q is not a new machine", name)
	}
	disk, known := disks[strings.Join(kinds, "")]
	if disk.ReuseIDs = s.reuseIDs; !known {
		fail("there is no such disk")
	}
	m := s.addMachine(name, disk)
	if m.seat != nil {
		m.seat.limits.OfflineOps = 0 // the default, so that what a script does offline is recorded
	}
	s.actors[name] = newActor(m, s.contents)
}

var triggerForm = regexp.MustCompile(`^when (\w+) (.+?)(?: #(\d+))?: (.+)$`)

func (s *script) addTrigger(command string) {
	parts := triggerForm.FindStringSubmatch(command)
	if parts == nil {
		fail("that is not a trigger")
	}
	s.triggers = append(s.triggers, &trigger{who: parts[1], label: parts[2], skip: number(cmp.Or(parts[3], "1")) - 1, command: parts[4]})
}

var accidents = map[string]error{"lose": errLost, "cut": errCut, "delay": errDelayed, "in-use": core.ErrInUse}

func (s *script) fire(g *gate) (accident error) {
	if a := s.actors[g.life.name]; a != nil {
		a.calls = append(a.calls, g.label)
	}
	var due []*trigger
	s.triggers = slices.DeleteFunc(s.triggers, func(t *trigger) bool {
		if t.who == g.life.name && strings.HasPrefix(g.label, t.label) {
			if t.skip--; t.skip < 0 {
				due = append(due, t)
			}
		}
		return t.skip < 0
	})
	for _, t := range due {
		if accidents[t.command] != nil {
			accident = accidents[t.command]
		} else {
			s.do(t.command)
		}
	}
	return accident
}

var rangeForm = regexp.MustCompile(`\{(\d+)\.\.(\d+)\}`)

// expand turns f{1..3}=v{} into f1=v1 f2=v2 f3=v3.
func expand(words []string) (expanded []string) {
	for _, word := range words {
		bounds := rangeForm.FindStringSubmatch(word)
		if bounds == nil {
			expanded = append(expanded, word)
			continue
		}
		for n := number(bounds[1]); n <= number(bounds[2]); n++ {
			expanded = append(expanded, strings.NewReplacer(bounds[0], strconv.Itoa(n), "{}", strconv.Itoa(n)).Replace(word))
		}
	}
	return expanded
}

func number(text string) int {
	n, err := humanize.ParseBytes(text)
	must(err)
	return int(n)
}

var (
	conflictLabel = regexp.MustCompile(` \(conflict, (\w+), [\d -]+(?:, \d+)?\)`)
	clashLabel    = regexp.MustCompile(`~[0-9a-f]{6}`)
)

// spell writes a path as scripts do: "x (conflict, b, TIME).txt" is x(b).txt, and x~9c1e04 is x(~).
func spell(path core.Path) string {
	return clashLabel.ReplaceAllString(conflictLabel.ReplaceAllString(string(path), "($1)"), "(~)")
}

func wantWords(got, want []string) {
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		fail("got %.2000s", fmt.Sprint(got))
	}
}
