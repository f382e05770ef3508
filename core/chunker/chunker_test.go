package chunker

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
)

// plainCut is the definition of fastcdc-v1, a byte at a time. Cut must agree with it.
func plainCut(data []byte) int {
	end := min(len(data), 4<<20)
	var h uint64
	for i := 256 << 10; i < end; i++ {
		h = h<<1 + gear[data[i]]
		if h>>(64-19) == 0 && (i >= 1<<20 || h>>(64-21) == 0) {
			return i + 1
		}
	}
	return end
}

// noise is the output of BLAKE3 for seed, which any language can make again.
func noise(seed string, size int) []byte {
	hasher := blake3.New()
	_, _ = hasher.WriteString(seed)
	data := make([]byte, size)
	_, _ = hasher.Digest().Read(data)
	return data
}

func sizes(data []byte, cut func([]byte) int) []int {
	var all []int
	for len(data) > 0 {
		n := cut(data)
		all, data = append(all, n), data[n:]
	}
	return all
}

func TestGearTable(t *testing.T) {
	if gear[0] != 0x159065feca9a0d46 {
		t.Errorf("the first word is %#x", gear[0])
	}
	var table []byte
	for _, word := range gear {
		table = binary.LittleEndian.AppendUint64(table, word)
	}
	if got := core.HashBlob(table).String(); got != "5fc1ed2087058701d2fd6372367747b6c3d0b25f532e4a3a8d35ad02298f3022" {
		t.Errorf("the table hashes to %s", got)
	}
}

// If these move, stored files no longer share chunks with new ones.
func TestGoldenCuts(t *testing.T) {
	for _, tc := range []struct {
		name string
		data []byte
		want []int
	}{
		{"empty", nil, nil},
		{"one byte", []byte{1}, []int{1}},
		{"the minimum", noise("a", MinSize), []int{262144}},
		{"zeros", make([]byte, 9<<20), []int{4194304, 4194304, 1048576}},
		{"text", bytes.Repeat([]byte("0123456789\n"), 400_000), []int{4194304, 205696}},
		{"noise a", noise("a", 12<<20), []int{
			1572967, 1221821, 2165684, 1085195, 1535035, 306032, 1115548, 1387096, 1164597, 1028937,
		}},
		{"noise b", noise("b", 12<<20), []int{
			606431, 614879, 1182716, 1551700, 331756, 1362731, 1269330, 427192, 880791, 1249735, 1055976, 1785641, 264034,
		}},
	} {
		for name, cut := range map[string]func([]byte) int{"Cut": Cut, "plainCut": plainCut} {
			if got := sizes(tc.data, cut); !slices.Equal(got, tc.want) {
				t.Errorf("%s of %s gives %v, want %v", name, tc.name, got, tc.want)
			}
		}
	}
}

func TestCutAgreesWithThePlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	data := noise("agree", 32<<20)
	for range 100 {
		part := data[random.IntN(len(data)-MaxSize):][:random.IntN(MaxSize)]
		if got, want := Cut(part), plainCut(part); got != want {
			t.Fatalf("Cut of %d bytes = %d, want %d", len(part), got, want)
		}
	}
}

// findTrigger returns 64 bytes, all that the hash remembers, which end with it in [low, high).
func findTrigger(low, high uint64) []byte {
	data := noise("trigger", 16<<20)
	var h uint64
	for i, b := range data {
		if h = h<<1 + gear[b]; i >= 63 && low <= h && h < high {
			return data[i-63 : i+1]
		}
	}
	return nil
}

// Chance never puts a boundary on a seam of the loop, so this plants one on each.
func TestPlantedBoundaries(t *testing.T) {
	strict, loose := findTrigger(0, strictLimit), findTrigger(strictLimit, looseLimit)
	data := make([]byte, MaxSize+64)
	check := func(trigger []byte, end, length, want int) {
		t.Helper()
		planted := data[end-len(trigger) : end]
		copy(planted, trigger)
		if got := Cut(data[:length]); got != want {
			t.Errorf("a boundary at %d of %d bytes: Cut = %d, want %d", end, length, got, want)
		}
		clear(planted)
	}
	for step := range 20 {
		check(strict, MinSize-step, AvgSize, AvgSize)
		check(strict, MinSize+64+step, len(data), MinSize+64+step)
		check(strict, MinSize+64+step, MinSize+64+step+1, MinSize+64+step)
		check(strict, AvgSize-10+step, len(data), AvgSize-10+step)
		check(loose, AvgSize-step, len(data), MaxSize)
		check(loose, AvgSize+1+step, len(data), AvgSize+1+step)
		check(loose, MaxSize-10+step, len(data), min(MaxSize-10+step, MaxSize))
	}
}

func TestSizesStayWithinTheLimits(t *testing.T) {
	data := noise("sizes", 64<<20)
	all := sizes(data, Cut)
	for i, size := range all[:len(all)-1] {
		if size <= MinSize || size > MaxSize {
			t.Errorf("chunk %d has %d bytes", i, size)
		}
	}
	if mean := len(data) / len(all); mean < AvgSize*3/4 || mean > AvgSize*3/2 {
		t.Errorf("the mean size is %d, want about %d", mean, AvgSize)
	}
}

func TestACutDoesNotDependOnWhatFollows(t *testing.T) {
	data := noise("a", MaxSize)
	cut := Cut(data)
	for length := cut - 20; length < cut+20; length++ {
		if got, want := Cut(data[:length]), min(length, cut); got != want {
			t.Errorf("Cut of the first %d bytes = %d, want %d", length, got, want)
		}
	}
}

func TestAnEditChangesOnlyNearbyChunks(t *testing.T) {
	chunkIDs := func(data []byte) (ids []core.BlobID) {
		for _, size := range sizes(data, Cut) {
			ids, data = append(ids, core.HashBlob(data[:size])), data[size:]
		}
		return ids
	}
	data := noise("edit", 24<<20)
	before := chunkIDs(data)
	const at = 9 << 20
	for name, parts := range map[string][][]byte{
		"insert":    {data[:at], []byte("new"), data[at:]},
		"delete":    {data[:at], data[at+1000:]},
		"overwrite": {data[:at], []byte("new"), data[at+3:]},
		"prepend":   {[]byte("new"), data},
	} {
		fresh := slices.DeleteFunc(chunkIDs(slices.Concat(parts...)), func(id core.BlobID) bool {
			return slices.Contains(before, id)
		})
		if len(fresh) < 1 || len(fresh) > 2 {
			t.Errorf("%s made %d new chunks, want 1 or 2", name, len(fresh))
		}
	}
}

func BenchmarkCut(b *testing.B) {
	data := noise("benchmark", 16<<20)
	run := func(name string, cut func([]byte) int) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				sizes(data, cut)
			}
		})
	}
	run("Cut", Cut)
	run("plain", plainCut)
}
