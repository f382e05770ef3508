package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server"
)

// studio is a live space, and every file that a test has written for it.
type studio struct {
	*rig
	core.Space
	files library
}

// library is an oplog.Texts that has every text.
type library map[core.BlobID][]byte

func (l library) Read(id core.BlobID) ([]byte, error) { return l[id], nil }

func (l library) Write(data []byte) (core.BlobID, error) {
	parts := blobsOf(string(data))
	id := parts[len(parts)-1].ID
	l[id] = data
	return id, nil
}

func blobsOf(text string) []core.Blob {
	if text == "" {
		return []core.Blob{manifestOf()}
	}
	return []core.Blob{chunk(text), manifestOf(chunk(text))}
}

func (r *rig) newStudio(name string) *studio {
	space, err := r.server.AddSpace(r.t.Context(), name)
	must(r.t, err)
	return &studio{r, space, library{}}
}

// inStudio runs a test on a fake clock, with two members who may write.
func inStudio(t *testing.T, test func(t *testing.T, s *studio, ana, bo *client)) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		s := r.newStudio("studio")
		test(t, s, s.admit(ana), s.admit(r.newUser("bo")))
	})
}

func (s *studio) user(c *client) core.UserID {
	user, err := s.meta.UserByName(s.t.Context(), c.space.Username)
	must(s.t, err)
	return user.ID
}

func (s *studio) grant(c *client, scope core.Scope) {
	must(s.t, s.meta.Grant(s.t.Context(), core.Member{Space: s.ID, User: s.user(c), Scope: scope}))
}

// admit returns the same device as a member, whose requests go to the studio.
func (s *studio) admit(c *client) *client {
	s.grant(c, core.ScopeWrite)
	return s.on(s.server, c)
}

func (s *studio) on(host *server.Server, c *client) *client { return c.via(doorway{host, s.Name}) }

type doorway struct {
	*server.Server
	space string
}

func (d doorway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = "/api/v1/spaces/"+d.space+"/"+strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/api/v1/"), "spaces/me/"), ""
	d.Server.ServeHTTP(w, r)
}

// pipe is the server's end of a connection. A write waits while the client has not read those before it.
type pipe struct{ in, out chan []byte }

