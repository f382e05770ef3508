package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/core/weave"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestABadPushHarmsNoOtherInItsGroup(t *testing.T) {
	last := func(o *offer) *oplog.Op { return &o.ops[len(o.ops)-1] }
	for name, c := range map[string]struct {
		spoil func(*studio, *peer, *offer)
		want  oplog.Reason
	}{
		"a dep that is missing": {func(_ *studio, _ *peer, o *offer) { o.ops = o.ops[1:] }, oplog.ReasonInvalid},
		"an op twice":           {func(_ *studio, _ *peer, o *offer) { o.ops = append(o.ops, o.ops[0]) }, oplog.ReasonInvalid},
		"no such node":          {func(_ *studio, _ *peer, o *offer) { last(o).Node[0]++ }, oplog.ReasonInvalid},
		"a wrong size":          {func(_ *studio, _ *peer, o *offer) { last(o).Content.Size++ }, oplog.ReasonInvalid},
		"a wrong weave":         {func(_ *studio, _ *peer, o *offer) { last(o).Content.Weave = weave.Weave{{Count: 9}} }, oplog.ReasonInvalid},
		"a version again": {func(_ *studio, p *peer, o *offer) {
			last(o).Content.Version = p.lookUp("a.txt").Revision.Version
		}, oplog.ReasonInvalid},
		"a wrong hash": {func(_ *studio, _ *peer, o *offer) { o.blobs[0].Data = []byte("else") }, oplog.ReasonInvalid},
		"no blobs":     {func(_ *studio, _ *peer, o *offer) { o.blobs = nil }, oplog.ReasonMissingBlob},
		"no chunk":     {func(_ *studio, _ *peer, o *offer) { o.blobs = o.blobs[1:] }, oplog.ReasonMissingBlob},
		"over quota":   {func(s *studio, _ *peer, _ *offer) { must(s.t, s.meta.SetQuota(s.t.Context(), s.ID, 5)) }, oplog.ReasonQuota},
		"a reader":     {func(s *studio, p *peer, _ *offer) { s.grant(p.client, core.ScopeRead) }, oplog.ReasonReadOnly},
		"a known ID":   {func(_ *studio, p *peer, o *offer) { o.ops[0].ID, o.ops[0].Deps = p.Last(p.id), nil }, oplog.ReasonDuplicate},
	} {
		t.Run(name, func(t *testing.T) {
			inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
				bad := s.join(bo)
				bad.save("create a.txt 1\n")
				peers := []*peer{s.join(ana), s.join(ana), bad, s.join(ana)}
				offers := []offer{peers[0].author("mkdir w"), peers[1].author("mkdir x"), bad.author("mkdir X", "set-content a.txt 1\nand more\n"), peers[3].author("mkdir y")}
				c.spoil(s, bad, &offers[2])
				writing := make(chan struct{})
				s.meta.beforeApply = func() error { <-writing; return nil }
				for i, p := range peers {
					p.offer(offers[i])
					synctest.Wait()
				}
				close(writing)
				for i, p := range peers {
					expect(ana, p.verdict(offers[i]), map[int]oplog.Reason{2: c.want}[i])
				}
				expect(ana, ana.paths("versions/head/tree?"), "a.txt w x y")
				expect(ana, peers[3].at.Seq, 3)
				s.checkDerived(ana)
			})
		})
	}
}

func TestWhatWasCommittedIsNotRefusedLater(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, _ *client) {
		p := s.join(ana)
		o := p.author("create a 1")
		expect(ana, p.push(o), "")
		s.grant(ana, core.ScopeRead)
		expect(ana, p.push(o), "")
		expect(ana, p.until(oplog.Welcome).Scope, core.ScopeRead)
	})
}

