package state_test

import (
	"bytes"
	"database/sql"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, path string, update engine.Update) {
	t.Helper()
	db, err := state.Open(t.Context(), path)
	check(t, err)
	check(t, errors.Join(db.Save(t.Context(), update), db.Close()))
}

func load(t *testing.T, path string) (loaded engine.Update, err error) {
	db, err := state.Open(t.Context(), path)
	if err != nil {
		return loaded, err
	}
	loaded.Rows, loaded.Journal, err = db.Load(t.Context())
	return loaded, errors.Join(err, db.Close())
}

func wantLoaded(t *testing.T, path string, want engine.Update) {
	t.Helper()
	got, err := load(t, path)
	check(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-saved +loaded:\n%s", diff)
	}
}

// rows numbers the values from 1. A nil one is a removal.
func rows[V tree.Node | tree.Local | tree.Trace | struct{}](values ...*V) (numbered []tree.Row[V]) {
	for i, value := range values {
		numbered = append(numbered, tree.Row[V]{ID: core.NodeID{byte(i + 1)}, Value: value})
	}
	return numbered
}

// everything has a row of each kind, with values at the edges of their types.
func everything() engine.Update {
	place, content := core.Place{Parent: core.NodeID{9}, Name: "é's \"take\".wav"}, core.HashBlob([]byte("manifest"))
	when := time.Date(2026, 3, 1, 12, 0, 0, 1, time.UTC)
	stat := core.Stat{ID: math.MaxUint64, Size: 256 << 30, ModTime: -1, ChangeTime: math.MaxInt64, Perm: 0o751, Type: core.TypeFile}
	file := tree.Node{Place: place, Content: tree.Content{Manifest: content, Exec: true}, Size: 3, ModTime: -4, Revision: core.VersionID{5}}
	dir := tree.Node{Place: place, Dir: true}
	local := tree.Local{Place: place, Stat: stat, Manifest: content, Racy: true}
	mount := tree.Local{Place: core.Place{Name: "not UTF-8 \xff\x00"}, Stat: core.Stat{Type: core.TypeDir, Mount: true, Lacks: core.LacksLastingID}, Unknown: tree.BadName}
	op := api.Op{Kind: api.OpCreate, Node: core.NodeID{1}, To: place, Version: api.NewVersion{ID: core.VersionID{6}, Manifest: content, ModTime: math.MaxInt64}}
	return engine.Update{
		Rows: tree.Rows{
			Remote:  rows(&file, &dir),
			Synced:  rows(&dir, &file),
			Local:   rows(&local, &mount),
			Traces:  rows(&tree.Trace{Last: local, Left: []core.Place{place}, At: when, HeldBy: []core.NodeID{{7}}}),
			Guarded: rows(&struct{}{}),
		},
		Journal: engine.Journal{
			Seen:     core.Position{Epoch: core.Epoch{1}, Seq: 2, Commit: core.CommitID{3}, Time: when},
			Known:    core.CommitID{4},
			Stamp:    math.MaxUint64,
			Commit:   &engine.PendingCommit{ID: core.CommitID{5}, Ops: []plan.Submission{{Op: op, Size: 3}}},
			Removals: []engine.Removal{{Node: core.NodeID{1}, Draft: "tmp/1", Old: stat, New: stat, Landed: &file}},
		},
	}
}

func TestWhatIsSavedIsLoaded(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "100% #1 & é")
	check(t, os.Mkdir(dir, 0o700))
	path := filepath.Join(dir, "state.db")
	wantLoaded(t, path, engine.Update{})

	save(t, path, everything())
	wantLoaded(t, path, everything())
	_, err := os.Stat(path)
	check(t, err)

	save(t, path, engine.Update{Rows: tree.Rows{
		Remote: rows[tree.Node](nil, nil), Synced: rows[tree.Node](nil, nil), Local: rows[tree.Local](nil, nil),
		Traces: rows[tree.Trace](nil), Guarded: rows[struct{}](nil),
	}})
	wantLoaded(t, path, engine.Update{})
}

func TestEarlierFormatsOpenWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.db")
	path := filepath.Join(t.TempDir(), "state.db")
	check(t, errors.Join(err, os.WriteFile(path, stored, 0o600)))
	wantLoaded(t, path, everything())
}

func TestManyRowsAreSavedAndRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	nodes := make([]*tree.Node, 100)
	for i := range nodes {
		nodes[i] = &tree.Node{Dir: true, ModTime: int64(i)}
	}
	save(t, path, engine.Update{Rows: tree.Rows{Remote: rows(nodes...), Synced: rows(nodes...)}})
	save(t, path, engine.Update{Rows: tree.Rows{Remote: rows(make([]*tree.Node, 70)...)}})
	wantLoaded(t, path, engine.Update{Rows: tree.Rows{Remote: rows(nodes...)[70:], Synced: rows(nodes...)}})
}

func TestReadingNeedsNoRoomOnTheDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	save(t, path, everything())
	db, err := state.Open(t.Context(), path)
	check(t, err)
	defer db.Close()
	beside, err := filepath.Glob(path + "-*")
	check(t, err)
	for _, name := range beside {
		if info, err := os.Stat(name); err != nil || info.Size() > 0 {
			t.Errorf("%s takes room (%v)", name, err)
		}
	}
}

func TestAFailedSaveChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db, err := state.Open(t.Context(), path)
	check(t, err)
	update := everything()
	update.Journal.Seen.Time = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC) // JSON has no such year
	if db.Save(t.Context(), update) == nil {
		t.Error("it was saved")
	}
	check(t, db.Close())
	wantLoaded(t, path, engine.Update{})
}

func TestFindChunksFollowsFiles(t *testing.T) {
	db, err := state.OpenMemory(t.Context())
	check(t, err)
	defer db.Close()
	a, b, c := core.BlobID{0xff}, core.BlobID{2}, core.BlobID{3}
	for _, step := range []struct {
		file engine.FileChunks
		want map[core.BlobID]engine.ChunkSpot
	}{
		{engine.FileChunks{File: math.MaxUint64, Chunks: manifest.Manifest{{ID: a, Size: 10}, {ID: b, Size: 20}}},
			map[core.BlobID]engine.ChunkSpot{a: {File: math.MaxUint64}, b: {File: math.MaxUint64, Offset: 10}}},
		{engine.FileChunks{File: math.MaxUint64, Chunks: manifest.Manifest{{ID: c, Size: 5}}},
			map[core.BlobID]engine.ChunkSpot{c: {File: math.MaxUint64}}},
		{engine.FileChunks{File: math.MaxUint64}, map[core.BlobID]engine.ChunkSpot{}},
	} {
		overtaken := engine.FileChunks{File: step.file.File, Chunks: manifest.Manifest{{ID: b, Size: 1}}}
		check(t, db.Save(t.Context(), engine.Update{Files: []engine.FileChunks{overtaken, step.file}}))
		got, err := db.FindChunks(t.Context(), []core.BlobID{a, b, c})
		check(t, err)
		if diff := cmp.Diff(step.want, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestChunksOfManySmallFilesAreFoundAtOnceAndAfterARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	var update engine.Update
	for i := range byte(200) {
		update.Files = append(update.Files, engine.FileChunks{File: core.FileID(i), Chunks: manifest.Manifest{{ID: core.BlobID{i}, Size: 1}}})
	}
	for range 2 {
		db, err := state.Open(t.Context(), path)
		check(t, err)
		check(t, db.Save(t.Context(), update))
		got, err := db.FindChunks(t.Context(), []core.BlobID{{7}, {201}})
		check(t, errors.Join(err, db.Close()))
		if diff := cmp.Diff(map[core.BlobID]engine.ChunkSpot{{7}: {File: 7}}, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
		update = engine.Update{}
	}
}

func TestAFileThatCannotBeTrustedIsRefused(t *testing.T) {
	bySQL := func(statement string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db, err := sql.Open("sqlite", path)
			check(t, err)
			_, err = db.Exec(statement)
			check(t, errors.Join(err, db.Close()))
		}
	}
	byBytes := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			data, err := os.ReadFile(path)
			check(t, errors.Join(err, os.WriteFile(path, change(data), 0o600)))
		}
	}
	const page = 4096
	for name, test := range map[string]struct {
		change func(*testing.T, string)
		want   error
	}{
		"newer":           {bySQL(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (1000, 1)`), core.ErrNewerFormat},
		"not a database":  {byBytes(bytes.ToUpper), engine.ErrDamagedState},
		"cut short":       {byBytes(func(b []byte) []byte { return b[:len(b)/2] }), engine.ErrDamagedState},
		"pages zeroed":    {byBytes(func(b []byte) []byte { clear(b[3*page:]); return b }), engine.ErrDamagedState},
		"a table missing": {bySQL(`DROP TABLE synced`), engine.ErrDamagedState},
		"a short ID":      {bySQL(`UPDATE guarded SET id = x'01'`), engine.ErrDamagedState},
		"a short record":  {bySQL(`UPDATE local SET record = x'01'`), engine.ErrDamagedState},
		"a bad journal":   {bySQL(`UPDATE journal SET journal = '{'`), engine.ErrDamagedState},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state.db")
			save(t, path, everything())
			test.change(t, path)
			if _, err := load(t, path); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}
