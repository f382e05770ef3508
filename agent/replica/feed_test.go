package replica

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAReplicaThatIsPutBackRevertsNobodysSave(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		bo.stop()
		file := filepath.Join(bo.home, "replica.db")
		earlier, err := os.ReadFile(file)
		t.must(err)
		bo.start()
		ana.write("poster", "\x00old")
		t.converge(ana, bo)
		bo.stop()
		ana.write("poster", "\x00new")
		t.must(ana.sync())
		t.must(os.WriteFile(file, earlier, 0o600))
		bo.start()
		got := t.converge(bo, ana)
		t.expect(got["poster"] == "\x00new", "all have %q", slices.Sorted(maps.Values(got)))
	})
}

func TestABaseTellsRulesThatWentWithTheirFolderFromThoseDropped(t *testing.T) {
	for removed, want := range map[string]map[string]string{
		"film":              {"film/cut": "first", "film/.craftignore": "private"},
		"film/.craftignore": {"film/cut": "first", "film/private": "notes"},
	} {
		t.Run(removed, func(t *testing.T) {
			inTeam(t, func(t *team, ana, bo *member) {
				t.must(ana.disk.User().MkdirAll("film"))
				ana.write("film/.craftignore", "private")
				t.converge(ana, bo)
				bo.goOffline()
				bo.save("film/private", "notes")
				ana.remove(removed)
				t.must(ana.sync())
				t.must(ana.disk.User().MkdirAll("film"))
				ana.write("film/cut", "first")
				t.must(ana.sync())
				sayBehind(bo)
				bo.goOnline()
				t.must(bo.sync())
				t.must(ana.sync())
				t.expect(maps.Equal(ana.files(), want), "ana has %q", ana.files())
			})
		})
	}
}