func TestNothingIsRefusedWhileACommitIsInDoubt(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, _ *client) {
		p := s.join(ana)
		o := p.author("mkdir d")
		s.meta.beforeApply = func() error { return core.ErrUnavailable }
		expect(ana, p.push(o), oplog.ReasonUnavailable)
		s.grant(ana, core.ScopeRead)
		expect(ana, p.push(o), oplog.ReasonUnavailable)
		time.Sleep(time.Minute)
		expect(ana, p.push(o), oplog.ReasonReadOnly)
	})
}

// pickyMeta will not store any commit that has a folder named poison.
type pickyMeta struct {
	core.MetaStore
	writing chan struct{}
}

func (m pickyMeta) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	if <-m.writing; slices.ContainsFunc(change.Nodes, func(n core.SlottedNode) bool { return n.Name == "poison" }) {
		return core.ErrExists
	}
	return m.MetaStore.Apply(ctx, space, change)
}

func TestSharingACommit(t *testing.T) {
	for last, want := range map[string]oplog.Reason{"z": "", "poison": oplog.ReasonUnavailable} {
		inStudio(t, func(_ *testing.T, s *studio, ana, _ *client) {
			meta := pickyMeta{s.meta, make(chan struct{})}
			script := s.signIn("ana").tokenFor(api.TokenRequest{Scope: core.ScopeWrite, Space: s.Name, Name: "script"})
			host := s.start(meta, server.Options{})
			peers := []*peer{s.join(s.on(host, ana)), s.join(s.on(host, ana)), s.join(s.on(host, script)), s.join(s.on(host, ana))}
			var offers []offer
			for i, name := range []string{"w", "x", "y", last} {
				offers = append(offers, peers[i].author("mkdir "+name))
				peers[i].offer(offers[i])
				synctest.Wait()
			}
			close(meta.writing)
			for i, p := range peers {
				expect(ana, p.verdict(offers[i]), map[int]oplog.Reason{3: want}[i])
			}
			expect(ana, ana.all("history?path=y", nil).Entries[0].Device, "script")
			s.checkDerived(peers[0].client)
		})
	}
}

func TestAMoveCannotReviveWhatWasCollected(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		a := s.join(ana)
		a.save("mkdir d")
		a.save("create d/f old")
		stale := s.enrol(bo)
		move, edit, brief := stale.author("move d/f g"), stale.author("set-content d/f new"), stale.author("create d/brief 1")
		a.save("delete d")
		close(a.conn.in)
		time.Sleep(time.Hour)
		_, err := server.Collect(t.Context(), s.meta, s.backend, server.CollectOptions{})
		must(t, err)
		stale.dial()
		expect(ana, stale.push(move), oplog.ReasonMissingBlob)
		expect(ana, stale.push(offer{ops: edit.ops}), oplog.ReasonMissingBlob)

		// The trash has forgotten the folder, and must have it again for what is saved there in passing.
		made := brief.ops[0]
		gone := oplog.Op{ID: made.ID, Kind: oplog.Delete, Node: made.Node, To: made.To, Places: []core.OpID{made.ID}, Contents: []core.OpID{made.ID}}
		gone.ID.Counter++
		expect(ana, stale.push(offer{append(brief.ops, gone), brief.blobs}), "")
		expect(ana, decode[api.Found](ana.get("lookup?path=d/brief")), api.Found{Node: made.Node, Kind: core.KindFile, Deleted: true})

		expect(ana, stale.push(edit), "")
		expect(ana, ana.paths("versions/head/tree?"), "d d/f")
		s.checkDerived(ana)
	})
}

func TestNoMemberCanMakeOthersOpsTooLarge(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		p := s.join(bo)
		p.save("mkdir d")
		apart := func(count int, line string) (all offer) {
			for i := range count {
				all.ops = append(all.ops, p.author(fmt.Sprint(line, i)).ops...)
			}
			return all
		}
		expect(ana, p.push(apart(257, "move d e")), oplog.ReasonInvalid)
		expect(ana, p.push(apart(2049, "mkdir e")), oplog.ReasonInvalid)
		deep := apart(core.MaxDepth+1, "mkdir e")
		for i := range deep.ops[1:] {
			deep.ops[i+1].To.Parent = deep.ops[i].Node
		}
		expect(ana, p.push(deep), oplog.ReasonInvalid)
		expect(ana, p.push(offer{ops: deep.ops[:core.MaxDepth]}), "")
		s.checkDerived(ana)
	})
}

