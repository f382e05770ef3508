package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

// openInside returns a store on a file together with its connections.
func openInside(t *testing.T) (*Store, *database) {
	t.Helper()
	path := tempPath(t)
	must(t, createPrivate(path))
	db, err := connectFile(path)
	must(t, err)
	store, err := start(t.Context(), db)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store, db
}

func wantNumber(t *testing.T, db *sql.DB, query string, want int64) {
	t.Helper()
	var got int64
	must(t, db.QueryRowContext(t.Context(), query).Scan(&got))
	if got != want {
		t.Errorf("%s gives %d, want %d", query, got, want)
	}
}

func TestOnlyLosableCallsSkipTheFlush(t *testing.T) {
	const normal, full = 1, 2
	store, db := openInside(t)
	s := metatest.NewSpace(t, store)
	ctx, now, entries := t.Context(), time.Now(), metatest.NewEntries(0, 1)
	pack := core.Pack{ID: core.NewID[core.PackID](), Space: s.ID}
	wantLevel := func(err error, level int64) {
		t.Helper()
		must(t, err)
		wantNumber(t, db.writer, "PRAGMA synchronous", level)
	}
	count := func() error {
		_, err := store.AddCount(ctx, "key", 1, now, time.Minute)
		return err
	}

	wantLevel(nil, full)
	wantLevel(store.BeginPack(ctx, pack), full)
	wantLevel(store.IndexPack(ctx, core.PackContents{Pack: pack.ID, Entries: entries, At: now}), full)
	wantLevel(count(), normal)
	_, err := store.TouchBlobs(ctx, s.ID, core.BlobManifest, metatest.IDsOf(entries), now.Add(time.Second))
	wantLevel(err, full)
	wantLevel(store.TouchDevice(ctx, s.Device.ID, now), normal)
	wantLevel(store.Apply(ctx, s.ID, s.NextChange(nil)), full)
	wantLevel(count(), normal)
	wantLevel(store.RevokeDevice(ctx, s.Device.ID, now), full)
}

func TestReadersCannotWrite(t *testing.T) {
	_, db := openInside(t)
	if _, err := db.readers.ExecContext(t.Context(), `DELETE FROM formats`); err == nil {
		t.Error("a reader wrote")
	}
}

func TestReadsGoOnWhileTheWriterIsBusy(t *testing.T) {
	store, db := openInside(t)
	s := metatest.NewSpace(t, store)
	busy, err := db.Begin(t.Context(), sqlstore.Write)
	must(t, err)
	defer func() { must(t, busy.Rollback()) }()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, _, err = store.DeviceByToken(ctx, s.Device.Token)
	must(t, err)
	_, err = store.TouchBlobs(ctx, s.ID, core.BlobManifest, metatest.IDsOf(metatest.NewEntries(0, 3)), time.Now())
	must(t, err)
}

func TestTouchesMoveForwardOnly(t *testing.T) {
	store, db := openInside(t)
	s, entries := metatest.NewSpace(t, store), metatest.NewEntries(0, 1)
	s.Upload(entries, time.UnixMicro(0))
	latest := int64(0)
	for _, touch := range []func(at time.Time){
		func(at time.Time) { s.Upload(entries, at) },
		func(at time.Time) {
			_, err := store.TouchBlobs(t.Context(), s.ID, core.BlobManifest, metatest.IDsOf(entries), at)
			must(t, err)
		},
		func(at time.Time) {
			change := s.NextChange(nil)
			change.Time, change.Manifests = at, metatest.IDsOf(entries)
			must(t, store.Apply(t.Context(), s.ID, change))
		},
	} {
		latest += 10
		touch(time.UnixMicro(latest))
		touch(time.UnixMicro(latest - 5))
		wantNumber(t, db.readers, `SELECT touched / 10 * 10 FROM blobs`, latest) // A claim adds one.
	}
}

// collectsBeforeWrites stands for a collector that always gets in first.
type collectsBeforeWrites struct{ *database }

func (db collectsBeforeWrites) Begin(ctx context.Context, access sqlstore.Access) (*sql.Tx, error) {
	if access == sqlstore.Write {
		if _, err := db.writer.ExecContext(ctx, `DELETE FROM blobs WHERE pack_offset > 0`); err != nil {
			return nil, err
		}
	}
	return db.database.Begin(ctx, access)
}

func TestABlobCollectedDuringATouchIsNotReturned(t *testing.T) {
	store, db := openInside(t)
	s, entries := metatest.NewSpace(t, store), metatest.NewEntries(0, 3)
	s.Upload(entries, time.UnixMicro(0))
	raced, err := sqlstore.New(t.Context(), collectsBeforeWrites{db}, sqlstore.Options{})
	must(t, err)
	found, err := raced.TouchBlobs(t.Context(), s.ID, core.BlobManifest, metatest.IDsOf(entries), time.UnixMicro(5))
	must(t, err)
	if !slices.Equal(metatest.IDsOf(found), metatest.IDsOf(entries[:1])) {
		t.Errorf("found %v, want only the first", found)
	}
	wantNumber(t, db.readers, `SELECT touched FROM blobs`, 5)
}

