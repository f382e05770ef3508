package oplog

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// mill makes ops without an Author, from ten replicas that take turns at random.
type mill struct {
	*space
	*Replica
	turns *rand.Rand
	last  []core.OpID
	files []core.NodeID
}

func newMill(t testing.TB) *mill {
	return &mill{space: newSpace(t), Replica: NewReplica(root), turns: rand.New(rand.NewPCG(1, 2))}
}

func (m *mill) apply(op Op) {
	op.ID, op.Deps = core.OpID{Counter: 1, Replica: core.ReplicaID{byte(1 + m.turns.IntN(10))}}, m.last
	if len(m.last) > 0 {
		op.ID.Counter += m.last[0].Counter
	}
	m.must(m.Apply(op))
	m.last = []core.OpID{op.ID}
}

func (m *mill) content() *Content {
	version := m.newID()
	return &Content{Version: version, Manifest: core.HashBlob(version[:]), Author: "ana"}
}

func (m *mill) create(name string) {
	m.files = append(m.files, m.newID())
	m.apply(Op{Kind: Create, Node: m.files[len(m.files)-1], To: core.Place{Parent: root, Name: name}, Content: m.content()})
}

func (m *mill) saveAny() {
	id := pick(m.turns, m.files)
	m.apply(Op{Kind: SetContent, Node: id, Contents: idsOf(m.entries[id].contents), Content: m.content()})
}

func (m *mill) cycle() {
	x, y := core.NodeID(m.newID()), core.NodeID(m.newID())
	atX, atY := core.Place{Parent: root, Name: x.String()}, core.Place{Parent: root, Name: y.String()}
	m.apply(Op{Kind: Create, Dir: true, Node: x, To: atX})
	m.apply(Op{Kind: Create, Dir: true, Node: y, To: atY})
	m.apply(m.entries[x].moveFrom(atX, y))
	m.apply(m.entries[y].moveFrom(atY, x))
}

func (e *entry) moveFrom(prior core.Place, into core.NodeID) Op {
	return Op{Kind: Move, Node: e.id, To: core.Place{Parent: into, Name: "in"}, Prior: prior, Places: e.placeIDs()}
}

// The measure is the nodes that are looked at again, and the memory that is asked for.
func TestAnOpCostsWhatItChanges(t *testing.T) {
	for name, c := range map[string]struct {
		times int
		fill  func(*mill)
	}{
		"files in one folder": {100_000, func(m *mill) { m.create(fmt.Sprint(m.ids)) }},
		"files of one name":   {5000, func(m *mill) { m.create("a") }},
		"cycles":              {2000, (*mill).cycle},
		"copies": {5000, func(m *mill) {
			m.create("a")
			m.apply(Op{Kind: SetContent, Node: m.files[len(m.files)-1], Content: m.content()})
		}},
	} {
		m := newMill(t)
		for range c.times {
			c.fill(m)
		}
		m.deliver(m.Replica)
		ana, folder := m.join("ana"), core.NodeID(m.newID())
		ana.Replica = m.Replica
		step := Change{Op: api.Op{Kind: api.OpMkdir, Node: folder, To: core.Place{Parent: root, Name: "new"}}}
		if allocations := testing.AllocsPerRun(1, func() { ana.do(step); step.Kind = api.OpMove }); allocations > 500 {
			t.Errorf("%s: a move took %v allocations", name, allocations)
		}
		m.last = m.Frontier()
		m.apply(m.entries[folder].moveTo(core.Place{Parent: root, Name: "a"}))
		if changed := m.deliver(m.Replica); len(changed) != 1 {
			t.Errorf("%s: a move changed %d nodes", name, len(changed))
		}
	}
}

func TestThousandsOfHeadsAllShow(t *testing.T) {
	m := newMill(t)
	m.create("f")
	for range 2000 {
		m.apply(Op{Kind: SetContent, Node: m.files[0], Content: m.content()})
	}
	if m.deliver(m.Replica); len(treeOf(m.Replica)) != 2001 {
		t.Errorf("%d show", len(treeOf(m.Replica)))
	}
	m.saveAny()
	if m.deliver(m.Replica); len(treeOf(m.Replica)) != 1 {
		t.Errorf("%d show after a save that supersedes them all", len(treeOf(m.Replica)))
	}
}

// BenchmarkHistory has one tree of 5,000 files, with a short history and a long one.
func BenchmarkHistory(b *testing.B) {
	for _, ops := range []int{10_000, 1_000_000} {
		m := newMill(b)
		for i := range ops {
			if i < 5000 {
				m.create(fmt.Sprintf("file %d.psd", i))
			} else {
				m.saveAny()
			}
		}
		m.deliver(m.Replica)
		snapshot := m.Snapshot()
		b.Run(fmt.Sprint("snapshot/", ops), func(b *testing.B) {
			for b.Loop() {
				m.Snapshot()
			}
			b.ReportMetric(float64(len(snapshot)), "bytes")
		})
		b.Run(fmt.Sprint("load/", ops), func(b *testing.B) {
			for b.Loop() {
				r, err := Load(snapshot)
				if err != nil {
					b.Fatal(err)
				}
				m.deliver(r)
			}
		})
		b.Run(fmt.Sprint("apply/", ops), func(b *testing.B) {
			for b.Loop() {
				if m.last[0].Counter >= int64(ops+2000) { // the short history must stay short
					b.StopTimer()
					m.Replica, _ = Load(snapshot)
					m.last = m.Frontier()
					m.deliver(m.Replica)
					b.StartTimer()
				}
				m.saveAny()
				m.deliver(m.Replica)
			}
		})
	}
}