func TestForwarding(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		writer, near, slow, far := s.join(ana), s.join(bo), s.join(bo), s.join(s.on(s.start(s.meta, server.Options{}), bo))
		writer.save("create a bytes")
		near.until(oplog.Committed)
		far.until(oplog.Committed)
		expect(ana, fmt.Sprint(near.blobs, writer.blobs), fmt.Sprint(blobsOf("bytes"), []core.Blob{}))
		expect(ana, *decode[api.Status](ana.get("status")).Sessions, 3)

		began := time.Now()
		for i := range 280 { // more than the tail holds
			writer.save(fmt.Sprint("move a", strings.TrimPrefix(fmt.Sprint(i), "0"), " a", i+1))
		}
		expect(ana, time.Since(began), 0)
		slow.catchUp()
		expect(ana, slow.at, writer.at)
		writer.until(oplog.Digested)
		expect(ana, time.Since(began), 10*time.Minute)
	})
}

func TestBasesAndLongAbsences(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		writer, absent := s.join(ana), s.enrol(bo)
		writer.save("mkdir d")
		moves := offer{ops: writer.author("move d e").ops}
		for range 10_000 {
			op := moves.ops[len(moves.ops)-1]
			op.Deps, op.Places = []core.OpID{op.ID}, []core.OpID{op.ID}
			op.ID.Counter++
			moves.ops = append(moves.ops, op)
		}
		for ops := range slices.Chunk(moves.ops, 5000) {
			expect(ana, writer.push(offer{ops: ops}), "")
			synctest.Wait()
		}
		expect(ana, writer.digests, 2)
		space, err := s.meta.Space(t.Context(), s.ID)
		must(t, err)
		expect(ana, space.Base.Seq, 3)
		s.checkDerived(s.on(s.start(s.meta, server.Options{}), ana))

		absent.dial()
		expect(ana, absent.until(oplog.Bye).Reason, oplog.ReasonBehind)

		s.backend.afterGet = func(read []byte) { read[len(read)-1]++ }
		expect(ana, s.enrol(s.on(s.start(s.meta, server.Options{}), bo)).Last(writer.id), writer.Last(writer.id))
	})
}

func TestWhatEndsASession(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*studio, *peer) error
		want oplog.Reason
	}{
		"a revoked member": {func(s *studio, p *peer) error { return s.meta.Revoke(s.t.Context(), s.ID, s.user(p.client)) }, oplog.ReasonRevoked},
		"a revoked device": {func(s *studio, p *peer) error { return s.meta.RevokeDevice(s.t.Context(), p.device, time.Now()) }, oplog.ReasonRevoked},
		"a disabled user":  {func(s *studio, p *peer) error { return s.meta.SetDisabled(s.t.Context(), s.user(p.client), true) }, oplog.ReasonRevoked},
		"a removed space":  {func(s *studio, _ *peer) error { return s.meta.RemoveSpace(s.t.Context(), s.ID) }, oplog.ReasonRevoked},
		"a new epoch":      {func(s *studio, _ *peer) error { return s.meta.SetEpoch(s.t.Context(), s.ID, core.NewID[core.Epoch]()) }, oplog.ReasonDiverged},
		"a lost commit":    {func(_ *studio, p *peer) error { p.at.Commit[0]++; p.dial(); return nil }, oplog.ReasonDiverged},
		"a later commit":   {func(_ *studio, p *peer) error { p.at.Seq++; p.dial(); return nil }, oplog.ReasonDiverged},
		"a bad frame":      {func(_ *studio, p *peer) error { p.conn.in <- []byte("hello"); return nil }, oplog.ReasonInvalid},
		"a stop":           {func(s *studio, _ *peer) error { s.server.Close(); return nil }, oplog.ReasonUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			inStudio(t, func(t *testing.T, s *studio, _, bo *client) {
				p := s.join(bo)
				p.save("mkdir d")
				began := time.Now()
				must(t, c.end(s, p))
				expect(bo, p.next().Reason, c.want)
				if _, open := <-p.conn.out; open || time.Since(began) > 2*time.Second {
					t.Errorf("after %v it is open: %v", time.Since(began), open)
				}
			})
		})
	}
}

