package osfs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

func BenchmarkSixLevelsDown(b *testing.B) {
	disk, root := openTemp(b)
	const dir, file = "a/b/c/d/e", "a/b/c/d/e/0"
	check(b, os.MkdirAll(filepath.Join(root, dir), 0o777))
	for i := range 1000 {
		check(b, os.WriteFile(filepath.Join(root, dir, fmt.Sprint(i)), nil, 0o666))
	}
	opened, err := disk.Open(file)
	check(b, err)
	defer opened.Close()

	run := func(name string, op func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check(b, op())
			}
		})
	}
	run("Stat", func() error { _, err := disk.Stat(file); return err })
	run("List1000", func() error { _, err := disk.List(dir); return err })
	run("SetAttributes", func() error { return disk.SetAttributes(file, 0o644, 1) })
	run("Exchange", func() error { return disk.Exchange(dir+"/1", dir+"/2") })
	run("HasWriter", func() error { opened.HasWriter(); return nil })
	run("Open", func() error {
		f, err := disk.Open(file)
		check(b, err)
		return f.Close()
	})
}

// BenchmarkFlush shows where manyPaths belongs.
func BenchmarkFlush(b *testing.B) {
	content := make([]byte, 16<<10)
	for _, count := range []int{1, 4, 8, 16, 32, 64, 256, 2048} {
		for _, call := range []string{"fsync", "syncfs"} {
			b.Run(fmt.Sprintf("%d/%s", count, call), func(b *testing.B) {
				disk, root := openTemp(b)
				paths := make([]core.Path, count)
				for round := 0; b.Loop(); round++ {
					b.StopTimer()
					for i := range paths {
						paths[i] = core.Path(fmt.Sprint(round, "-", i))
						check(b, os.WriteFile(filepath.Join(root, string(paths[i])), content, 0o666))
					}
					b.StartTimer()
					check(b, disk.flush(paths, call == "syncfs"))
				}
			})
		}
	}
}

func BenchmarkBigFile(b *testing.B) {
	const size = 1 << 30
	disk, root := openTemp(b)
	path := filepath.Join(root, "big")
	run := func(name string, prepare, measure func()) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				b.StopTimer()
				prepare()
				b.StartTimer()
				measure()
			}
			b.ReportMetric(float64(cachedBytes(b, path))/(1<<20), "MiB-cached")
		})
	}
	remove := func() { check(b, os.RemoveAll(path)) }
	evict := func() { evictFile(b, path) }
	write := func(draft core.Draft, err error) {
		check(b, err)
		writeChunks(b, draft, size)
		check(b, draft.Close())
		check(b, disk.Flush([]core.Path{"big"}))
	}
	run("write/os", remove, func() { write(os.Create(path)) })
	run("write/osfs", remove, func() { write(disk.OpenDraft("big")) })
	run("read-cold/osfs", evict, func() { readAll(b, disk, "big") })
	run("read-cold/os", evict, func() { readPlainly(b, path) })
	run("read-cached/osfs", func() {}, func() { readAll(b, disk, "big") })
	run("read-cached/os", func() {}, func() { readPlainly(b, path) })
}

// writeChunks writes as a download does: unaligned ranges, roughly in order.
func writeChunks(t testing.TB, draft core.Draft, size int64) {
	const smallest, largest = 256 << 10, 4 << 20
	content := make([]byte, largest)
	type span struct{ off, size int64 }
	spans := make(chan span)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for s := range spans {
				if _, err := draft.WriteAt(content[:s.size], s.off); err != nil {
					t.Error(err)
				}
			}
		})
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for s := (span{}); s.off+s.size < size; spans <- s {
		s.off += s.size
		s.size = min(smallest+rng.Int64N(largest/2), size-s.off)
	}
	close(spans)
	writers.Wait()
}
