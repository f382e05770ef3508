package blobs

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

func blob(kind core.BlobKind, data []byte) core.Blob {
	return core.Blob{Kind: kind, ID: core.HashBlob(data), Data: data}
}

func sampleBlobs() []core.Blob {
	chunk := blob(core.BlobChunk, []byte("hi"))
	twice := manifest.Manifest{{ID: chunk.ID, Size: 2}, {ID: chunk.ID, Size: 2}}
	return []core.Blob{chunk, blob(core.BlobManifest, twice.Encode()), blob(core.BlobChunk, []byte("there"))}
}

func packOf(blobs ...core.Blob) *packer {
	p := newPacker(bytes.Repeat([]byte{0xee}, 1024))
	for _, b := range blobs {
		p.add(b.Kind, b.ID, int64(copy(p.room(), b.Data)))
	}
	return p
}

func finish(p *packer) []byte { return p.finish(core.PackID{15: 0xab}, core.SpaceID{0: 0xcd}) }

func TestPackFormatIsFixed(t *testing.T) {
	chunk := sampleBlobs()[0]
	want := "43435001" + "000000000000000000000000000000ab" + "cd000000000000000000000000000000" + "00000001" +
		"01" + chunk.ID.String() + "00000003" + "00" + "6869"
	if got := hex.EncodeToString(finish(packOf(chunk))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := PackKey(core.PackID{15: 0xab}); got != "packs/ab/00000000-0000-0000-0000-0000000000ab" {
		t.Errorf("the key is %s", got)
	}
}

func TestDroppingEqualsNeverAdding(t *testing.T) {
	blobs := sampleBlobs()
	for i, unwanted := range blobs {
		got, want := packOf(blobs...), packOf(slices.Delete(slices.Clone(blobs), i, i+1)...)
		got.drop(func(entry core.BlobEntry) bool { return entry.ID == unwanted.ID })
		if !bytes.Equal(finish(got), finish(want)) || !slices.Equal(got.entries, want.entries) {
			t.Errorf("without blob %d: got %+v, want %+v", i, got.entries, want.entries)
		}
	}
}

func TestDecodePack(t *testing.T) {
	p := packOf(sampleBlobs()...)
	data := finish(p)
	p.entries[1].Size = 4
	pack, entries, err := DecodePack(data)
	if want := (core.Pack{ID: core.PackID{15: 0xab}, Space: core.SpaceID{0: 0xcd}, Size: int64(len(data))}); err != nil || pack != want || !slices.Equal(entries, p.entries) {
		t.Fatalf("got %+v, %+v, %v", pack, entries, err)
	}

	for length := range data {
		if _, _, err := DecodePack(data[:length]); err == nil {
			t.Errorf("a pack cut to %d bytes passed", length)
		}
	}
	if _, _, err := DecodePack(append(slices.Clone(data), 0)); err == nil {
		t.Error("a pack with a byte after it passed")
	}
	damaged := slices.Clone(data)
	damaged[len(damaged)-1] ^= 1
	if _, entries, err := DecodePack(damaged); err == nil || !slices.Equal(entries, p.entries[:2]) {
		t.Errorf("with its last blob damaged: %+v, %v", entries, err)
	}
	for name, at := range map[string]int64{"version": 3, "format byte": p.entries[0].Offset} {
		newer := slices.Clone(data)
		newer[at]++
		if _, _, err := DecodePack(newer); !errors.Is(err, core.ErrNewerFormat) {
			t.Errorf("with a higher %s: %v", name, err)
		}
	}
}

func FuzzDecodePack(f *testing.F) {
	f.Add(finish(packOf()))
	f.Add(finish(packOf(sampleBlobs()...)))
	f.Fuzz(func(t *testing.T, data []byte) {
		pack, entries, err := DecodePack(data)
		again := newPacker(make([]byte, packHeaderSize+len(data)))
		for _, entry := range entries {
			blob := data[entry.Offset+formatSize : entry.Offset+entry.Length]
			if core.HashBlob(blob) != entry.ID {
				t.Fatalf("recovered %+v, whose bytes have another hash", entry)
			}
			again.add(entry.Kind, entry.ID, int64(copy(again.room(), blob)))
		}
		if err == nil && !bytes.Equal(again.finish(pack.ID, pack.Space), data) {
			t.Error("accepted bytes that would never be written")
		}
	})
}
