package replica

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

func TestOutboxIsResentExactlyOnce(t *testing.T) {
	seeded(t, 3, func(t *team, ana, bo *member) {
		want, saves := map[string]string{}, 0
		for boundary := range int64(10) {
			ana.goOffline()
			for range 1 + t.rng.IntN(3) {
				name := fmt.Sprint("file", t.rng.IntN(3))
				want[name], saves = t.art(50), saves+1
				ana.save(name, want[name])
			}
			var frames atomic.Int64
			arrives := t.rng.IntN(2) == 0
			ana.link.onFrame(func(*oplog.Frame) bool {
				if frames.Add(1) != boundary+1 {
					return true
				}
				time.AfterFunc(time.Millisecond, ana.link.cut)
				return arrives
			})
			ana.goOnline()
			_ = ana.Flush(t.Context()) // the cut may come too late to fail it
			if ana.link.onFrame(nil); t.rng.IntN(3) == 0 {
				ana.restart()
			}
			time.Sleep(5 * time.Second)
			_ = ana.Probe(t.Context())
			time.Sleep(time.Second)
			t.expect(ana.Status().Outbox == 0, "after a cut at frame %d, the outbox stays", boundary)
		}
		t.convergeOn(want, ana, bo)
		t.expect(len(t.log()) == saves, "%d saves became %d ops", saves, len(t.log()))
	})
}

func TestNoIDIsReused(t *testing.T) {
	seeded(t, 3, func(t *team, ana, bo *member) {
		ana.limit(Limits{WindowOps: 2, CacheBytes: 1})
		written := map[core.OpID][]byte{}
		for step := range 12 {
			ana.goOffline()
			ana.save(fmt.Sprint("file", t.rng.IntN(3)), t.art(50))
			ana.inspect(func(s *store) {
				for _, u := range s.outbox {
					before, used := written[u.ID]
					if written[u.ID] = u.Encode(); used && !bytes.Equal(before, u.Encode()) {
						t.Errorf("step %d: %s stands for two ops", step, u.ID)
					}
				}
			})
			if t.rng.IntN(3) == 0 {
				ana.grant(core.ScopeRead) // so that what was just written is withdrawn
			}
			ana.goOnline()
			t.must(ana.sync())
			if ana.grant(core.ScopeWrite); t.rng.IntN(2) == 0 {
				ana.restart()
			}
			time.Sleep(5 * time.Second)
		}
		t.converge(ana, bo)
		t.expect(ana.count(`SELECT count(*) FROM recent`) < 2, "the window was not made a part of the base")
		t.expect(ana.count(`SELECT count(*) FROM ledger WHERE withdrawn`) > 0, "nothing was withdrawn")
		t.expect(ana.count(`SELECT count(*) FROM ledger WHERE NOT withdrawn`) == int64(len(t.log())), "the ledger is not whole")
	})
}

// sayBehind has the server's next Welcome turn into a demand to fetch a base.
func sayBehind(m *member) {
	var said atomic.Bool
	m.link.onFrame(func(f *oplog.Frame) bool {
		if f.Kind == oplog.Welcome && !said.Swap(true) {
			*f = oplog.Frame{Kind: oplog.Bye, Reason: oplog.ReasonBehind}
		}
		return true
	})
}

func TestCopiedReplicaIsDetectedAndRescued(t *testing.T) {
	for name, belowBase := range map[string]bool{"in the window": false, "below the base": true} {
		t.Run(name, func(t *testing.T) {
			seeded(t, 3, func(t *team, ana, bo *member) {
				ana.write("story.md", prose())
				t.converge(ana, bo)
				ana.goOffline()
				ana.save("story.md", prose(0)) // both have this in their outbox
				twin, lines := ana.clone("twin"), t.rng.Perm(6)
				mine, theirs := []int{0, 3 * (lines[0] + 1)}, []int{0, 3 * (lines[1] + 1), 3 * (lines[2] + 1)}
				ana.save("story.md", prose(mine...))
				twin.save("story.md", prose(theirs[:2]...))
				twin.save("twin", "made by the copy")
				ana.goOnline()
				t.must(ana.sync())
				if belowBase {
					sayBehind(twin)
				}
				twin.write("story.md", prose(theirs...)) // on a revision that the rescue must rename
				twin.goOnline()
				t.must(twin.Flush(t.Context()))
				t.expect(twin.id() != ana.id(), "the copy went on under the same ID")
				t.convergeOn(map[string]string{"story.md": prose(append(mine, theirs...)...), "twin": "made by the copy"}, twin, ana, bo)
			})
		})
	}
}

