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
