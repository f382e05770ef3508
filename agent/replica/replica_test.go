package replica

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestSavingTwiceBeforeAMergeLands(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		ana.write("story.md", prose())
		t.converge(ana, bo)
		ana.goOffline()
		ana.save("story.md", prose(2))
		bo.save("story.md", prose(9))
		ana.goOnline()
		t.must(errors.Join(ana.Flush(t.Context()), bo.sync()))
		bo.save("story.md", prose(2, 9, 12)) // no head is left of the revision that ana's file is from
		t.must(errors.Join(bo.sync(), ana.Flush(t.Context())))
		ana.write("story.md", prose(2, 16))
		ana.restart()
		t.convergeOn(map[string]string{"story.md": prose(2, 9, 12, 16)}, ana, bo)
	})
}

func TestConflictsAreListedAndSettled(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		ana.write("story.md", "one\n")
		ana.write("moved", "x")
		ana.write("art", t.art(50))
		t.converge(ana, bo)
		for _, m := range []*member{ana, bo} {
			m.goOffline()
			m.write("story.md", m.name+"\n")
			m.write("art", t.art(50))
			m.move("moved", "to-"+m.name)
			m.record()
		}
		ana.goOnline()
		bo.goOnline()
		want := t.converge(ana, bo)
		listed := ana.Status().Conflicts
		t.expect(len(listed) == 2 && len(want) == 4 && len(ana.engine.Report().Conflicts) == 1, "%v are listed of %q", listed, want)
		for _, c := range listed {
			t.must(ana.Settle(t.Context(), c.Path))
		}
		t.convergeOn(want, ana, bo)
		t.expect(len(bo.Status().Conflicts) == 0, "%v are left", bo.Status().Conflicts)
	})
}

func TestCommitIsIdempotentAcrossARestart(t *testing.T) {
	inTeam(t, func(t *team, ana, _ *member) {
		listing, err := ana.Tree(t.Context())
		t.must(err)
		commit := api.Commit{ID: core.NewID[core.CommitID](), Ops: []api.Op{{Kind: api.OpMkdir, Node: core.NewID[core.NodeID](), To: core.Place{Parent: t.space.Root, Name: "new"}}}}
		first, err := ana.Commit(t.Context(), commit, listing.Head.Commit)
		t.expect(err == nil && first.Seq == listing.Head.Seq+1, "%+v follows %+v: %v", first, listing.Head, err)
		ana.restart()
		again, err := ana.Commit(t.Context(), commit, listing.Head.Commit)
		t.must(errors.Join(err, ana.Flush(t.Context())))
		t.expect(again == first && len(t.log()) == 1, "%+v became %+v, with %d ops", first, again, len(t.log()))
		changes, err := ana.Changes(t.Context(), listing.Head.Seq, listing.Head.Commit, false)
		t.expect(err == nil && len(changes.Nodes) == 1, "the feed gives %+v: %v", changes, err)
	})
}

func TestDownloadsWaitOffline(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		want := map[string]string{"large": t.art(2 << 20), "mine": t.art(3 << 20)}
		bo.save("large", want["large"])
		t.expect(bo.count(`SELECT sum(size) FROM blobs`) < 1<<20, "a large upload went through the cache")
		t.must(errors.Join(bo.sync(), ana.Flush(t.Context())))
		ana.goOffline()
		before := ana.link.requests.Load()
		ana.save("mine", want["mine"])
		t.expect(ana.Status().Outbox == 1 && strings.Contains(ana.skipped()["large"], "cannot be reached"), "%+v, skipped: %v", ana.Status(), ana.skipped())
		t.expect(ana.link.requests.Load()-before < 5, "%d requests were tried", ana.link.requests.Load()-before)
		ana.goOnline()
		t.convergeOn(want, ana, bo)
	})
}

func TestAReadersEditsStay(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		bo.write("story.md", prose())
		t.converge(bo, ana)
		ana.grant(core.ScopeRead)
		time.Sleep(5 * time.Second)
		cached := ana.count(`SELECT count(*) FROM blobs`)
		ana.write("story.md", prose(2))
		ana.write("new/file", "mine")
		t.must(ana.sync())
		t.expect(ana.count(`SELECT count(*) FROM blobs`) == cached, "an edit was read into the cache")
		t.expect(ana.Status().ReadOnly && len(ana.skipped()) == 3 && strings.Contains(ana.skipped()["story.md"], "only read"), "skipped: %v", ana.skipped())
		bo.write("story.md", prose(9))
		bo.write("theirs", "theirs")
		t.must(errors.Join(bo.sync(), ana.sync()))
		t.expect(ana.files()["theirs"] == "theirs" && ana.files()["story.md"] == prose(2) && len(bo.files()) == 2, "ana has %q", ana.files())
		ana.grant(core.ScopeWrite)
		time.Sleep(5 * time.Second)
		t.convergeOn(map[string]string{"story.md": prose(2, 9), "new/file": "mine", "theirs": "theirs"}, ana, bo)
	})
}

