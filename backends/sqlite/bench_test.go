package sqlite

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/core"
)

func BenchmarkHotPaths(b *testing.B) {
	metatest.HotPaths(b, func(b *testing.B) core.MetaStore { return mustOpen(b, tempPath(b)) })
}

func BenchmarkLargest(b *testing.B) {
	metatest.Largest(b, func(b *testing.B) core.MetaStore { return mustOpen(b, tempPath(b)) })
}

func BenchmarkOpenMemory(b *testing.B) {
	for b.Loop() {
		store, err := OpenMemory(b.Context())
		must(b, err)
		must(b, store.Close())
	}
}
