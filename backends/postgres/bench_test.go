package postgres

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/core"
)

func BenchmarkHotPaths(b *testing.B) {
	metatest.HotPaths(b, func(b *testing.B) core.MetaStore { return mustOpen(b, pgtest.URL(b)) })
}

func BenchmarkLargest(b *testing.B) {
	metatest.Largest(b, func(b *testing.B) core.MetaStore { return mustOpen(b, pgtest.URL(b)) })
}
