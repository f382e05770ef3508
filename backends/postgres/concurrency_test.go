package postgres

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestAReadIsOneSnapshot(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, url))
	var meddling atomic.Bool
	reader := mustOpen(t, url, afterEachQuery(func(query string) {
		if meddling.Load() && query != "LISTEN "+channel {
			must(t, s.Store.Apply(t.Context(), s.ID, s.NextChange(s.NewFiles(1))))
		}
	}).install)

	meddling.Store(true)
	view, err := reader.ReadTree(t.Context(), s.ID, core.TreeQuery{Folders: []core.NodeID{s.Root}})
	must(t, err)
	if seq, files := view.Space.Head.Seq, view.Children[s.Root]; int64(files) != seq || seq == s.Head.Seq {
		t.Errorf("with one file a commit, it saw %d at commit %d of %d", files, seq, s.Head.Seq)
	}
}

// Any deadlock would show as a rollback.
func TestWritersOfTheSameBlobsDoNotDeadlock(t *testing.T) {
	t.Parallel()
	var rollbacks, clock atomic.Int64
	store := mustOpen(t, pgtest.URL(t), afterEachQuery(func(query string) {
		if query == "rollback" {
			rollbacks.Add(1)
		}
	}).install)
	s, ctx := metatest.NewSpace(t, store), t.Context()
	s.Upload(metatest.NewEntries(0, 300), time.UnixMicro(0))
	s.Upload(metatest.AsChunks(metatest.NewEntries(0, 300)), time.UnixMicro(0))
	rollbacks.Store(0) // The migration's lock ends with one.

	index := func(entries []core.BlobEntry, at time.Time) error {
		pack := core.Pack{ID: core.NewID[core.PackID](), Space: s.ID}
		return errors.Join(store.BeginPack(ctx, pack), store.IndexPack(ctx, core.PackContents{Pack: pack.ID, Entries: entries, At: at}))
	}
	touch := func(entries []core.BlobEntry, at time.Time) error {
		return errorOf(store.TouchBlobs(ctx, s.ID, core.BlobManifest, metatest.IDsOf(entries), at))
	}
	commit := func(entries []core.BlobEntry, at time.Time) error {
		change := s.NextChange(nil)
		change.Manifests, change.Time = metatest.IDsOf(entries), at
		return store.Apply(ctx, s.ID, change)
	}
	need := func(entries []core.BlobEntry, at time.Time) error {
		contents := core.PackContents{Pack: core.NewID[core.PackID](), Entries: entries[:100], Needs: metatest.IDsOf(entries[100:]), At: at}
		contents.Entries = append(metatest.AsChunks(contents.Entries), contents.Entries...)
		return errors.Join(store.BeginPack(ctx, core.Pack{ID: contents.Pack, Space: s.ID}), store.IndexPack(ctx, contents))
	}
	condemn := func(entries []core.BlobEntry, at time.Time) error {
		var blobs []core.BlobRecord
		for _, entry := range append(metatest.AsChunks(entries), entries...) {
			blobs = append(blobs, core.BlobRecord{BlobEntry: entry, Touched: at.Add(time.Hour)})
		}
		return errorOf(store.CondemnBlobs(ctx, s.ID, blobs))
	}
	var writers errgroup.Group
	for seed, write := range []func([]core.BlobEntry, time.Time) error{index, index, touch, touch, commit, need, need, condemn} {
		writers.Go(func() (err error) {
			random, entries := rand.New(rand.NewPCG(uint64(seed), 0)), metatest.NewEntries(0, 300)
			for round := 0; round < 20 && err == nil; round++ {
				random.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
				err = write(entries[:200], time.UnixMicro(clock.Add(1)))
			}
			return err
		})
	}
	must(t, writers.Wait())
	if n := rollbacks.Load(); n > 0 {
		t.Errorf("%d transactions were rolled back", n)
	}
}

func TestAnUploadLeavesItsSpaceUnlocked(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, withParam(t, url, "lock_timeout", "10s")))
	must(t, errorOf(session(t, url).Exec(t.Context(), `BEGIN; UPDATE spaces SET head_seq = head_seq + 1`)))
	s.Upload(metatest.NewEntries(0, 1), time.Now())
}

func TestABlobCondemnedWhileItsCopyIsIndexedIsKept(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s, entries := metatest.NewSpace(t, mustOpen(t, url)), metatest.NewEntries(0, 1)
	s.Upload(entries, time.UnixMicro(0))
	collector, condemned := s.Store, 0
	s.Store = mustOpen(t, url, afterEachQuery(func(query string) {
		if strings.Contains(query, "INSERT INTO blobs") {
			count, err := collector.CondemnBlobs(t.Context(), s.ID, []core.BlobRecord{{BlobEntry: entries[0], Touched: time.UnixMicro(0)}})
			must(t, err)
			condemned += count
		}
	}).install)
	s.Upload(entries, time.UnixMicro(1))
	found, err := collector.FindBlobs(t.Context(), s.ID, core.BlobManifest, metatest.IDsOf(entries))
	if err != nil || condemned != 1 || len(found) != 1 {
		t.Errorf("%d were condemned, and then %d found (%v), want 1 and 1", condemned, len(found), err)
	}
}

func TestTheLoserOfADeadlockTriesAgain(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, withParam(t, url, "deadlock_timeout", "100ms")))
	entries := metatest.NewEntries(0, 1)
	s.Upload(entries, time.Now())
	change := s.NextChange(nil)
	change.Manifests = metatest.IDsOf(entries)

	// The commit takes the space and waits at the gate. It goes on to the blob
	// only once the rival, who has that, waits for the space.
	gate, rival := session(t, url), session(t, withParam(t, url, "deadlock_timeout", "1h"))
	tamper(t, url, `
		CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE TRIGGER gate AFTER UPDATE ON spaces EXECUTE FUNCTION gate()`)
	must(t, errorOf(gate.Exec(t.Context(), `SELECT pg_advisory_lock(1)`)))
	applied := inBackground(func() error { return s.Store.Apply(t.Context(), s.ID, change) })
	awaitBackend(t, url, `wait_event = 'advisory'`)
	rivalled := inBackground(func() error {
		return errorOf(rival.Exec(t.Context(), `SELECT FROM blobs FOR UPDATE; SELECT FROM spaces FOR UPDATE`))
	})
	awaitBackend(t, url, `wait_event = 'transactionid'`)
	must(t, gate.Close(t.Context()))
	must(t, errors.Join(rivalled(), applied()))
}

func TestOnlyOneOfTwoImportsFillsTheStore(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	store := mustOpen(t, url)
	importSpace := func(meanwhile func()) error {
		return store.Import(t.Context(), func(yield func(core.Records, error) bool) {
			meanwhile()
			yield(core.Records{Spaces: []core.Space{{ID: core.NewID[core.SpaceID]()}}}, nil)
		})
	}
	var second func() error
	must(t, importSpace(func() {
		second = inBackground(func() error { return importSpace(func() {}) })
		awaitBackend(t, url, `wait_event = 'relation'`)
	}))
	wantError(t, second(), core.ErrExists)
}
