package oplog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

func (m *member) find(path string) Node {
	for n := range m.Nodes() {
		if string(m.Path(n.ID)) == path {
			return n
		}
	}
	return Node{}
}

func (m *member) placeAt(path string) core.Place {
	dir, name := core.Path(path).Split()
	if dir == "" {
		return core.Place{Parent: root, Name: name}
	}
	return core.Place{Parent: m.find(string(dir)).ID, Name: name}
}

func (m *member) put(path, text string) []Op {
	c := m.save(api.OpCreate, m.newID(), text)
	if n := m.find(path); n.ID.IsZero() {
		c.To = m.placeAt(path)
	} else {
		c.Kind, c.Node, c.Base = api.OpUpdate, n.ID, n.Revision.Version
	}
	return m.do(c)
}

// run takes steps such as "mkdir d", "mv a b", "rm a" and "put a 1,2", where a comma ends a line.
// COPY stands for the label of one of ana's conflict copies.
func (m *member) run(script string) {
	for step := range strings.SplitSeq(script, ";") {
		words := strings.Fields(step)
		for i := range words {
			words[i] = strings.NewReplacer("COPY", copyLabel, ",", "\n").Replace(words[i])
		}
		if len(words) == 0 {
			continue
		}
		switch n := m.find(words[1]); words[0] {
		case "put":
			m.put(words[1], words[2])
		case "mkdir":
			m.do(Change{Op: api.Op{Kind: api.OpMkdir, Node: m.newID(), To: m.placeAt(words[1])}})
		case "mv":
			m.do(Change{Op: api.Op{Kind: api.OpMove, Node: n.ID, To: m.placeAt(words[2])}})
		default:
			c := Change{Op: api.Op{Kind: api.OpDelete, Node: n.ID}}
			if !n.Dir {
				c.Base = n.Revision.Version
			}
			m.do(c)
		}
	}
}

const copyLabel = " (conflict, ana, 1970-01-01 00-00)"