func TestASessionOnAWebSocket(t *testing.T) {
	r := newRig(t)
	s := r.newStudio("studio")
	ana := s.admit(r.newUser("ana"))
	p, web := s.enrol(ana), httptest.NewServer(r.server)
	defer web.Close()
	ws, opened, err := websocket.Dial(t.Context(), web.URL+"/api/v1/spaces/studio/live", &websocket.DialOptions{HTTPHeader: ana.header}) //nolint:bodyclose // Dial does.
	must(t, err)
	defer ws.CloseNow() //nolint:errcheck // The server has closed it.
	must(t, described.check(ana.request("GET", "spaces/studio/live", nil), nil, &httptest.ResponseRecorder{Code: opened.StatusCode, Body: httptest.NewRecorder().Body}))
	hear := func(want oplog.FrameKind) {
		_, data, err := ws.Read(t.Context())
		must(t, err)
		frame, err := oplog.DecodeFrame(data)
		must(t, err)
		expect(ana, frame.Kind, want)
	}
	must(t, ws.Write(t.Context(), websocket.MessageBinary, (&oplog.Frame{Kind: oplog.Hello, Replica: p.id, At: p.at}).Encode()))
	hear(oplog.Welcome)
	hear(oplog.Digested)
	o := p.author("create large " + strings.Repeat("x", 3<<20))
	must(t, ws.Write(t.Context(), websocket.MessageBinary, (&oplog.Frame{Kind: oplog.Push, Ops: [][]byte{o.ops[0].Encode()}, Blobs: o.blobs}).Encode()))
	hear(oplog.Committed)
	r.server.Close()
	hear(oplog.Bye)

	ana.get("live").refused(api.CodeInvalid, "WebSocket")
	ana.header.Set("Origin", web.URL)
	ana.get("live").refused(api.CodeForbidden, "web page")
}

func TestARefusedPushLeavesACopyAsItWas(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		a := s.join(ana)
		a.save("create art 0")
		b := s.join(bo)
		a.save("set-content art ana")
		b.save("set-content art bo")
		o := b.author("create usurper " + strings.Repeat("x", 100))
		o.ops[0].Node = b.Conflicts()[0].Node
		must(t, s.meta.SetQuota(t.Context(), s.ID, 10))
		expect(ana, b.push(o), oplog.ReasonQuota)
		s.checkDerived(ana)
	})
}

func TestAStaleWriteToACopyThatHasGone(t *testing.T) {
	inStudio(t, func(_ *testing.T, _ *studio, ana, bo *client) {
		first := ana.edit("create art 0")
		ana.edit("set-content art ana")
		written := decode[api.Written](bo.writeOn(first, "", parseEdits("set-content art bo")...))
		copied := written.Conflicts[0]
		expect(ana, fmt.Sprint(copied.Reason, " ", copied.Original), "copy art")
		ana.writeOn(string(written.Version), "", api.Edit{Kind: api.EditDelete, Node: copied.ID}).is(http.StatusOK)
		expect(ana, ana.paths("versions/head/tree?"), "art")
		expect(ana, len(ana.all("conflicts?v="+string(written.Version), nil).Conflicts), 1)
		bo.writeOn(string(written.Version), "", api.Edit{Kind: api.EditSetContent, Node: copied.ID, Content: []byte("kept")}).is(http.StatusOK)
		expect(ana, ana.file("head", copied.Path).Body.String(), "kept")
		ana.writeOn(first, "", api.Edit{Kind: api.EditCreate, Path: "new", Blob: chunk("absent").ID}).refused(api.CodeConflict, "missing_manifest")
	})
}

