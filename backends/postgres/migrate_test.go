package postgres

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
)

func TestADatabaseOfTheFirstSchemaOpensWhole(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pgtest.Exec(t, url, `CREATE SCHEMA `+schema)
	c, err := parseConfig(url)
	must(t, err)
	db := connect(c)
	provider, err := db.newProvider()
	must(t, err)
	must(t, errorOf(provider.UpTo(t.Context(), 1)))
	must(t, db.Close())

	tamper(t, url, metatest.FillSchema1(`'\x%x'`))
	metatest.WantSchema1Whole(t, mustOpen(t, url))
}
