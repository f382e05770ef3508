package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "meta.db") }

func mustOpen(tb testing.TB, path string) *Store {
	tb.Helper()
	store, err := Open(tb.Context(), path)
	must(tb, err)
	tb.Cleanup(func() { must(tb, store.Close()) })
	return store
}

func mustOpenMemory(tb testing.TB) *Store {
	tb.Helper()
	store, err := OpenMemory(tb.Context())
	must(tb, err)
	tb.Cleanup(func() { must(tb, store.Close()) })
	return store
}

func addUser(ctx context.Context, store *Store, name string) error {
	space := core.Space{ID: core.NewID[core.SpaceID](), Root: core.NewID[core.NodeID]()}
	user := core.User{ID: core.NewID[core.UserID](), Name: name, Space: space.ID}
	return store.CreateUser(ctx, user, space)
}

func wantUserCount(t *testing.T, store *Store, want int) {
	t.Helper()
	if users, err := store.Users(t.Context()); err != nil || len(users) != want {
		t.Errorf("there are %d users (%v), want %d", len(users), err, want)
	}
}

// tamper runs a statement on the file as another program would.
func tamper(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.ExecContext(t.Context(), statement)
	must(t, errors.Join(err, db.Close()))
}

func TestConformanceOnFile(t *testing.T) {
	storetest.MetaStore(t, func(t *testing.T) core.MetaStore { return mustOpen(t, tempPath(t)) })
}

func TestConformanceInMemory(t *testing.T) {
	storetest.MetaStore(t, func(t *testing.T) core.MetaStore { return mustOpenMemory(t) })
}

func TestConformanceShared(t *testing.T) {
	storetest.SharedMetaStore(t, func(t *testing.T) [2]core.MetaStore {
		path := tempPath(t)
		return [2]core.MetaStore{mustOpen(t, path), mustOpen(t, path)}
	})
}

func TestAnyPathWorksAndKeepsItsData(t *testing.T) {
	names := []string{"with space & é#1%41.db", "new/folders/meta.db"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=ro", ":memory:", "file:x", `back\slash`, "not utf-8 \xff")
	}
	for _, name := range names {
		if runtime.GOOS == "darwin" && name != strings.ToValidUTF8(name, "") {
			continue
		}
		t.Chdir(t.TempDir())
		store := mustOpen(t, name)
		err := addUser(t.Context(), store, "ana")
		must(t, errors.Join(err, store.Close()))
		if info, err := os.Stat(name); err != nil || info.Size() == 0 {
			t.Errorf("%q does not hold the database: %v", name, err)
		}
		wantUserCount(t, mustOpen(t, name), 1)
	}
}

func TestOnlyTheOwnerCanRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "data")
	mustOpen(t, filepath.Join(dir, "meta.db"))
	for _, name := range []string{".", "meta.db", "meta.db-wal", "meta.db-shm", "meta.db-lock"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	for _, upgrade := range []string{
		`INSERT INTO ` + versionTable + ` (version_id, is_applied) VALUES (9999, 1)`,
		`UPDATE formats SET version = version + 1`,
	} {
		path := tempPath(t)
		must(t, mustOpen(t, path).Close())
		tamper(t, path, upgrade)
		if _, err := Open(t.Context(), path); !errors.Is(err, core.ErrNewerFormat) {
			t.Errorf("after %s, the error is %v", upgrade, err)
		}
	}
}

func wantOpenToSay(t *testing.T, path, words string) {
	t.Helper()
	_, err := Open(t.Context(), path)
	if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, want one with the path and %q", err, words)
	}
}

func TestADamagedFileIsNamedAndLeftAlone(t *testing.T) {
	path := tempPath(t)
	must(t, mustOpen(t, path).Close())
	whole, err := os.ReadFile(path)
	must(t, err)
	const headerSize = 100
	for _, damaged := range [][]byte{
		[]byte("This is a text file.\n"),
		whole[:len(whole)/2],
		append(whole[:headerSize:headerSize], bytes.Repeat([]byte{0xa5}, len(whole)-headerSize)...),
	} {
		must(t, os.WriteFile(path, damaged, 0o600))
		wantOpenToSay(t, path, "is damaged")
		if left, err := os.ReadFile(path); err != nil || !bytes.Equal(left, damaged) {
			t.Errorf("the damaged file was changed (%v)", err)
		}
	}
}

func TestAWrongPathIsExplained(t *testing.T) {
	foreign := tempPath(t)
	tamper(t, foreign, `CREATE TABLE recipes (name TEXT)`)
	wantOpenToSay(t, foreign, "another program")
	wantOpenToSay(t, t.TempDir(), "is a file")
}

func TestProcessesMayCreateTheDatabaseAtOnce(t *testing.T) {
	const pathVariable = "CRAFT_CLOUD_TEST_DATABASE"
	if path := os.Getenv(pathVariable); path != "" {
		err := addUser(t.Context(), mustOpen(t, path), fmt.Sprint("user", os.Getpid()))
		must(t, err)
		return
	}

	path := tempPath(t)
	var children [6]*exec.Cmd
	var outputs [len(children)]bytes.Buffer
	for i := range children {
		children[i] = exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		children[i].Env = append(os.Environ(), pathVariable+"="+path)
		children[i].Stdout, children[i].Stderr = &outputs[i], &outputs[i]
		must(t, children[i].Start())
	}
	for i, child := range children {
		if err := child.Wait(); err != nil {
			t.Errorf("%v: %s", err, &outputs[i])
		}
	}
	wantUserCount(t, mustOpen(t, path), len(children))
}
