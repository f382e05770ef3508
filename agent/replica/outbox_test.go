package replica

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestTheOutboxNamesItsPaths(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		t.must(ana.disk.User().MkdirAll("a"))
		t.must(ana.disk.User().MkdirAll("b"))
		for _, path := range []string{"a/edited", "a/same", "b/carried", "deleted"} {
			ana.write(path, path)
		}
		t.converge(ana, bo)
		ana.goOffline()
		ana.move("b", "c")
		ana.remove("deleted")
		ana.save("a/edited", "again")
		for path, want := range map[core.Path]bool{"": true, "a": true, "a/edited": true, "a/same": false, "c/carried": true, "deleted": true, "other": false} {
			got, err := ana.Holds(t.Context(), path)
			t.expect(got == want && err == nil, "for %q it is %t: %v", path, got, err)
		}
	})
}

func TestARefusedSaveOutlivesItsFolder(t *testing.T) {
	inTeam(t, func(t *team, ana, _ *member) {
		ana.goOffline()
		ana.save("only", "in the outbox")
		ana.stop()
		ana.remove("only")
		t.must(os.Remove(filepath.Join(ana.home, "state.db")))
		ana.grant(core.ScopeRead)
		ana.goOnline()
		ana.start()
		t.must(errors.Join(ana.Flush(t.Context()), ana.sync()))
		t.expect(slices.Equal(ana.kept(), []string{"in the outbox"}), "%q are kept", ana.kept())
	})
}

func TestALateMoveOfACollectedFileIsRefusedOnlyOnce(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		content := t.art(2 << 20)
		ana.write("large", content)
		t.converge(ana, bo)
		ana.goOffline()
		ana.move("large", "moved")
		ana.record()
		bo.remove("large")
		t.must(bo.sync())
		time.Sleep(time.Second)
		_, err := server.Collect(t.Context(), t.meta, t.blobs, server.CollectOptions{})
		t.must(err)
		ana.goOnline()
		t.must(ana.sync())
		time.Sleep(time.Minute)
		t.convergeOn(map[string]string{"moved": content}, ana, bo)
		withdrawn := ana.count(`SELECT count(*) FROM ledger WHERE withdrawn`)
		t.expect(withdrawn == 1, "%d ops were withdrawn", withdrawn)
	})
}
