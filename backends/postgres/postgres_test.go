package postgres

import (
	"net/url"
	"strings"
	"testing"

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

// emptier returns a function that empties one database for each case of a suite,
// which is much quicker than making another.
func emptier(t *testing.T, clauses ...string) func(*testing.T) string {
	url := pgtest.URL(t, clauses...)
	must(t, mustOpen(t, url).Close())
	return func(t *testing.T) string {
		var statements string
		for _, table := range strings.Fields("counters blobs packs child_counts versions history nodes commits devices users spaces") {
			statements += "DELETE FROM " + schema + "." + table + ";"
		}
		pgtest.Exec(t, url, statements)
		return url
	}
}

func TestConformance(t *testing.T) {
	for name, clauses := range map[string]string{
		"default locale": "",
		"ICU locale":     "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			empty := emptier(t, clauses)
			storetest.MetaStore(t, func(t *testing.T) core.MetaStore { return mustOpen(t, empty(t)) })
		})
	}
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