func TestEvictionIsInvisible(t *testing.T) {
	seeded(t, 2, func(t *team, ana, bo *member) {
		const budget = 20 << 10
		ana.limit(Limits{CacheBytes: budget})
		ana.write("story.md", prose())
		for i := range 12 {
			ana.save(fmt.Sprint("art/", i), t.art(4<<10+t.rng.IntN(4<<10)))
		}
		want := t.converge(ana, bo)
		bo.stop()
		time.Sleep(time.Minute)
		t.must(ana.sync())
		bo.start()
		size := ana.count(`SELECT sum(size) FROM blobs`)
		t.expect(size <= budget, "the cache holds %d bytes", size)

		ana.restart()
		var mine, theirs []byte
		ana.inspect(func(s *store) { mine = s.ops.Snapshot() })
		bo.inspect(func(s *store) { theirs = s.ops.Snapshot() })
		t.expect(bytes.Equal(mine, theirs), "eviction changed the state")
		t.must(ana.engine.Unpin(t.Context(), "art"))
		t.must(ana.sync())
		t.expect(len(ana.files()) == 1, "art is still here")
		t.must(ana.engine.Pin(t.Context(), "art"))
		t.convergeOn(want, ana, bo)

		// Neither the outbox nor the text's base gives way, though the text is the oldest.
		ana.goOffline()
		bo.stop()
		for i := range 6 {
			name := fmt.Sprint("more/", i)
			want[name] = t.art(8 << 10)
			ana.save(name, want[name])
			time.Sleep(uploadGrace)
		}
		ana.save("story.md", prose(2))
		bo.start()
		bo.save("story.md", prose(9))
		ana.goOnline()
		want["story.md"] = prose(2, 9)
		t.must(ana.Flush(t.Context()))
		t.expect(ana.count(`SELECT count(*) FROM ledger WHERE withdrawn`) == 0, "the outbox lost content")
		t.convergeOn(want, ana, bo)
	})
}

func TestSparseIsNotDelete(t *testing.T) {
	seeded(t, 3, func(t *team, ana, bo *member) {
		folders := []string{"a", "a/x", "b", "c"}
		for _, folder := range folders {
			bo.write(folder+"/file", t.art(50))
		}
		want, before := t.converge(bo, ana), len(t.log())
		for range 8 {
			choose := ana.engine.Unpin
			if t.rng.IntN(3) == 0 {
				choose = ana.engine.Pin
			}
			t.must(choose(t.Context(), core.Path(folders[t.rng.IntN(len(folders))])))
			if t.must(ana.sync()); t.rng.IntN(3) == 0 {
				ana.restart()
			}
		}
		t.must(errors.Join(ana.engine.Unpin(t.Context(), "b"), ana.engine.Pin(t.Context(), "c"), ana.sync()))
		bo.move("c", "b/c")
		t.must(errors.Join(bo.sync(), ana.sync()))
		t.expect(ana.files()["b/file"] == "", "what is cloud-only is here")
		bo.move("b/c", "c")
		t.must(ana.engine.Pin(t.Context(), ""))
		t.convergeOn(want, bo, ana)
		t.expect(len(t.log()) == before+2, "choosing wrote ops: %v", t.log()[before:])
	})
}

func TestHonestDigestsAreEqual(t *testing.T) {
	seeded(t, 4, func(t *team, ana, bo *member) {
		ana.limit(Limits{WindowOps: 4})
		for range 30 {
			m, name := []*member{ana, bo}[t.rng.IntN(2)], []string{"a.md", "b", "in/c.md", "in/d"}[t.rng.IntN(4)]
			switch _, present := m.files()[name]; t.rng.IntN(8) {
			case 0:
				m.goOffline()
			case 1, 2:
				m.goOnline()
				_, err := m.Verify(t.Context())
				t.must(err)
			case 3:
				m.restart()
			case 4:
				if present {
					m.remove(name)
				}
			default:
				m.write(name, prose(t.rng.IntN(20)))
			}
			m.record()
			m.inspect(func(s *store) {
				if s.Mismatches > 0 {
					t.Errorf("%s met a digest that differs", m.name)
				}
			})
		}
		ana.goOnline()
		bo.goOnline()
		t.converge(ana, bo)
		verdict, err := ana.Verify(t.Context())
		t.expect(err == nil && verdict.Ops == int64(len(t.log())), "verified %+v of %d ops: %v", verdict, len(t.log()), err)
	})
}

// forge has a member get a base in which one op, by the given author, is another under the same ID.
func (t *team) forge(m *member, author core.ReplicaID) {
	log := t.log()
	theirs := slices.DeleteFunc(slices.Clone(log), func(op oplog.Op) bool { return op.ID.Replica != author })
	theirs[t.rng.IntN(len(theirs))].Content.Time++
	base := oplog.NewReplica(t.space.Root)
	_, err := base.Receive(log...)
	t.must(err)
	m.link.forged.Store(new(base.Snapshot()))
	sayBehind(m)
	m.goOffline()
	m.goOnline()
}

