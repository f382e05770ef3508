package names_test

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/core/names"
)

func TestDatabase(t *testing.T) {
	for name, want := range map[string]string{
		"art.db": "art.db", "art.db-wal": "art.db", "art.db-journal": "art.db", "-wal": "-wal", "art-wal.db": "art-wal.db",
	} {
		if got := names.Database(name); got != want {
			t.Errorf("Database(%q) = %q, want %q", name, got, want)
		}
	}
}