func TestEachAuthorsOwnBytesCanBeRestored(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		a := s.join(ana)
		a.save("create a.txt 1\n2\n3\n")
		b := s.join(bo)
		a.save("set-content a.txt ana\n2\n3\n")
		b.save("set-content a.txt 1\n2\nbo\n")
		file := "nodes/" + a.lookUp("a.txt").ID.String()
		versions := decode[api.History](ana.get(file + "/history")).Versions
		expect(ana, len(versions), 4)
		ana.post(file+"/restore", api.Restore{Version: versions[1].ID}).is(http.StatusOK)
		expect(ana, ana.file("head", "a.txt").Body.String(), "1\n2\nbo\n")
		ana.edit("delete a.txt")
		ana.post(file+"/restore", api.Restore{}).is(http.StatusOK)
		s.checkDerived(ana)
	})
}

func TestABurstInALiveSpace(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, _ *client) {
		p := s.join(ana)
		for _, verb := range []string{"create", "set-content"} {
			var lines []string
			for i := range 60 {
				lines = append(lines, fmt.Sprint(verb, " f", i, " ", verb))
			}
			p.save(lines...)
		}
		if burst := decode[api.Space](ana.get("space")).Burst; burst == nil || burst.Seq != 1 {
			t.Errorf("got %+v", burst)
		}
	})
}

func TestBlame(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		blame := func(query string) (runs string) {
			for _, run := range decode[api.Blame](ana.get("blame?" + query)).Lines {
				runs += fmt.Sprint(run.Line, "+", run.Count, " ", run.User, " ", run.Kind, "; ")
			}
			return runs
		}
		first := ana.edit("create a.txt 1\n2\n3\n4\n", "create art 1")
		ana.edit("set-content a.txt 1\n2\n3\n4\nana\n", "move a.txt b.txt")
		bo.writeOn(first, "", parseEdits("set-content a.txt 1\nbo\n3\n4\n", "set-content art 2")...).is(http.StatusOK)
		const start = "1+1 ana create; 2+1 bo edit-text; 3+2 ana create; 5+1 ana edit-text; "
		expect(ana, blame("path=b.txt"), start)
		expect(ana, blame("path=a.txt&v="+first), "1+4 ana create; ")
		art := decode[api.Blame](ana.get("blame?path=art"))
		expect(ana, fmt.Sprint(len(art.Lines), len(art.History), " ", art.History[0].User, art.History[0].Device), "0 2 bolaptop")
		ana.get("blame").refused(api.CodeInvalid, "needs path")

		// Each save adds 600 runs to the weave, so every other one begins a new seed.
		text := make([]string, 1800)
		for i := range text {
			text[i] = fmt.Sprintln("line", i)
		}
		save := func(c *client) { c.edit("set-content b.txt 1\nbo\n3\n4\nana\n" + strings.Join(text, "")) }
		save(bo)
		for round := range 3 {
			for i := range 200 {
				text[600*round+3*i+1] = fmt.Sprintln("edit", round, i)
			}
			before := ana.version()
			if save(ana); round == 0 { // The first new seed is a merge.
				same := strings.Replace(ana.file(before, "b.txt").Body.String(), "line 1799\n", "", 1)
				bo.writeOn(before, "", parseEdits("set-content b.txt "+same)...).is(http.StatusOK)
				text[1799] = ""
			}
		}
		if runs := blame("path=b.txt"); !strings.HasPrefix(runs, start+"6+1 bo edit-text; 7+1 ana edit-text; 8+2 bo") || strings.Count(runs, "+2 bo") != 599 {
			s.t.Errorf("got %.300s", runs)
		}
	})
}
