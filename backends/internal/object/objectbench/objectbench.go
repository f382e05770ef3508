// Package objectbench measures a blob backend with objects the size of packs.
package objectbench

import (
	"crypto/rand"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
)

const packSize = 16 << 20

// Run puts and gets packs, one at a time and then several at once.
func Run(b *testing.B, backend core.BlobBackend) {
	for _, callers := range []int{1, 4} {
		packs := make([][]byte, callers)
		for i := range packs {
			packs[i] = make([]byte, packSize)
			rand.Read(packs[i])
		}
		measure := func(verb string, call func(core.Key, []byte) error) {
			b.Run(fmt.Sprintf("%s/callers=%d", verb, callers), func(b *testing.B) {
				b.SetBytes(int64(callers) * packSize)
				b.ReportAllocs()
				for b.Loop() {
					var group errgroup.Group
					for i, pack := range packs {
						group.Go(func() error { return call(core.Key(fmt.Sprint("packs/", i)), pack) })
					}
					if err := group.Wait(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		measure("put", func(key core.Key, pack []byte) error { return backend.Put(b.Context(), key, pack) })
		measure("get", func(key core.Key, pack []byte) error { return backend.Get(b.Context(), key, 0, pack) })
	}
}
