package oplog

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

var root = core.NodeID{0: 0xff}

// shelf is Texts in memory, with a text's hash for its manifest.
type shelf map[core.BlobID][]byte

func (s shelf) Read(manifest core.BlobID) ([]byte, error) {
	data, found := s[manifest]
	if !found {
		return nil, core.ErrNotFound
	}
	return data, nil
}

func (s shelf) Write(data []byte) (core.BlobID, error) { return s.put(string(data)), nil }

func (s shelf) put(text string) core.BlobID {
	id := core.HashBlob([]byte(text))
	s[id] = []byte(text)
	return id
}

// space is what its members share.
type space struct {
	testing.TB
	texts shelf
	log   []Op // in the order that they were written
	ids   uint64
}

func newSpace(t testing.TB) *space { return &space{TB: t, texts: shelf{}} }

func (s *space) must(err error) {
	if err != nil {
		s.Helper()
		s.Fatal(err)
	}
}

func (s *space) newID() (id [16]byte) {
	s.ids++
	binary.BigEndian.PutUint64(id[8:], s.ids)
	return id
}

func (s *space) save(kind api.OpKind, node core.NodeID, text string) Change {
	return Change{Op: api.Op{Kind: kind, Node: node, Version: api.NewVersion{ID: s.newID(), Manifest: s.texts.put(text)}}, Size: int64(len(text))}
}

// replay returns a projected replica of the ops.
func (s *space) replay(ops []Op) *Replica {
	r := NewReplica(root)
	s.deliver(r, ops...)
	return r
}

func (s *space) deliver(r *Replica, ops ...Op) (changed []core.NodeID) {
	_, err := r.Receive(ops...)
	s.must(err)
	changed, err = r.Project(s.texts)
	s.must(err)
	return changed
}

// member is an author with a replica of their own.
type member struct {
	*space
	*Replica
	name string
	id   core.ReplicaID
}

// join adds a member, whose ID is in the order of their name.
func (s *space) join(name string) *member {
	m := &member{space: s, Replica: NewReplica(root), name: name}
	copy(m.id[:], name)
	return m
}

func (m *member) author() Author {
	return Author{Replica: m.id, Name: m.name, Now: time.Unix(0, 0), Deps: m.Frontier(), Texts: m.texts, Merges: Merges{"*.txt"}.Match}
}

// do writes changes, and takes their ops in by way of their stored form.
func (m *member) do(changes ...Change) []Op {
	m.Helper()
	ops, err := m.author().Write(m.State, changes)
	m.must(err)
	for i := range ops {
		ops[i], err = Decode(ops[i].Encode())
		m.must(err)
		m.must(m.Apply(ops[i]))
	}
	m.log = append(m.log, ops...)
	m.deliver(m.Replica)
	return ops
}

func (m *member) pull() { m.deliver(m.Replica, m.log...) }

// known returns the ops that the member has, in order.
func (m *member) known() []Op {
	return slices.DeleteFunc(slices.Clone(m.log), func(op Op) bool { return !m.Has(op.ID) })
}

// shown is what a person sees of a node.
type shown struct {
	core.Place
	Dir      bool
	Manifest core.BlobID
}

func (s shown) String() string {
	return fmt.Sprintf("%x/%s %.3x", s.Parent[14:], s.Name, s.Manifest[:])
}

func show(n Node) shown {
	if n.Dir {
		return shown{Place: n.Place, Dir: true}
	}
	return shown{Place: n.Place, Manifest: n.Revision.Manifest}
}

type tree map[core.NodeID]shown

func treeOf(r *Replica) tree {
	all := tree{}
	for n := range r.Nodes() {
		all[n.ID] = show(n)
	}
	return all
}

// differences is empty if the trees are equal.
func (t tree) differences(want tree) (all []string) {
	for id, got := range t {
		if got != want[id] {
			all = append(all, fmt.Sprintf("%x is %v, want %v", id[14:], got, want[id]))
		}
	}
	for id := range want {
		if _, found := t[id]; !found {
			all = append(all, fmt.Sprintf("%x is missing, want %v", id[14:], want[id]))
		}
	}
	return all
}

// holds reports whether a node is the folder, or below it.
func (t tree) holds(folder, id core.NodeID) bool {
	for range len(t) + 1 {
		if id == folder {
			return true
		}
		id = t[id].Parent
	}
	return false
}
