package server_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server"
)

// fuse ends a server's writes at one moment: just before one of them takes effect, or just after.
type fuse struct{ left atomic.Int64 }

func (f *fuse) around(write func() error) error {
	if f.left.Add(-1) < 0 {
		return core.ErrUnavailable
	}
	if err := write(); f.left.Add(-1) >= 0 {
		return err
	}
	return core.ErrUnavailable
}

type fusedMeta struct {
	core.MetaStore
	*fuse
}

func (m fusedMeta) BeginPack(ctx context.Context, pack core.Pack) error {
	return m.around(func() error { return m.MetaStore.BeginPack(ctx, pack) })
}

func (m fusedMeta) IndexPack(ctx context.Context, contents core.PackContents) error {
	return m.around(func() error { return m.MetaStore.IndexPack(ctx, contents) })
}

func (m fusedMeta) RetirePacks(context.Context, []core.PackID, core.PackState) ([]core.PackID, error) {
	return nil, core.ErrUnavailable // A process that has died tidies nothing.
}

func (m fusedMeta) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	return m.around(func() error { return m.MetaStore.Apply(ctx, space, change) })
}

type fusedBackend struct {
	core.BlobBackend
	*fuse
}

func (b fusedBackend) Put(ctx context.Context, key core.Key, data []byte) error {
	return b.around(func() error { return b.BlobBackend.Put(ctx, key, data) })
}

func TestProperty2AckImpliesDurable(t *testing.T) {
	seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		work := random.Uint64()
		// With a restart the crash is real. Without, the store comes back to a server that is in doubt.
		for _, restart := range []bool{true, false} {
			for moment := int64(0); crashDuringPush(t, rand.New(rand.NewPCG(work, 0)), moment, restart); {
				moment++
			}
		}
	})
}

// crashDuringPush reports whether the moment came before the push was acknowledged.
func crashDuringPush(t *testing.T, random *rand.Rand, moment int64, restart bool) (blown bool) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		first := s.join(ana)
		for range random.IntN(10) {
			first.save(first.randomEdit(random, 2))
		}
		edit := first.randomEdit(random, 2)
		first.save("create a.txt 1\n2\n3\n")
		f := &fuse{}
		f.left.Store(moment)
		doomed := server.New(fusedMeta{s.meta, f}, fusedBackend{s.backend, f}, server.Options{})
		defer doomed.Close()
		p := s.join(s.on(doomed, bo))
		o := p.author("set-content a.txt 1\n2\nbo\n", "create b new", edit)
		first.save("set-content a.txt ana\n2\n3\n")

		reason := p.push(o)
		if blown = reason != ""; blown && reason != oplog.ReasonUnavailable {
			t.Fatalf("at moment %d the push was refused as %s", moment, reason)
		}
		if restart {
			doomed.Close()
			p.until(oplog.Bye)
			p.client = bo
		}
		log := s.recompute(ana)
		kept := log.Has(o.ops[0].ID)
		for _, op := range o.ops {
			if log.Has(op.ID) != kept || p.Has(op.ID) && !kept {
				t.Fatalf("at moment %d the log has a part of a push, or lacks one that was acknowledged", moment)
			}
		}
		if kept {
			expect(ana, ana.file("head", "b").Body.String(), "new")
		}
		s.checkDerived(ana)

		// The outage may have ended the session too.
		synctest.Wait()
		f.left.Store(1 << 30)
		p.dial()
		expect(ana, p.push(o), "")
		expect(ana, ana.file("head", "a.txt").Body.String(), "ana\n2\nbo\n")
		s.checkDerived(p.client)
	})
	return blown
}

func TestProperty9DerivedDataEqualsRecomputation(t *testing.T) {
	seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
			other := s.start(s.meta, server.Options{})
			peers := []*peer{s.join(ana), s.join(bo), s.join(s.on(other, ana)), s.join(s.on(other, bo))}
			for range 20 {
				// A quota that leaves no room has some pushes taken back out of their group.
				tight := decode[api.Status](ana.get("status")).Bytes * int64(random.IntN(3)/2)
				must(t, s.meta.SetQuota(t.Context(), s.ID, tight))
				offers := make([]offer, len(peers))
				for i, p := range peers {
					offers[i] = p.author(p.randomEdit(random, 2))
				}
				for i, p := range peers {
					p.offer(offers[i])
				}
				for i, p := range peers {
					if reason := p.verdict(offers[i]); reason != "" && (tight == 0 || reason != oplog.ReasonQuota) {
						t.Fatalf("a push was refused as %s\n%s", reason, &s.log)
					}
				}
				s.checkDerived(peers[random.IntN(len(peers))].client)
			}
			for _, p := range peers {
				p.catchUp()
			}
		})
	})
}

// madeUpInNames is what follows from random IDs: a suffix, and the order of conflict copies.
var madeUpInNames = regexp.MustCompile(`~[0-9a-f]{6}|(, \d+)?\)`)

