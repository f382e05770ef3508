package manifest_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

var sample = manifest.Manifest{
	{ID: core.BlobID{0: 0xaa, 31: 0xbb}, Size: 0x010203},
	{ID: core.BlobID{0: 0xcc, 31: 0xdd}, Size: 1},
}

func repeated(count int, size uint32) manifest.Manifest {
	return slices.Repeat(manifest.Manifest{{Size: size}}, count)
}

// If these bytes move, so does the ID of every stored file.
func TestGoldenBytes(t *testing.T) {
	zeros := strings.Repeat("00", 30)
	for _, tc := range []struct {
		m    manifest.Manifest
		size int64
		hex  string
	}{
		{nil, 0, "43434d0101"},
		{sample, 0x010204, "43434d0101" + "00010203aa" + zeros + "bb" + "00000001cc" + zeros + "dd"},
	} {
		data := tc.m.Encode()
		if got := hex.EncodeToString(data); got != tc.hex {
			t.Errorf("encoded as %s, want %s", got, tc.hex)
		}
		got, err := manifest.Decode(data)
		if err != nil || !slices.Equal(got, tc.m) || got.Size() != tc.size {
			t.Errorf("%s decodes as %v of size %d, %v", tc.hex, got, got.Size(), err)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	good := sample.Encode()
	for _, tc := range []struct {
		name   string
		data   []byte
		reason string
	}{
		{"nothing", nil, "not a manifest"},
		{"a short header", good[:4], "not a manifest"},
		{"another kind of data", []byte("<html>"), "not a manifest"},
		{"version zero", []byte("CCM\x00\x01"), "not a manifest"},
		{"chunker zero", []byte("CCM\x01\x00"), "not a manifest"},
		{"a cut entry", good[:len(good)-1], "ends 35 bytes into"},
		{"a trailing byte", append(sample.Encode(), 0), "ends 1 bytes into"},
		{"an empty chunk", repeated(1, 0).Encode(), "size of 0 bytes"},
		{"an oversized chunk", repeated(1, chunker.MaxSize+1).Encode(), "size of 4194305 bytes"},
	} {
		_, err := manifest.Decode(tc.data)
		if err == nil || !strings.Contains(err.Error(), tc.reason) || errors.Is(err, core.ErrNewerFormat) {
			t.Errorf("%s: got %v, want %q", tc.name, err, tc.reason)
		}
	}
}

func TestDecodeTellsNewerFormatsFromDamage(t *testing.T) {
	for _, data := range []string{"CCM\x02\x01", "CCM\x02\x00 laid out anew", "CCM\x01\x02"} {
		if _, err := manifest.Decode([]byte(data)); !errors.Is(err, core.ErrNewerFormat) {
			t.Errorf("Decode(%q): %v", data, err)
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	longest := repeated(manifest.MaxChunks, 1).Encode()
	if len(longest) != manifest.MaxEncodedSize {
		t.Errorf("the longest manifest has %d bytes, not %d", len(longest), manifest.MaxEncodedSize)
	}
	largest := repeated(manifest.MaxFileSize/chunker.MaxSize, chunker.MaxSize).Encode()
	oneMoreByte := repeated(1, 1).Encode()[len(manifest.Manifest{}.Encode()):]
	for limit, data := range map[string][]byte{"the limit is 1048576": longest, "the limit is 256 GiB": largest} {
		if _, err := manifest.Decode(data); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if _, err := manifest.Decode(append(data, oneMoreByte...)); err == nil || !strings.Contains(err.Error(), limit) {
			t.Errorf("got %v, want %q", err, limit)
		}
	}
}

func FuzzDecodeAcceptsOneEncoding(f *testing.F) {
	f.Add(manifest.Manifest{}.Encode())
	f.Add(sample.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := manifest.Decode(data); err == nil && !bytes.Equal(m.Encode(), data) {
			t.Errorf("%x was accepted, but encodes as %x", data, m.Encode())
		}
	})
}
