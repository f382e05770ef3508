package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/core"
)

// server is a Postgres that one test owns. Left to itself, it would answer a
// commit long before writing it.
type server struct {
	t        *testing.T
	bin, dir string
	port     int
}

func newServer(t *testing.T) *server {
	s := &server{t: t, bin: pgtest.Getenv(t, "CRAFT_CLOUD_TEST_PG_BIN")}
	var err error
	s.dir, err = os.MkdirTemp("", "craft-cloud-postgres") // Another user cannot enter t.TempDir.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(s.dir)) })
	if os.Geteuid() == 0 {
		must(t, exec.Command("chown", "postgres", s.dir).Run())
	}
	must(t, s.run("initdb", "--username=craft", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.port = free.Addr().(*net.TCPAddr).Port
	must(t, free.Close())
	t.Cleanup(func() { _ = s.run("pg_ctl", "stop", "--mode=immediate") }) // It may be down already.
	s.start()
	return s
}

func (s *server) run(program string, args ...string) error {
	command := append([]string{filepath.Join(s.bin, program), "-D", "data"}, args...)
	if os.Geteuid() == 0 { // which Postgres refuses
		command = append([]string{"runuser", "-u", "postgres", "--"}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

// Without fsync a write still outlives the process, which is all that ends here.
func (s *server) start() {
	must(s.t, s.run("pg_ctl", "start", "--wait", "--log=log", "-o", fmt.Sprint("-p ", s.port,
		" -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c synchronous_commit=off -c wal_writer_delay=10s")))
}

func (s *server) url() string {
	return fmt.Sprintf("postgres://craft@127.0.0.1:%d/postgres?sslmode=disable", s.port)
}

func TestARestartLosesNothingAndNeedsNoHelp(t *testing.T) {
	t.Parallel()
	db := newServer(t)
	s, ctx := metatest.NewSpace(t, mustOpen(t, db.url())), t.Context()
	idle := mustOpen(t, db.url()) // It learns of each restart only from its dead connections.

	for _, mode := range []string{"immediate", "fast"} { // a crash, and a clean stop
		files := s.NewFiles(3)
		must(t, s.Store.Apply(ctx, s.ID, s.NextChange(files)))
		seen := s.Head
		waited := inBackground(func() error { return s.Store.WaitForChange(ctx, s.ID, seen) })

		must(t, db.run("pg_ctl", "stop", "--mode="+mode))
		wantError(t, waited(), core.ErrUnavailable)
		wantError(t, errorOf(s.Store.Space(ctx, s.ID)), core.ErrUnavailable)
		wantError(t, s.Store.RevokeDevice(ctx, s.Device.ID, time.Now()), core.ErrUnavailable)
		wantError(t, errorOf(Open(ctx, db.url())), core.ErrUnavailable)

		db.start()
		for _, store := range []core.MetaStore{s.Store, idle} {
			page, err := store.ListNodes(ctx, s.ID, core.NodeQuery{After: core.Cursor{Seq: seen.Seq}, Limit: 10})
			must(t, err)
			if page.Space.Head.Commit != seen.Commit || len(page.Nodes) != len(files) {
				t.Fatalf("after a %s stop the head is %v with %d files, want %v", mode, page.Space.Head, len(page.Nodes), seen)
			}
		}
		awaitBackend(t, db.url(), listening)
	}
}

func TestACutInMidCommitIsUnavailableAndLeavesNothing(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s, admin := metatest.NewSpace(t, mustOpen(t, url)), session(t, url)
	change := s.NextChange(s.NewFiles(3))
	must(t, errorOf(admin.Exec(t.Context(), `BEGIN; LOCK TABLE history`)))
	applied := inBackground(func() error { return s.Store.Apply(t.Context(), s.ID, change) })
	awaitBackend(t, url, `wait_event = 'relation'`)
	pgtest.Exec(t, url, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`)
	wantError(t, applied(), core.ErrUnavailable)
	must(t, admin.Close(t.Context()))
	must(t, s.Store.Apply(t.Context(), s.ID, change))
}

func TestAFullDiskIsErrNoSpace(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, url))
	change := s.NextChange(s.NewFiles(3))
	tamper(t, url, `
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER fail BEFORE INSERT ON history EXECUTE FUNCTION fail()`)
	wantError(t, s.Store.Apply(t.Context(), s.ID, change), core.ErrNoSpace)
	tamper(t, url, `DROP TRIGGER fail ON history`)
	must(t, s.Store.Apply(t.Context(), s.ID, change))
}

// mutable is a connection that, while muted, drops what is sent.
type mutable struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutable) Write(data []byte) (int, error) {
	if c.muted.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// impatient opens a store that gives up soon. On a busy machine that may be too
// soon for a healthy call, so those go through eventually.
func impatient(t *testing.T, url string, muted *atomic.Bool) (store *Store, c config) {
	must(t, mustOpen(t, url).Close())
	c, err := parseConfig(url)
	must(t, err)
	c.patience = 300 * time.Millisecond
	dial := c.conn.DialFunc
	c.conn.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return mutable{conn, muted}, err
	}
	eventually(t, func() error {
		store, err = open(t.Context(), c)
		return err
	})
	t.Cleanup(func() { must(t, store.Close()) })
	return store, c
}

// eventually repeats a call for as long as it is ErrUnavailable.
func eventually(t *testing.T, call func() error) {
	t.Helper()
	err := call()
	for tries := 200; tries > 0 && errors.Is(err, core.ErrUnavailable); tries-- {
		err = call()
	}
	must(t, err)
}

func TestASilentDatabaseHoldsNoCallForEver(t *testing.T) {
	t.Parallel()
	var muted atomic.Bool
	store, c := impatient(t, pgtest.URL(t), &muted)
	list := func() error { return errorOf(store.Users(t.Context())) }

	muted.Store(true)
	wantError(t, list(), sqlstore.ErrSilent) // on an old connection
	wantError(t, list(), sqlstore.ErrSilent)
	wantError(t, errorOf(open(t.Context(), c)), sqlstore.ErrSilent)
	muted.Store(false)
	eventually(t, list)
}

func TestAnExportOrImportWaitsForItsCaller(t *testing.T) {
	t.Parallel()
	fromURL := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, fromURL))
	from, c := impatient(t, fromURL, new(atomic.Bool))
	to, _ := impatient(t, pgtest.URL(t), new(atomic.Bool))
	slowly := func(yield func(core.Records, error) bool) {
		for part, err := range from.Export(t.Context()) {
			time.Sleep(2 * c.patience)
			if !yield(part, err) {
				return
			}
		}
	}
	eventually(t, func() error { return to.Import(t.Context(), slowly) })
	eventually(t, func() error { return errorOf(to.Space(t.Context(), s.ID)) })
}

func TestAFrozenProcessLosesItsLocks(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, url))
	c, err := parseConfig(url)
	must(t, err)
	c.patience = 300 * time.Millisecond
	frozen := connect(c)
	defer frozen.Close()
	eventually(t, func() error {
		tx, err := frozen.Begin(t.Context(), sqlstore.Write)
		if err == nil {
			_, err = tx.ExecContext(t.Context(), `SELECT FROM spaces FOR UPDATE`)
		}
		return frozen.Translate(err)
	})
	must(t, s.Store.Apply(t.Context(), s.ID, s.NextChange(nil)))
}