func (m *member) kept() (contents []string) {
	m.t.must(filepath.WalkDir(m.Status().Kept, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			contents = append(contents, string(data))
		}
		return err
	}))
	return contents
}

func TestWithdrawnChangesAreUnsyncedAgain(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		for _, name := range []string{"edited", "moved", "gone/file"} {
			ana.write(name, "\x00"+name)
		}
		ana.write("story.md", prose())
		t.converge(ana, bo)
		bo.save("story.md", prose(9))
		t.must(errors.Join(bo.sync(), ana.Flush(t.Context())))
		ana.goOffline()
		ana.save("story.md", prose(2)) // and the merge lands
		ana.save("edited", "\x00first")
		ana.write("edited", "\x00second")
		ana.write("new/file", "new")
		ana.move("moved", "new/moved")
		ana.remove("gone")
		ana.record()
		want := ana.files()
		t.expect(want["story.md"] == prose(2, 9), "the story is %q", want["story.md"])
		before := len(t.log())
		ana.grant(core.ScopeRead)
		ana.goOnline()
		t.must(ana.Flush(t.Context()))
		ana.restart()
		t.must(ana.sync())
		t.expect(maps.Equal(ana.files(), want) && len(t.log()) == before, "ana has %q, want %q", ana.files(), want)
		t.expect(ana.Status().Outbox == 0 && len(ana.skipped()) >= 5, "skipped: %v", ana.skipped())
		t.expect(slices.Contains(ana.kept(), "\x00first"), "only %q are kept", ana.kept())
		ana.grant(core.ScopeWrite)
		time.Sleep(5 * time.Second)
		t.convergeOn(want, ana, bo)
	})
}

func TestALastingRefusalDoesNotLoop(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		var pushes atomic.Int64
		ana.link.onFrame(func(f *oplog.Frame) bool {
			if f.Kind == oplog.Push {
				pushes.Add(1)
				f.Ops[0] = []byte("no op")
			}
			return true
		})
		ana.write("file", "content")
		for range 60 {
			t.must(ana.sync())
			time.Sleep(5 * time.Second)
		}
		t.expect(pushes.Load() < 10 && strings.Contains(ana.skipped()["file"], "refused"), "%d pushes; skipped: %v", pushes.Load(), ana.skipped())
		ana.link.onFrame(nil)
		time.Sleep(10 * time.Minute)
		t.convergeOn(map[string]string{"file": "content"}, ana, bo)
	})
}

func TestMissingBlobsAreSentAgain(t *testing.T) {
	for losses, withdrawn := range map[int64]int64{1: 0, 2: 1} {
		t.Run(fmt.Sprint("lost ", losses, " times"), func(t *testing.T) {
			inTeam(t, func(t *team, ana, bo *member) {
				var pushes atomic.Int64
				ana.link.onFrame(func(f *oplog.Frame) bool {
					if f.Kind == oplog.Push && pushes.Add(1) <= losses {
						f.Blobs = nil
					}
					return true
				})
				ana.write("file", "content")
				t.must(ana.sync())
				time.Sleep(time.Minute)
				t.convergeOn(map[string]string{"file": "content"}, ana, bo)
				t.expect(ana.count(`SELECT count(*) FROM ledger WHERE withdrawn`) == withdrawn, "want %d withdrawn", withdrawn)
			})
		})
	}
}

func TestOverTheQuota(t *testing.T) {
	t.Run("a file waits, and the rest goes on", func(t *testing.T) {
		inTeam(t, func(t *team, ana, bo *member) {
			ana.goOffline()
			ana.save("large", t.art(5000))
			ana.save("small", "small")
			t.must(t.meta.SetQuota(t.Context(), t.space.ID, 1000))
			ana.goOnline()
			t.must(ana.sync())
			time.Sleep(time.Minute)
			t.must(errors.Join(ana.sync(), bo.sync()))
			t.expect(len(bo.files()) == 1 && len(ana.files()) == 2 && strings.Contains(ana.skipped()["large"], "quota"), "skipped: %v", ana.skipped())
		})
	})
	t.Run("a delete behind them makes room, even in a one-off sync", func(t *testing.T) {
		inTeam(t, func(t *team, ana, bo *member) {
			ana.goOffline()
			ana.save("large", t.art(5000))
			ana.save("large", t.art(5000))
			ana.save("small", "small")
			t.must(t.meta.SetQuota(t.Context(), t.space.ID, 1000))
			ana.goOnline()
			t.expect(api.CodeOf(ana.sync()) == api.CodeQuotaExceeded, "the status is %+v", ana.Status())
			ana.restart()
			synctest.Wait()
			ana.remove("large")
			t.must(ana.sync())
			t.convergeOn(map[string]string{"small": "small"}, ana, bo)
		})
	})
	t.Run("versions that only the outbox has wait in it", func(t *testing.T) {
		inTeam(t, func(t *team, ana, bo *member) {
			ana.goOffline()
			ana.save("large", t.art(5000))
			ana.save("large", t.art(5000))
			t.must(t.meta.SetQuota(t.Context(), t.space.ID, 1000))
			ana.goOnline()
			t.expect(api.CodeOf(ana.sync()) == api.CodeQuotaExceeded && ana.Status().Outbox == 2, "the status is %+v", ana.Status())
			t.must(t.meta.SetQuota(t.Context(), t.space.ID, 1<<20))
			time.Sleep(2 * lastRetry)
			t.converge(ana, bo)
			t.expect(len(t.log()) == 2, "the server has %d ops", len(t.log()))
		})
	})
}

