package postgres

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func errorOf[V any](_ V, err error) error { return err }

func mustOpen(tb testing.TB, url string, changes ...func(*config)) *Store {
	tb.Helper()
	c, err := parseConfig(url)
	must(tb, err)
	for _, change := range changes {
		change(&c)
	}
	store, err := open(tb.Context(), c)
	must(tb, err)
	tb.Cleanup(func() { must(tb, store.Close()) })
	return store
}

// tables has each one before those that it refers to.
var tables = strings.Fields("frontiers ops former_devices replicas members " +
	"counters leases receipts ssh_keys checkpoints pack_totals blobs packs child_counts versions history nodes commits devices users spaces")

// emptier returns a function that empties one database for each case of a suite,
// which is much quicker than making another.
func emptier(t *testing.T, clauses ...string) func(*testing.T) string {
	url := pgtest.URL(t, clauses...)
	must(t, mustOpen(t, url).Close())
	return func(t *testing.T) string {
		tamper(t, url, `UPDATE blob_store SET id = NULL, generation = 0; DELETE FROM `+strings.Join(tables, `; DELETE FROM `))
		return url
	}
}

// inEnglish makes a database that sorts text unlike bytes.
const inEnglish = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"

func TestNamesSortAsBytesInAnyLocale(t *testing.T) {
	t.Parallel()
	store := mustOpen(t, pgtest.URL(t, inEnglish))
	want := []string{"a-b", "a1", "a_b", "z", "é"}
	for _, name := range want {
		space := core.Space{ID: core.NewID[core.SpaceID]()}
		must(t, store.CreateUser(t.Context(), core.User{ID: core.NewID[core.UserID](), Name: name, Space: space.ID}, space))
	}
	users, err := store.Users(t.Context())
	must(t, err)
	if !slices.EqualFunc(users, want, func(user core.User, name string) bool { return user.Name == name }) {
		t.Errorf("the users are %v, want them in the order %v", users, want)
	}
}

// The test of plans runs the suite in the default locale.
func TestConformance(t *testing.T) {
	t.Parallel()
	empty := emptier(t, inEnglish)
	storetest.MetaStore(t, func(t *testing.T) core.MetaStore { return mustOpen(t, empty(t)) })
}

// The server's defaults are the least helpful here, and must not matter.
func TestConformanceShared(t *testing.T) {
	t.Parallel()
	empty := emptier(t)
	storetest.SharedMetaStore(t, func(t *testing.T) [2]core.MetaStore {
		url := withParam(t, empty(t), "default_transaction_isolation", "serializable")
		return [2]core.MetaStore{mustOpen(t, url), mustOpen(t, url)}
	})
}

func edited(tb testing.TB, address string, edit func(*url.URL)) string {
	tb.Helper()
	parsed, err := url.Parse(address)
	must(tb, err)
	edit(parsed)
	return parsed.String()
}

func withParam(tb testing.TB, address, key, value string) string {
	tb.Helper()
	return edited(tb, address, func(u *url.URL) {
		query := u.Query()
		query.Set(key, value)
		u.RawQuery = query.Encode()
	})
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %v, want %v", err, want)
	}
}

// tamper runs statements on the store's tables as an admin would.
func tamper(t *testing.T, url, statements string) {
	t.Helper()
	pgtest.Exec(t, url, `SET search_path = `+schema+`;`+statements)
}

// session is an admin's connection that stays open.
func session(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), withParam(t, url, "search_path", schema))
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// awaitBackend returns once the database has a connection that meets a condition on pg_stat_activity.
func awaitBackend(t *testing.T, url, condition string) {
	t.Helper()
	conn := session(t, url)
	for found := false; !found; time.Sleep(10 * time.Millisecond) {
		must(t, conn.QueryRow(t.Context(),
			`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND `+condition).Scan(&found))
	}
}

// inBackground starts a call, and returns a function that waits for its result.
func inBackground(call func() error) func() error {
	var group errgroup.Group
	group.Go(call)
	return group.Wait
}
