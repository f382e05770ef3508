package disk

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/pages"
)

const packSize = 8 << 20

func packKey(n int) core.Key { return core.Key(fmt.Sprintf("packs/%02x/%d", n%256, n)) }

// lend returns the kind of memory that the server passes.
func lend(b *testing.B, size int) []byte {
	buf := pages.Get()
	b.Cleanup(func() { pages.Put(buf) })
	return buf[:size]
}

func BenchmarkPut(b *testing.B) {
	for _, size := range []int{1 << 10, packSize} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			store, data := mustOpen(b, b.TempDir()), lend(b, size)
			rand.Read(data)
			b.SetBytes(int64(size))
			for n := 0; b.Loop(); n++ {
				must(b, store.Put(b.Context(), packKey(n), data))
			}
		})
	}
}

// BenchmarkRelay is a download that trails its upload by a few packs.
func BenchmarkRelay(b *testing.B) {
	const lag, chunkSize = 4, 4 << 20
	store, pack, chunk := mustOpen(b, b.TempDir()), lend(b, packSize), lend(b, chunkSize)
	rand.Read(pack)
	b.SetBytes(packSize)
	for n := 0; b.Loop(); n++ {
		must(b, store.Put(b.Context(), packKey(n), pack))
		for offset := int64(0); offset < packSize; offset += chunkSize {
			must(b, store.Get(b.Context(), packKey(max(n-lag, 0)), offset, chunk))
		}
	}
}