// contents lists the newest version's paths with their blobs, and its conflicts.
func (c *client) contents() string {
	var lines []string
	for _, n := range c.all("versions/head/tree?", nil).Nodes {
		lines = append(lines, fmt.Sprintf("%s %.8s", n.Path, n.Blob))
	}
	for _, clash := range c.all("conflicts?", nil).Conflicts {
		lines = append(lines, fmt.Sprint("! ", clash.Reason, " ", clash.Path))
	}
	for i, line := range lines {
		lines[i] = madeUpInNames.ReplaceAllString(line, "~")
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestProperty10AScriptWritesAsAReplicaDoes(t *testing.T) {
	seeds(t, 16, func(t *testing.T, random *rand.Rand) {
		inStudio(t, func(_ *testing.T, s *studio, ana, _ *client) {
			twin := s.newStudio("twin")
			script := twin.admit(ana)
			writers := []*peer{s.join(ana), twin.join(script)}
			work := func(edits int) {
				for range edits {
					line := writers[0].randomEdit(random, 2)
					writers[0].save(line)
					writers[1].save(line)
				}
			}
			work(8)
			base, stale := script.version(), s.join(ana)
			// Ties between counters go to the replica's ID, which differs. This leaves none.
			for _, writer := range writers {
				writer.counter += 100
			}
			work(4)
			for range 3 {
				line := stale.randomEdit(random, 2)
				o, before := stale.author(line), script.contents()
				expect(ana, writers[0].push(o), "")
				written := decode[api.Written](script.writeOn(base, "", parseEdits(line)...))
				expect(ana, script.contents(), ana.contents())
				expect(ana, string(written.Version), script.version())
				if len(written.Conflicts) == 0 && strings.Count(script.contents(), "! ") > strings.Count(before, "! ") {
					t.Errorf("%q caused a conflict, and was not told", line)
				}
			}
		})
	})
}

func TestProperty11WritesAreIdempotent(t *testing.T) {
	seeds(t, 3, func(t *testing.T, random *rand.Rand) {
		inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
			p, other := s.join(ana), s.on(s.start(s.meta, server.Options{}), ana)
			for i := range 6 {
				key, base, edits := fmt.Sprint("k", i), ana.version(), parseEdits(p.randomEdit(random, 50))
				racing := make(chan answer)
				go func() { racing <- other.writeOn(base, key, edits...) }()
				first := ana.writeOn(base, key, edits...).is(http.StatusOK).Body.String()
				expect(ana, (<-racing).Body.String(), first)
				seq := p.at.Seq
				p.catchUp()
				expect(ana, p.at.Seq, seq+1)

				head := ana.version()
				expect(ana, other.writeOn(base, key, edits...).Body.String(), first)
				ana.writeOn(base, key, parseEdits("mkdir else")...).refused(api.CodeConflict, "another request")
				expect(ana, ana.version(), head)
				if theirs := decode[api.Written](bo.writeOn(head, key, parseEdits("mkdir bo"+key)...)); string(theirs.Version) == head {
					t.Error("another's key was taken for the same")
				}
				for _, e := range edits {
					_, _ = s.files.Write(e.Content)
				}
				p.catchUp()
			}
		})
	})
}

func TestProperty12ReplicasAreBound(t *testing.T) {
	seeds(t, 3, func(t *testing.T, random *rand.Rand) {
		inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
			p, theirs, elsewhere := s.join(ana), s.join(bo), s.newStudio("elsewhere")
			theirs.save("mkdir theirs")
			var hosted core.OpID
			must(t, hosted.UnmarshalText([]byte(decode[api.Written](bo.writeOn(bo.version(), "", parseEdits("mkdir hosted")...)).Ops[0])))
			p.catchUp()
			own := p.id
			for _, c := range []struct {
				id   core.ReplicaID
				want oplog.Reason
			}{
				{theirs.id, oplog.ReasonForeign},
				{hosted.Replica, oplog.ReasonForeign},
				{s.enrol(bo).id, oplog.ReasonForeign},
				{core.NewID[core.ReplicaID](), oplog.ReasonUnbound},
				{elsewhere.enrol(elsewhere.admit(ana)).id, oplog.ReasonUnbound},
			} {
				p.save(p.randomEdit(random, 50))
				head, honest := ana.version(), p.author("mkdir honest")
				p.id = c.id
				forged := p.author(p.randomEdit(random, 50))
				expect(ana, p.push(offer{append(honest.ops, forged.ops...), forged.blobs}), c.want)
				expect(ana, ana.version(), head)
				p.dial()
				expect(ana, p.until(oplog.Bye).Reason, c.want)
				p.id = own
				p.dial()
				if fresh := s.enrol(ana); !fresh.Last(fresh.id).IsZero() {
					t.Error("an ID that has ops was enrolled")
				}
			}
		})
	})
}

func TestALiveRewindGivesTheOldTree(t *testing.T) {
	seeds(t, 10, func(t *testing.T, random *rand.Rand) {
		inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
			a, b := s.join(ana), s.join(bo)
			work := func(rounds int) {
				for range rounds {
					ours, theirs := a.author(a.randomEdit(random, 2)), b.author(b.randomEdit(random, 2))
					expect(ana, a.push(ours)+b.push(theirs), "")
				}
			}
			tree := func() (lines string) {
				for _, n := range ana.all("versions/head/tree?", nil).Nodes {
					lines += fmt.Sprintln(n.Path, n.Blob)
				}
				return lines
			}
			work(10)
			ana.checkpoint("then")
			then := tree()
			work(10)
			now := tree()
			time.Sleep(time.Second)

			request := api.Rewind{ID: core.NewID[core.CommitID](), Checkpoint: "then"}
			done := decode[api.Outcome](ana.post("rewind", request))
			expect(ana, tree(), then)
			again := decode[api.Outcome](ana.post("rewind", request))
			expect(ana, fmt.Sprint(again.Head, again.Undo), fmt.Sprint(done.Head, done.Undo))
			s.checkDerived(ana)
			ana.post("rewind", api.Rewind{Checkpoint: done.Undo}).is(http.StatusOK)
			expect(ana, tree(), now)
			a.catchUp()
		})
	})
}