func TestARestoredServerLosesNoFile(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		ana.write("edited", "\x00old")
		ana.write("both", "\x00old")
		t.converge(ana, bo)
		bo.goOffline()
		backup := memory.New()
		t.must(server.Backup(t.Context(), t.meta, t.blobs, backup))
		ana.write("edited", "\x00new")
		ana.write("both", "\x00ana")
		ana.write("made", "after the backup")
		t.must(ana.sync())
		ana.goOffline()
		ana.save("unsent", "first")
		ana.save("unsent", "second")
		t.serve(func() { t.must(server.Restore(t.Context(), backup, t.meta, t.blobs)) })
		t.Cleanup(func() { ana.stop(); bo.stop() })
		bo.goOnline()
		t.must(bo.sync())
		bo.write("both", "\x00bo")
		t.must(bo.sync())
		ana.goOnline()
		got := t.converge(ana, bo)
		contents := slices.Sorted(maps.Values(got))
		t.expect(slices.Equal(contents, []string{"\x00ana", "\x00bo", "\x00new", "after the backup", "second"}), "all have %q", got)
		t.expect(slices.Equal(ana.kept(), []string{"first"}), "%q are kept", ana.kept())
	})
}

func TestRevocationLasts(t *testing.T) {
	inTeam(t, func(t *team, ana, _ *member) {
		t.must(t.meta.Revoke(t.Context(), t.space.ID, ana.user))
		time.Sleep(time.Minute)
		t.expect(api.CodeOf(ana.Probe(t.Context())) == api.CodeNotFound, "the probe says %v", ana.Probe(t.Context()))
	})
}

func TestHydrateKeepsAllAndLiftsTheLimit(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		ana.limit(Limits{OfflineOps: 1, CacheBytes: 1})
		bo.write("art/large", t.art(2<<20))
		want := t.converge(bo, ana)
		t.must(errors.Join(ana.engine.Unpin(t.Context(), "art"), ana.sync(), ana.Hydrate(t.Context())))
		t.expect(ana.count(`SELECT count(*) FROM log`) == int64(len(t.log())), "the log is not whole")
		ana.goOffline()
		t.must(ana.engine.Pin(t.Context(), "art"))
		for _, name := range []string{"a", "b", "c"} {
			want[name] = name
			ana.save(name, name)
		}
		t.expect(maps.Equal(ana.files(), want) && ana.Status().Outbox == 3, "the status is %+v, skipped: %v", ana.Status(), ana.skipped())
	})
}

func TestVerifyDropsDamagedBlobs(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		ana.write("story.md", prose())
		t.converge(ana, bo)
		ana.inspect(func(s *store) { s.exec(`UPDATE bytes SET data = x'00' WHERE key = 1`) })
		verdict, err := ana.Verify(t.Context())
		t.expect(err == nil && verdict == Verdict{Ops: 1, OwnOps: 1, Blobs: 2, Damaged: 1}, "%+v: %v", verdict, err)
	})
}

func TestPruningKeepsWhatTheEngineHas(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		ana.write("story.md", prose())
		t.converge(ana, bo)
		ana.grant(core.ScopeRead)
		time.Sleep(5 * time.Second)
		ana.save("story.md", prose(0))
		for line := 10; line < 15; line++ {
			bo.save("story.md", prose(line))
			t.must(errors.Join(bo.sync(), ana.sync()))
		}
		inUse, err := ana.usage(t.Context())
		t.must(err)
		ana.inspect(func(s *store) { s.prune(inUse) })
		t.expect(ana.count(`SELECT count(*) FROM retired`) == 1 && ana.count(`SELECT count(*) FROM feed`) == 1, "too much or too little is kept")
		ana.grant(core.ScopeWrite)
		ana.restart()
		t.convergeOn(map[string]string{"story.md": prose(0, 14)}, ana, bo)
	})
}