// listing has each path, its text and its conflicts.
func (m *member) listing() string {
	var all []string
	for n := range m.Nodes() {
		line := strings.ReplaceAll(string(m.Path(n.ID)), copyLabel, "COPY")
		if !n.Dir {
			line += "=" + strings.ReplaceAll(string(m.texts[n.Revision.Manifest]), "\n", ",")
		}
		parts := []string{line}
		for _, c := range m.Conflicts() {
			if c.Node == n.ID {
				parts = append(parts, string(c.Kind))
			}
		}
		all = append(all, strings.Join(parts, "!"))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func (m *member) expect(want string) {
	if m.Helper(); m.listing() != want {
		m.Errorf("%s sees %s\nwant %s", m.name, m.listing(), want)
	}
}

// pair returns two members who both have what the script does. Of equal counters, bo's is the later op.
func pair(t testing.TB, script string) (ana, bo *member) {
	s := newSpace(t)
	ana, bo = s.join("ana"), s.join("bo")
	ana.run(script)
	bo.pull()
	return ana, bo
}

func TestScenarios(t *testing.T) {
	for name, c := range map[string]struct{ start, ana, bo, then, want string }{
		"the later move wins":                   {"put f 0", "mv f a", "mv f b", "", "b=0!move"},
		"an edit follows a move":                {"put f 0", "mv f g", "put f 1", "", "g=1"},
		"a cycle's later move falls back":       {"mkdir x; mkdir y", "mv x y/x", "mv y x/y", "", "y!cycle y/x"},
		"and then to the top":                   {"mkdir x; mkdir x/y; mkdir z", "mv x/y y; mv x y/x", "mv z z2; mv z2 z; mv x/y x/w", "", "y!cycle!move y/x z"},
		"a fallback stays when its cycle goes":  {"mkdir x; mkdir y", "mv x y/x", "mv y x/y", "mv y/x x", "x y"},
		"a folder is deleted":                   {"mkdir d; put d/f 0", "rm d/f; rm d", "", "", ""},
		"both delete":                           {"put f 0", "rm f", "rm f", "", ""},
		"an edit revives":                       {"mkdir d; put d/f 0; put d/g 0", "put d/f 1", "rm d/f; rm d/g; rm d", "", "d!revived d/f=1!revived"},
		"a create revives":                      {"mkdir d; mkdir d/e", "put d/e/f 1", "rm d/e; rm d", "", "d!revived d/e!revived d/e/f=1"},
		"a move revives":                        {"put f 0", "mv f g", "rm f", "", "g=0!revived"},
		"a revived folder outlasts its file":    {"mkdir d", "put d/f 1", "rm d", "rm d/f", "d"},
		"the later content keeps the name":      {"put f.psd 0", "put f.psd a", "put f.psd b", "", "f.psd=b fCOPY.psd=a!content"},
		"equal contents are one":                {"put f 0", "put f 1", "put f 1", "put f 2", "f=2"},
		"a copy is deleted":                     {"put f 0", "put f a", "put f b", "rm fCOPY", "f=b"},
		"a copy is edited":                      {"put f 0", "put f a", "put f b", "put fCOPY c", "f=b fCOPY=c"},
		"a copy is renamed":                     {"put f 0", "put f a", "put f b", "mv fCOPY g", "f=b g=a"},
		"the original is saved":                 {"put f 0", "put f a", "put f b", "put f c", "f=c fCOPY=a!content"},
		"the original is moved":                 {"put f 0", "put f a", "put f b", "mv f g", "fCOPY=a g=b"},
		"the original is deleted":               {"put f 0", "put f a", "put f b", "rm f", "fCOPY=a"},
		"a file outlasts the copy that revived": {"put f 0", "put f a", "put f b; rm f", "rm fCOPY", "f=b"},
		"the oldest keeps a name":               {"", "put a.psd 1", "put A.PSD 2", "", "A~000003.PSD=2!name a.psd=1"},
		"the other's name outlasts it":          {"", "put a.psd 1", "put A.PSD 2", "rm a.psd", "A~000003.PSD=2"},
		"text merges":                           {"put f.txt 1,2,3,", "put f.txt a,2,3,", "put f.txt 1,2,b,", "", "f.txt=a,2,b,"},
		"an overlap keeps both":                 {"put f.txt 1,", "put f.txt a,", "put f.txt b,", "", "f.txt=b,a,!overlap"},
		"a save ends an overlap":                {"put f.txt 1,", "put f.txt a,", "put f.txt b,", "put f.txt c,", "f.txt=c,"},
		"other names do not merge":              {"put f.svg 1,2,3,", "put f.svg a,2,3,", "put f.svg 1,2,b,", "", "f.svg=1,2,b, fCOPY.svg=a,2,3,!content"},
		"nor does what is no text":              {"put f.txt 1,2,", "put f.txt a,2,", "put f.txt 1,\xff", "", "f.txt=1,\xff fCOPY.txt=a,2,!content"},
		"different seeds conflict as files":     {"put f.txt 1,2,", "put f.txt a,2,", "put f.txt \xff; put f.txt 1,; put f.txt 1,b,", "", "f.txt=1,b, fCOPY.txt=a,2,!content"},
		"a save does not absorb a copy":         {"put f.txt 1,2,", "put f.txt a,2,", "put f.txt \xff; put f.txt 1,2,", "put f.txt 1,b,", "f.txt=1,b, fCOPY.txt=a,2,!content"},
	} {
		t.Run(name, func(t *testing.T) {
			ana, bo := pair(t, c.start)
			ana.run(c.ana)
			bo.run(c.bo)
			ana.pull()
			ana.run(c.then)
			bo.pull()
			ana.expect(c.want)
			bo.expect(c.want)
			ana.matchesModel(ana.Replica, ana.log)
		})
	}
}

func TestACopyIsPutOverItsOriginal(t *testing.T) {
	for kind, want := range map[api.OpKind]string{api.OpDelete: "f=a", api.OpMove: "f=a g=a"} {
		ana, bo := pair(t, "put f 0")
		ana.run("put f a")
		bo.run("put f b")
		ana.pull()
		original, copied := ana.find("f"), ana.find("f"+copyLabel)
		save := ana.save(api.OpUpdate, original.ID, "a")
		save.Base = original.Revision.Version
		then := Change{Op: api.Op{Kind: kind, Node: copied.ID, Base: copied.Revision.Version}}
		if kind == api.OpMove {
			then.To = ana.placeAt("g")
		}
		ana.do(save, then)
		ana.expect(want)
	}
}

func TestALateDeleteBringsNothingBack(t *testing.T) {
	ana, bo := pair(t, "mkdir d; put d/f 0")
	seen := ana.find("d/f")
	bo.run("put d/f 1; rm d/f; rm d")
	ana.pull()
	ana.do(Change{Op: api.Op{Kind: api.OpDelete, Node: seen.ID, Base: seen.Revision.Version}, Revision: &seen.Revision})
	ana.expect("")
}

func TestChangesThatDoNotFit(t *testing.T) {
	ana, _ := pair(t, "mkdir d; put f 0")
	dir, file, unknown := ana.find("d").ID, ana.find("f").ID, core.NodeID(ana.newID())
	for _, c := range []struct {
		api.Op
		want api.ConflictReason
	}{
		{api.Op{Kind: api.OpDelete, Node: unknown}, api.ConflictNoNode},
		{api.Op{Kind: api.OpDelete, Node: root}, api.ConflictNoNode},
		{api.Op{Kind: api.OpUpdate, Node: dir}, api.ConflictWrongKind},
		{api.Op{Kind: api.OpMkdir, Node: file, To: ana.placeAt("g")}, api.ConflictWrongKind},
		{api.Op{Kind: api.OpMove, Node: dir, To: ana.placeAt("f/g")}, api.ConflictNoParent},
		{api.Op{Kind: api.OpMove, Node: dir}, api.ConflictNoParent},
		{api.Op{Kind: api.OpMove, Node: dir, To: ana.placeAt("a:b")}, ""},
		{api.Op{Kind: "shred", Node: file}, ""},
	} {
		_, err := ana.author().Write(ana.State, []Change{{Op: c.Op}})
		if refusal, is := errors.AsType[*ChangeError](err); is && refusal.Reason != c.want || !is && (c.want != "" || !errors.Is(err, ErrInvalid)) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func numbered(changed func(line int) bool) string {
	var text strings.Builder
	for i := range 2000 {
		if changed(i) {
			text.WriteString("new ")
		}
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestAFullWeaveStartsFromANewSeed(t *testing.T) {
	ana, bo := pair(t, "")
	first := ana.put("f.txt", numbered(func(int) bool { return false }))[0]
	full := ana.put("f.txt", numbered(func(i int) bool { return i < 1360 && i%4 == 1 }))[0]
	bo.pull()
	byAna := ana.put("f.txt", numbered(func(i int) bool { return i < 1400 && i%4 == 1 }))[0]
	byBo := bo.put("f.txt", numbered(func(i int) bool { return (i < 1360 || i > 1900) && i%4 == 1 }))[0]
	if full.Content.Seed != first.Content.Manifest || byAna.Content.Seed != full.Content.Manifest || byBo.Content.Seed != full.Content.Manifest {
		t.Error("the seeds are not the first text, and then the full one")
	}
	ana.pull()
	ana.expect("f.txt=" + strings.ReplaceAll(numbered(func(i int) bool { return (i < 1400 || i > 1900) && i%4 == 1 }), "\n", ","))
	if op := ana.put("f.txt", numbered(func(i int) bool { return i%2 == 0 }))[0]; op.Kind != SetContent {
		t.Errorf("a change of too many lines for any weave is %v", op.Kind)
	}
}

func TestTextsThatCanNeverMergeAreBothKept(t *testing.T) {
	ana, bo := pair(t, "put f.txt 1,2,3,")
	ana.run("put f.txt a,2,3,")
	bo.put("f.txt", "1\n2\nb\n")[0].Content.Weave[0].Count++
	ana.pull()
	ana.expect("f.txt=1,2,b, fCOPY.txt=a,2,3,!content")
	ana.Replica = ana.reload(ana.Replica)
	ana.expect("f.txt=1,2,b, fCOPY.txt=a,2,3,!content")

	ana, bo = pair(t, "put f.txt 1,")
	ana.put("f.txt", strings.Repeat("a", weave.MaxBytes))
	bo.put("f.txt", strings.Repeat("b", weave.MaxBytes))
	if ana.pull(); len(treeOf(ana.Replica)) != 2 {
		t.Error("texts that are too long together were merged")
	}
}

func TestATextThatCannotBeReadMergesLater(t *testing.T) {
	ana, bo := pair(t, "put f.txt 1,2,3,")
	ana.run("put f.txt a,2,3,")
	ana.must(ana.Apply(bo.put("f.txt", "1\n2\nb\n")[0]))
	if _, err := ana.Project(shelf{}); !errors.Is(err, core.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	ana.expect("f.txt=1,2,b,")
	ana.pull()
	ana.expect("f.txt=a,2,b,")
}

func renaming(from, to core.ReplicaID) func(core.OpID) core.OpID {
	return func(id core.OpID) core.OpID {
		if id.Replica == from {
			id.Replica = to
		}
		return id
	}
}

func TestRenamingThatReordersLinesMakesAWholeSave(t *testing.T) {
	for name, want := range map[string]string{"al": "f.txt=b,a,1,2,c,4,d,", "zoe": "f.txt=b,1,2,3,4,d, fCOPY.txt=b,a,1,2,c,4,5,!content"} {
		ana, bo := pair(t, "put f.txt 1,2,3,4,5,")
		ana.run("put f.txt a,1,2,3,4,5,")
		bo.run("put f.txt b,1,2,3,4,5,")
		ana.pull()
		ana.run("put f.txt b,a,1,2,c,4,5,")
		bo.run("mkdir d; rm d; put f.txt b,1,2,3,4,d,")
		rescuer := ana.join(name)
		for _, op := range ana.log {
			ana.must(rescuer.Apply(op.Renamed(renaming(ana.id, rescuer.id))))
		}
		ana.deliver(rescuer.Replica)
		rescuer.expect(want)
	}
}

func TestRenamedOpsAreValidAndLoseNothing(t *testing.T) {
	eachSeed(t, func(w *team) {
		var ops []Op
		for _, op := range w.work().log {
			op = op.Renamed(renaming(w.members[0].id, core.ReplicaID{'z'}))
			renamed, err := Decode(op.Encode())
			w.must(err)
			ops = append(ops, renamed)
		}
		r := w.replay(ops)
		w.matchesModel(r, ops)
		lost := maps.Clone(w.kept)
		for _, n := range treeOf(r) {
			seen := map[string]bool{}
			for line := range strings.Lines(string(w.texts[n.Manifest])) {
				if seen[line] && w.kept[line] {
					w.Fatalf("%q is twice in %q", line, w.texts[n.Manifest])
				}
				seen[line], lost[line] = true, false
			}
		}
		if slices.Contains(slices.Collect(maps.Values(lost)), true) {
			w.Fatalf("lost: %v", lost)
		}
	})
}
