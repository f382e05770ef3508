// Package pgtest gives a test a Postgres database of its own, on the server that
// CRAFT_CLOUD_TEST_PG names. The script tools/services starts one.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// URL returns the URL of a new, empty database, which is dropped when the test ends.
// Any clauses are added to its CREATE DATABASE.
func URL(tb testing.TB, clauses ...string) string {
	tb.Helper()
	server := Getenv(tb, "CRAFT_CLOUD_TEST_PG")
	address, err := url.Parse(server)
	if err != nil {
		tb.Fatal("CRAFT_CLOUD_TEST_PG is not a URL")
	}
	name := "craft_test_" + strings.ToLower(rand.Text())
	Exec(tb, server, "CREATE DATABASE "+name+" "+strings.Join(clauses, " "))
	tb.Cleanup(func() { Exec(tb, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

// Getenv returns a variable that tools/services sets. Without it the test is
// skipped, or fails if CRAFT_CLOUD_REQUIRE_BACKENDS is set.
func Getenv(tb testing.TB, name string) string {
	tb.Helper()
	value := os.Getenv(name)
	if value == "" {
		stop := tb.Skipf
		if os.Getenv("CRAFT_CLOUD_REQUIRE_BACKENDS") != "" {
			stop = tb.Fatalf
		}
		stop("needs Postgres, and %s is not set; run the tests under tools/services", name)
	}
	return value
}

// Exec runs statements on a connection of their own. It also works during cleanup.
func Exec(tb testing.TB, url, statements string) {
	tb.Helper()
	ctx := context.WithoutCancel(tb.Context())
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statements); err != nil {
		tb.Fatal(err)
	}
}