func TestPurgedNodesLeaveNoRowsAndTheirPagesAreReused(t *testing.T) {
	store, db := openInside(t)
	s := metatest.NewSpace(t, store)
	folder := s.NewFiles(core.MaxRecords)
	for i := range folder[1:] {
		folder[1+i].Parent = folder[0].ID
	}
	fillAndPurge := func() (pages int64) {
		states := make([]core.StateKey, len(folder))
		for _, deleted := range []bool{false, true} {
			for i := range folder {
				folder[i].Deleted, states[i] = deleted, core.StateKey{Node: folder[i].ID, Seq: s.Head.Seq + 1}
			}
			must(t, store.Apply(t.Context(), s.ID, s.NextChange(folder)))
		}
		must(t, store.PurgeNodes(t.Context(), s.ID, states))
		must(t, db.writer.QueryRowContext(t.Context(), `PRAGMA page_count`).Scan(&pages))
		return pages
	}
	fillAndPurge()
	if before, after := fillAndPurge(), fillAndPurge(); after > before {
		t.Errorf("the file grew from %d pages to %d", before, after)
	}
	wantNumber(t, db.readers, `SELECT count(*) FROM child_counts`, 1) // the root's
}

func TestExpiredLeasesAreDropped(t *testing.T) {
	store, db := openInside(t)
	for i, name := range strings.Split("abcdefgh", "") {
		now := time.Unix(int64(i), 0)
		must(t, store.SetLease(t.Context(), core.Lease{Name: name, Expires: now.Add(3 * time.Second)}, time.Time{}, now))
	}
	wantNumber(t, db.readers, `SELECT count(*) FROM leases`, 3)
}

func TestExpiredCountersAreDropped(t *testing.T) {
	store, db := openInside(t)
	for i, key := range strings.Split("abcdefgh", "") {
		_, err := store.AddCount(t.Context(), key, 1, time.Unix(int64(i), 0), 3*time.Second)
		must(t, err)
	}
	wantNumber(t, db.readers, `SELECT count(*) FROM counters`, 3)
}

func TestAFullDatabaseIsErrNoSpaceAndRecovers(t *testing.T) {
	store, db := openInside(t)
	s := metatest.NewSpace(t, store)
	change := s.NextChange(s.NewFiles(1000))
	wantNumber(t, db.writer, `PRAGMA max_page_count = 50`, 50)
	if err := store.Apply(t.Context(), s.ID, change); !errors.Is(err, core.ErrNoSpace) {
		t.Errorf("the error is %v", err)
	}
	wantNumber(t, db.writer, `PRAGMA max_page_count = 50000`, 50000)
	must(t, store.Apply(t.Context(), s.ID, change))
}

// recording notes, when it is closed, each statement that its store has run.
type recording struct {
	*Store
	db   *database
	seen map[string]bool
}

func (c recording) Close() error {
	only, err := c.db.writer.Conn(context.Background())
	if err != nil {
		return err
	}
	err = only.Raw(func(raw any) error {
		for query := range raw.(*conn).prepared {
			c.seen[query] = true
		}
		return nil
	})
	return errors.Join(err, only.Close(), c.Store.Close())
}

// A scan, a sort, or a search on too few columns would grow with the space or folder.
func TestEveryStatementGoesStraightToItsRows(t *testing.T) {
	seen := map[string]bool{}
	storetest.MetaStore(t, func(t *testing.T) core.MetaStore {
		db, err := connectMemory()
		must(t, err)
		store, err := start(t.Context(), db)
		must(t, err)
		return recording{store, db, seen}
	})

	_, db := openInside(t)
	for _, query := range slices.Sorted(maps.Keys(seen)) {
		isMigration := strings.Contains(query, "CREATE ") || strings.Contains(query, "ALTER ") || strings.Contains(query, "spaces.id AND kind") ||
			strings.Contains(query, "sqlite_") || strings.Contains(query, versionTable)
		listsAll := strings.Contains(query, "ORDER BY") && !strings.Contains(query, "WHERE") || strings.Contains(query, "GROUP BY") ||
			strings.Contains(query, "ORDER BY space, seq, ordinal")
		// One table has a single row, and packs are counted only when its value changes.
		isSwitch := strings.Contains(query, "blob_store") || strings.Contains(query, "count(*) FROM packs")
		// Leases and a user's keys are few. All of a space's checkpoints and members are read, and all of a removed one's rows deleted.
		wantsAll := strings.Contains(query, "FROM leases") || strings.Contains(query, "FROM ssh_keys WHERE owner = $1 ORDER") ||
			strings.Contains(query, "FROM checkpoints WHERE space = $1 ORDER") || strings.Contains(query, "FROM members WHERE space = $1 ORDER") ||
			strings.HasPrefix(query, "INSERT INTO former_devices") || strings.HasPrefix(query, "DELETE FROM ops") ||
			strings.HasPrefix(query, "DELETE") && strings.HasSuffix(query, "WHERE space = $1")
		if isMigration || listsAll || isSwitch || wantsAll {
			continue
		}
		steps := plan(t, db.writer, query)
		for _, flag := range []string{"deleted", "damaged"} {
			if strings.Contains(query, "AND "+flag) && !strings.Contains(steps[0], "_"+flag) {
				t.Errorf("%s\nreads past what is not %s in %s", steps[0], flag, query)
			}
		}
		for _, step := range steps {
			scans := strings.HasPrefix(step, "SCAN") && !strings.Contains(step, "VALUES CLAUSE") && !strings.Contains(step, "CONSTANT ROW") &&
				step != "SCAN slot" && step != "SCAN asked" // the list that was asked for
			sorts := strings.Contains(step, "TEMP B-TREE")
			broad := strings.HasSuffix(step, "(space=?)") && !strings.Contains(step, "pack_totals") ||
				strings.HasSuffix(step, "parent=?)") || strings.HasSuffix(step, "kind=?)")
			if scans || sorts || broad {
				t.Errorf("%s\nin %.300s", step, query)
			}
		}
	}
}

func plan(t *testing.T, db *sql.DB, query string) (steps []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), "EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "$")+strings.Count(query, "?"))...)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var step string
		must(t, rows.Scan(new(int), new(int), new(int), &step))
		steps = append(steps, step)
	}
	must(t, rows.Err())
	return steps
}
