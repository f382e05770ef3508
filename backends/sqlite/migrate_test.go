package sqlite

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
)

func TestADatabaseOfTheFirstSchemaOpensWhole(t *testing.T) {
	path := tempPath(t)
	must(t, createPrivate(path))
	db, err := connectFile(path)
	must(t, err)
	provider, err := newProvider(db.writer)
	must(t, err)
	_, err = provider.UpTo(t.Context(), 1)
	must(t, err)
	must(t, db.Close())

	tamper(t, path, metatest.FillSchema1(`x'%x'`))
	metatest.WantSchema1Whole(t, mustOpen(t, path))
}