func TestEquivocationBelowTheBase(t *testing.T) {
	prepare := func(t *team, ana, bo *member) map[string]string {
		for i := range 4 {
			ana.write(fmt.Sprint("ana", i), t.art(50))
			bo.write(fmt.Sprint("bo", i), t.art(50))
		}
		return t.converge(ana, bo)
	}
	t.Run("fails the next session, and discards nothing", func(t *testing.T) {
		seeded(t, 2, func(t *team, ana, bo *member) {
			want := prepare(t, ana, bo)
			t.forge(ana, bo.id())
			_, err := ana.Verify(t.Context())
			t.expect(errors.Is(err, ErrDiverged), "verify says %v", err)
			t.expect(errors.Is(ana.Probe(t.Context()), ErrDiverged), "it does not last")
			ana.link.forged.Store(nil)
			want["later"] = "saved meanwhile"
			ana.write("later", want["later"])
			ana.restart()
			t.convergeOn(want, ana, bo)
		})
	})
	t.Run("of an own op is found by the ledger", func(t *testing.T) {
		seeded(t, 2, func(t *team, ana, bo *member) {
			prepare(t, ana, bo)
			before := ana.id()
			t.forge(ana, before)
			_, err := ana.Verify(t.Context())
			t.expect(errors.Is(err, ErrDiverged) && ana.id() != before, "verify says %v", err)
		})
	})
}

func TestPeriodicDigest(t *testing.T) {
	for name, meddle := range map[string]func(f *oplog.Frame, first bool) bool{
		"that differs": func(f *oplog.Frame, _ bool) bool {
			for author, sum := range f.Digest {
				sum.Hash[0]++
				f.Digest[author] = sum
			}
			return true
		},
		"that is withheld":                 func(*oplog.Frame, bool) bool { return false },
		"that only ever answers the Hello": func(_ *oplog.Frame, first bool) bool { return first },
	} {
		t.Run(name, func(t *testing.T) {
			inTeam(t, func(t *team, ana, bo *member) {
				ana.write("file", "content")
				want := t.converge(ana, bo)
				bo.stop() // the server polls its store for as long as a session is open
				time.Sleep(digestOverdue + 2*time.Minute)
				t.expect(ana.Status().Offline == nil, "an honest server leads to %v", ana.Status().Offline)
				var first atomic.Bool
				ana.link.onFrame(func(f *oplog.Frame) bool {
					if f.Kind == oplog.Hello {
						first.Store(true)
					}
					return f.Kind != oplog.Digested || meddle(f, first.Swap(false))
				})
				time.Sleep(2 * (digestOverdue + 2*time.Minute))
				t.expect(errors.Is(ana.Status().Offline, ErrDiverged), "the status is %v", ana.Status().Offline)
				ana.engine.Inquire()
				t.expect(errors.Is(ana.engine.Round(t.Context()), ErrDiverged), "the engine goes on")
				t.expect(maps.Equal(ana.files(), want), "files changed")
			})
		})
	}
}

func TestOfflineLimit(t *testing.T) {
	for name, limits := range map[string]Limits{"ops": {OfflineOps: 3}, "bytes": {OfflineBytes: 2500}, "age": {OfflineAge: 150 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			seeded(t, 2, func(t *team, ana, bo *member) {
				ana.limit(limits)
				ana.goOffline()
				want := map[string]string{}
				for i := range 6 {
					name := fmt.Sprint("file", t.rng.IntN(4))
					want[name] = t.art(1000)
					if ana.save(name, want[name]); i == 4 {
						ana.restart()
					}
					time.Sleep(time.Minute)
				}
				status := ana.Status()
				t.expect(status.OverLimit && status.Outbox <= 3, "the status is %+v", status)
				t.expect(maps.Equal(ana.files(), want), "files changed")
				t.expect(strings.Contains(fmt.Sprint(ana.skipped()), "offline"), "skipped: %v", ana.skipped())
				ana.goOnline()
				t.convergeOn(want, ana, bo)
			})
		})
	}
}

func TestDirtyFilesAreNeverDematerialized(t *testing.T) {
	for name, takeAway := range map[string]func(t *team, ana, bo *member){
		"deleted":   func(_ *team, _, bo *member) { bo.remove("here") },
		"moved out": func(_ *team, _, bo *member) { bo.move("here/file", "away/file") },
		"unpinned":  func(t *team, ana, _ *member) { t.must(ana.engine.Unpin(t.Context(), "here")) },
	} {
		t.Run(name, func(t *testing.T) {
			seeded(t, 4, func(t *team, ana, bo *member) {
				bo.write("here/file", t.art(50))
				bo.write("away/other", "other")
				t.converge(bo, ana)
				t.must(errors.Join(ana.engine.Unpin(t.Context(), "away"), ana.sync()))
				// The session lives, but nothing gets through to be acknowledged.
				ana.link.onFrame(func(f *oplog.Frame) bool { return f.Kind != oplog.Push })
				dirty := t.art(50 + t.rng.IntN(2)*(oplog.InlineBytes+1))
				if ana.write("here/file", dirty); t.rng.IntN(2) == 0 {
					ana.record()
				}
				takeAway(t, ana, bo)
				t.must(bo.sync())
				ana.record()
				t.expect(slices.Contains(slices.Collect(maps.Values(ana.files())), dirty), "the file left before the server had it")
				ana.link.onFrame(nil)
				time.Sleep(2 * time.Minute)
				t.must(errors.Join(ana.sync(), bo.sync()))
				t.expect(slices.Contains(slices.Collect(maps.Values(bo.files())), dirty), "the edit did not arrive")
				t.expect(name == "deleted" || len(ana.files()) == 0, "the file stays, though the server has it")
			})
		})
	}
}
