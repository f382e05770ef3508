package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/core"
)

const password = "hunter2"

func wantToSay(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), password) {
		t.Errorf("the error is %v, want one with %q and no password", err, words)
	}
}

// newRole returns the name of a role that has password, and no rights.
func newRole(t *testing.T, attributes string) string {
	server, name := pgtest.Getenv(t, "CRAFT_CLOUD_TEST_PG"), "craft_test_"+strings.ToLower(rand.Text())
	pgtest.Exec(t, server, "CREATE ROLE "+name+" PASSWORD '"+password+"' "+attributes)
	t.Cleanup(func() { pgtest.Exec(t, server, "DROP ROLE "+name) })
	return name
}

func as(t *testing.T, address, role, password string) string {
	return edited(t, address, func(u *url.URL) { u.User = url.UserPassword(role, password) })
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for address, words := range map[string]string{
		"":                                      "must look like",
		"host=db password=hunter2":              "must look like",
		"mysql://ana:hunter2@db/craft":          "must look like",
		"postgres://ana:x@hunter2@db/craft":     "%40",
		"postgres://ana:12/hunter2@db/craft":    "%2F",
		"postgres://ana:12?hunter2@db/craft":    "%3F",
		"postgres://ana:hunter2%zz@db/craft":    "%25",
		"postgres://db/c?password=hunter2%zz":   "%25",
		"postgres://db/c?password=a&hunter2":    "%26",
		"postgres://db/c?password=a&hunter2=b":  "%26",
		"postgres://ana:hunter2/craft":          "invalid port",
		"postgres://ana:hunter2@db:99999/craft": "invalid port",

		"postgres://ana:hunter2@db/craft?sslmode=yes":                              "sslmode",
		"postgres://db/craft?password=hunter2&sslmode=yes":                         "sslmode",
		"postgres://ana:hunter2@db/craft?sslmode=verify-full&sslrootcert=lost.pem": "lost.pem",
		"postgres://ana:hunter2@db/craft?pool_max_conns=1":                         "from 2 up",
	} {
		wantToSay(t, Check(address), words)
	}
	for _, address := range []string{
		"postgresql://ana:a%40b%2F#c@db:5432/craft?sslmode=require&pool_max_conns=4",
		"postgres://ana@one:5432,[::1]:5433/craft",
		"postgres:///craft?host=/run/postgresql",
	} {
		must(t, Check(address))
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	t.Parallel()
	stranger, barred, limited := newRole(t, "LOGIN"), newRole(t, "NOLOGIN"), newRole(t, "LOGIN CONNECTION LIMIT 0")
	address := pgtest.URL(t)
	for _, test := range []struct {
		address, words string
		unavailable    bool
	}{
		{as(t, address, stranger, password+"!"), "password is wrong", false},
		{as(t, address, barred, password), "may not sign in", false},
		{as(t, address, stranger, password), "make it the owner", false},
		{edited(t, as(t, address, stranger, password), func(u *url.URL) { u.Path += "x" }), "no such database", false},
		{as(t, address, limited, password), "connection limit", true},
		{withParam(t, address, "default_transaction_read_only", "on"), "takes writes", true},
		{pgtest.URL(t, "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"), "encoding is LATIN1", false},
	} {
		_, err := Open(t.Context(), test.address)
		wantToSay(t, err, test.words)
		if errors.Is(err, core.ErrUnavailable) != test.unavailable {
			t.Errorf("ErrUnavailable should be %t for %v", test.unavailable, err)
		}
	}
}

func TestOwningTheSchemaIsEnough(t *testing.T) {
	t.Parallel()
	role := newRole(t, "LOGIN")
	address := pgtest.URL(t)
	pgtest.Exec(t, address, `CREATE TABLE users (of_another_program text); CREATE SCHEMA `+schema+` AUTHORIZATION `+role)
	s := metatest.NewSpace(t, mustOpen(t, as(t, address, role, password)))
	must(t, s.Store.Apply(t.Context(), s.ID, s.NextChange(s.NewFiles(1))))
}

func TestANewerOrForeignSchemaIsRefused(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	must(t, mustOpen(t, address).Close())
	tamper(t, address, `UPDATE formats SET version = version + 1`)
	wantError(t, errorOf(Open(t.Context(), address)), core.ErrNewerFormat)
	tamper(t, address, `UPDATE formats SET version = version - 1; INSERT INTO migrations (version_id, is_applied) VALUES (9999, true)`)
	wantError(t, errorOf(Open(t.Context(), address)), core.ErrNewerFormat)
	tamper(t, address, `DROP TABLE migrations`)
	wantToSay(t, errorOf(Open(t.Context(), address)), "another program")
}

func TestManyMayCreateTheSchemaAtOnce(t *testing.T) {
	t.Parallel()
	address := withParam(t, pgtest.URL(t), "pool_max_conns", "2")
	var openers errgroup.Group
	for range 8 {
		openers.Go(func() error {
			ctx, cancel := context.WithCancel(t.Context())
			store, err := Open(ctx, address)
			cancel() // The store outlives it.
			if err != nil {
				return err
			}
			return errors.Join(errorOf(store.Users(t.Context())), store.Close())
		})
	}
	must(t, openers.Wait())
}