func (p pipe) Read(ctx context.Context) ([]byte, error) {
	select {
	case frame, open := <-p.in:
		if !open {
			return nil, io.EOF
		}
		return frame, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p pipe) Write(ctx context.Context, frame []byte) error {
	select {
	case p.out <- frame:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p pipe) Close() error { close(p.out); return nil }

// peer is a replica that has only what the server has forwarded to it, when it cared to read that.
type peer struct {
	*client
	*oplog.Replica
	studio  *studio
	id      core.ReplicaID
	counter int64
	at      core.Position
	conn    pipe
	blobs   []core.Blob // that it has been sent
	digests int
}

func (s *studio) enrol(c *client) *peer {
	p := &peer{client: c, studio: s, id: decode[api.Enrolled](c.send("POST", "replicas", nil)).Replica}
	base := c.get("base").is(http.StatusOK)
	must(s.t, json.Unmarshal([]byte(base.Header().Get(api.HeaderBasePosition)), &p.at))
	var err error
	p.Replica, err = oplog.Load(base.Body.Bytes())
	must(s.t, err)
	p.project()
	return p
}

func (s *studio) join(c *client) *peer {
	p := s.enrol(c)
	p.dial()
	p.until(oplog.Digested)
	return p
}

func (p *peer) project() {
	_, err := p.Project(p.studio.files)
	must(p.t, err)
}

func (p *peer) dial() {
	conn, door := pipe{make(chan []byte, 64), make(chan []byte, 4)}, p.handler.(doorway)
	token := strings.TrimPrefix(p.header.Get("Authorization"), "Bearer ")
	go func() { _ = door.ServeSession(p.t.Context(), token, door.space, conn) }()
	p.conn = conn
	p.say(oplog.Frame{Kind: oplog.Hello, Replica: p.id, At: p.at})
}

func (p *peer) say(frame oplog.Frame) { p.conn.in <- frame.Encode() }

// next takes in one frame, and holds each digest against its own.
func (p *peer) next() oplog.Frame {
	p.t.Helper()
	var data []byte
	select {
	case data = <-p.conn.out:
	case <-time.After(time.Hour):
	}
	frame, err := oplog.DecodeFrame(data)
	if err != nil {
		p.t.Fatalf("no frame came: %v\n%s", err, &p.studio.log)
	}
	switch frame.Kind {
	case oplog.Ping:
		p.say(oplog.Frame{Kind: oplog.Pong})
	case oplog.Committed:
		for _, encoded := range frame.Ops {
			op, err := oplog.Decode(encoded)
			must(p.t, err)
			must(p.t, p.Apply(op))
		}
		if p.blobs = append(p.blobs, frame.Blobs...); !frame.More {
			p.at = frame.At
			p.project()
			if p.at.Seq > 0 && p.Frontier().Commit() != p.at.Commit {
				p.t.Fatalf("the ops do not lead to commit %d", p.at.Seq)
			}
		}
	case oplog.Digested:
		if p.digests++; frame.At.Seq != p.at.Seq || fmt.Sprint(frame.Digest) != fmt.Sprint(p.Sums().Digest()) {
			p.t.Fatalf("the digest at %d is not that of the ops up to %d", frame.At.Seq, p.at.Seq)
		}
	}
	return frame
}

func (p *peer) until(kind oplog.FrameKind) oplog.Frame {
	p.t.Helper()
	for {
		if frame := p.next(); frame.Kind == kind {
			return frame
		} else if frame.Kind == oplog.Bye {
			p.t.Fatalf("the session ended: %s, %s\n%s", frame.Reason, frame.Message, &p.studio.log)
		}
	}
}

func (p *peer) catchUp() {
	p.t.Helper()
	p.say(oplog.Frame{Kind: oplog.AskDigest})
	p.until(oplog.Digested)
}

func (p *peer) lookUp(path core.Path) oplog.Node {
	for n := range p.Nodes() {
		if p.Path(n.ID) == path {
			return n
		}
	}
	return oplog.Node{ID: p.Root()}
}

// offer is a push that has not been sent.
type offer struct {
	ops   []oplog.Op
	blobs []core.Blob
}

// author writes edits, as [parseEdits] reads them, on the tree that the peer has. None may depend on another.
func (p *peer) author(lines ...string) (o offer) {
	p.t.Helper()
	var changes []oplog.Change
	placeOf := func(path core.Path) core.Place {
		folder, name := path.Split()
		return core.Place{Parent: p.lookUp(folder).ID, Name: name}
	}
	var remove func(oplog.Node)
	remove = func(n oplog.Node) {
		for _, child := range p.sorted() {
			if child.Parent == n.ID {
				remove(child)
			}
		}
		changes = append(changes, oplog.Change{Op: api.Op{Kind: api.OpDelete, Node: n.ID, Base: versionOf(n)}})
	}
	for _, e := range parseEdits(lines...) {
		c := oplog.Change{Op: api.Op{Kind: api.OpMkdir, Node: core.NewID[core.NodeID]()}, Size: int64(len(e.Content))}
		switch e.Kind {
		case api.EditMkdir:
			c.To = placeOf(e.Path)
		case api.EditCreate:
			c.Kind, c.To = api.OpCreate, placeOf(e.Path)
		case api.EditSetContent:
			n := p.lookUp(e.Path)
			c.Kind, c.Node, c.Base = api.OpUpdate, n.ID, versionOf(n)
		case api.EditMove:
			c.Kind, c.Node, c.To = api.OpMove, p.lookUp(e.Path).ID, placeOf(e.To)
		case api.EditDelete:
			remove(p.lookUp(e.Path))
			continue
		}
		if e.Content != nil {
			id, _ := p.studio.files.Write(e.Content)
			c.Version, o.blobs = api.NewVersion{ID: core.NewID[core.VersionID](), Manifest: id}, append(o.blobs, blobsOf(string(e.Content))...)
		}
		changes = append(changes, c)
	}
	author := oplog.Author{
		Replica: p.id, Name: "laptop", Now: time.Now(), Deps: append(p.Frontier(), p.Last(p.id)), After: p.counter,
		Texts: p.studio.files, Merges: oplog.Merges{"*.txt"}.Match,
	}
	var err error
	o.ops, err = author.Write(p.State, changes)
	must(p.t, err)
	p.counter = o.ops[len(o.ops)-1].ID.Counter
	return o
}

func versionOf(n oplog.Node) (id core.VersionID) {
	if n.Revision.Content != nil {
		id = n.Revision.Version
	}
	return id
}

func (p *peer) offer(o offer) {
	frame := oplog.Frame{Kind: oplog.Push, Blobs: o.blobs}
	for _, op := range o.ops {
		frame.Ops = append(frame.Ops, op.Encode())
	}
	p.say(frame)
}

// verdict reads until the ops have come back, which gives no reason, or are refused.
func (p *peer) verdict(o offer) oplog.Reason {
	p.t.Helper()
	for {
		frame := p.next()
		if frame.Reason != "" || frame.Kind == oplog.Committed && !frame.More && p.Has(o.ops[len(o.ops)-1].ID) {
			return frame.Reason
		}
	}
}

func (p *peer) push(o offer) oplog.Reason {
	p.t.Helper()
	p.offer(o)
	return p.verdict(o)
}

func (p *peer) save(lines ...string) {
	p.t.Helper()
	if reason := p.push(p.author(lines...)); reason != "" {
		p.t.Fatalf("%.200q: %s\n%s", lines, reason, &p.studio.log)
	}
}

func (p *peer) sorted() []oplog.Node {
	return slices.SortedFunc(p.Nodes(), func(a, b oplog.Node) int { return strings.Compare(string(p.Path(a.ID)), string(p.Path(b.ID))) })
}

// randomEdit returns one that fits the peer's tree. Names are few, so that they clash.
func (p *peer) randomEdit(random *rand.Rand, names int) string {
	for {
		nodes, folders := p.sorted(), []core.Path{""}
		for _, n := range nodes {
			if n.Dir {
				folders = append(folders, p.Path(n.ID))
			}
		}
		free := folders[random.IntN(len(folders))].Join(fmt.Sprint("n", random.IntN(names), []string{"", ".txt", ".txt"}[random.IntN(3)]))
		if p.lookUp(free).ID != p.Root() {
			names++
			continue
		}
		choice := random.IntN(10)
		if len(nodes) < 4 || choice == 0 {
			return []string{"mkdir " + string(free), "create " + string(free) + " a\nb\nc\nd\n"}[random.IntN(2)]
		}
		n := nodes[random.IntN(len(nodes))]
		switch path := string(p.Path(n.ID)); {
		case strings.Contains(path, " "): // parseEdits could not read it
		case choice == 1:
			return "delete " + path
		case choice < 5 && !strings.HasPrefix(string(free), path+"/"):
			return "move " + path + " " + string(free)
		case !n.Dir:
			lines := slices.Collect(strings.Lines(string(p.studio.files[n.Revision.Manifest])))
			return "set-content " + path + " " + strings.Join(slices.Insert(lines, random.IntN(len(lines)+1), fmt.Sprintln(random.Int())), "")
		}
	}
}

// recompute applies the whole log to an empty replica.
func (s *studio) recompute(c *client) *oplog.Replica {
	fresh := oplog.NewReplica(s.Root)
	for after := (api.LoggedOp{}); ; {
		page := decode[api.LogPage](c.get(fmt.Sprintf("log?after_seq=%d&after_index=%d", after.Seq, after.Index)))
		if len(page.Ops) == 0 {
			_, err := fresh.Project(s.files)
			must(s.t, err)
			return fresh
		}
		for _, after = range page.Ops {
			op, err := oplog.Decode(after.Data)
			must(s.t, err)
			must(s.t, fresh.Apply(op))
		}
	}
}

// checkDerived holds all that a server derives against the log.
func (s *studio) checkDerived(c *client) {
	s.t.Helper()
	synctest.Wait()
	fresh := s.recompute(c)
	var want, got []string
	var tally api.Status
	for n := range fresh.Nodes() {
		var content oplog.Content
		if !n.Dir {
			content, tally.Files, tally.Bytes = *n.Revision.Content, tally.Files+1, tally.Bytes+n.Revision.Size
			expect(c, c.get("nodes/"+n.ID.String()+"/content").Body.String(), string(s.files[content.Manifest]))
		}
		want = append(want, fmt.Sprint(n.ID, n.Place, n.Dir, content.Version, content.Manifest, content.Size))
	}
	for _, n := range decode[api.Page](c.get("tree")).Nodes {
		got = append(got, fmt.Sprint(n.ID, n.Place, n.Kind == core.KindDir, n.Version.ID, n.Version.Manifest, n.Version.Size))
	}
	for _, conflict := range fresh.Conflicts() {
		want = append(want, fmt.Sprint(fresh.Path(conflict.Node), strings.Replace(string(conflict.Kind), "content", "copy", 1)))
	}
	for _, clash := range c.all("conflicts?limit=3", nil).Conflicts {
		got = append(got, fmt.Sprint(clash.Path, string(clash.Reason)))
	}
	slices.Sort(want)
	slices.Sort(got)
	status := decode[api.Status](c.get("status"))
	if !slices.Equal(got, want) || status.Files != tally.Files || status.Bytes != tally.Bytes || !slices.Equal(status.Frontier, fresh.Frontier()) {
		s.t.Fatalf("the server has %+v\n%s\nand the log gives %+v\n%s", status, strings.Join(got, "\n"), tally, strings.Join(want, "\n"))
	}
	if !bytes.Equal(c.get("base").Body.Bytes(), fresh.Snapshot()) {
		s.t.Fatal("the server's state is not what the log gives")
	}
}

func seeds(t *testing.T, count uint64, test func(*testing.T, *rand.Rand)) {
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}
