package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/engine"
)

func frames(blobs ...core.Blob) (body []byte) {
	for _, blob := range blobs {
		body = api.FrameHeader{Kind: blob.Kind, ID: blob.ID, Length: uint32(len(blob.Data))}.Append(body)
		body = append(body, blob.Data...)
	}
	return body
}

// proxy refuses bodies over its limit as nginx does, and keeps the others.
type proxy struct {
	sync.Mutex
	limit, refusals int
	passed          []byte
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.Lock()
	defer p.Unlock()
	if len(body) > p.limit {
		p.refusals++
		text(http.StatusRequestEntityTooLarge, "<html>413 Request Entity Too Large</html>")(w, r)
		return
	}
	p.passed = append(p.passed, body...)
	ours(text(http.StatusOK, ""))(w, r)
}

func TestUploadFitsThroughAProxy(t *testing.T) {
	var blobs []core.Blob
	for i := range 100 {
		blobs = append(blobs, blobOf(fmt.Sprintf("%1000d", i)))
	}
	p := &proxy{limit: 10_000}
	c := clientOf(t, p.serve)
	if err := c.Upload(t.Context(), blobs); err != nil || !bytes.Equal(p.passed, frames(blobs...)) {
		t.Fatalf("got %v, and %d bytes passed; want each blob once", err, len(p.passed))
	}
	p.refusals = 0
	if err := c.Upload(t.Context(), blobs); err != nil || p.refusals > 0 {
		t.Errorf("the next upload: got %v after %d refusals; want the limit remembered", err, p.refusals)
	}

	large := []core.Blob{blobOf(strings.Repeat("x", p.limit))}
	err := c.Upload(t.Context(), large)
	if wantMessage(t, err, "client_max_body_size"); api.CodeOf(err) != api.CodeTooLarge {
		t.Errorf("got %v, want %s", err, api.CodeTooLarge)
	}
	p.limit *= 2
	if err := c.Upload(t.Context(), large); err != nil {
		t.Errorf("once the limit is lifted: %v", err)
	}
}

func TestMissingKeepsToALowerLimit(t *testing.T) {
	c := clientOf(t, ours(func(w http.ResponseWriter, r *http.Request) {
		var asked api.IDList
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil || len(asked.IDs) > 3 {
			text(http.StatusRequestEntityTooLarge, `{"error": "too_large", "message": "split it"}`)(w, r)
			return
		}
		jsonOf(api.Missing{Missing: asked.IDs})(w, r)
	}))
	var ids []core.BlobID
	for i := range 20 {
		ids = append(ids, core.HashBlob([]byte{byte(i)}))
	}
	if missing, err := c.Missing(t.Context(), ids); err != nil || !slices.Equal(missing, ids) {
		t.Errorf("got %d of %d, %v", len(missing), len(ids), err)
	}
}

func TestDownloadHandsOverWholeFramesAndAsksForTheRest(t *testing.T) {
	first, second := blobOf("first"), blobOf("second")
	both := frames(first, second)
	for name, test := range map[string]struct {
		body  []byte
		blobs string
		want  error
	}{
		"whole":             {both, "first second ", nil},
		"cut in a header":   {both[:len(frames(first))+1], "first second ", nil},
		"cut after one":     {both[:len(both)-len(second.Data)], "first second ", nil},
		"cut in the first":  {both[:len(frames(first))-1], "", io.ErrUnexpectedEOF},
		"cut in the data":   {both[:len(both)-1], "first second ", nil},
		"of the wrong kind": {frames(core.Blob{Kind: core.BlobManifest}), "", engine.ErrDamagedData},
		"oversized":         {api.FrameHeader{Kind: core.BlobChunk, Length: chunker.MaxSize + 1}.Append(nil), "", engine.ErrDamagedData},
	} {
		got := ""
		c := clientOf(t, ours(func(w http.ResponseWriter, r *http.Request) {
			if asked, _ := io.ReadAll(r.Body); strings.Contains(string(asked), first.ID.String()) {
				_, _ = w.Write(test.body)
			} else {
				_, _ = w.Write(frames(second))
			}
		}))
		err := c.Download(t.Context(), core.BlobChunk, []core.BlobID{first.ID, second.ID}, func(blob core.Blob) error {
			got += string(blob.Data) + " "
			return nil
		})
		if got != test.blobs || !errors.Is(err, test.want) {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, err, test.blobs, test.want)
		}
	}
}

func TestADamagedBlobIsAskedForAgainWithTheServersCheck(t *testing.T) {
	blob, asked := blobOf("good"), []bool{}
	c := clientOf(t, ours(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked = append(asked, bytes.Contains(body, []byte("unchecked")))
		_, _ = w.Write(frames(blob))
	}))
	err := c.Download(t.Context(), core.BlobChunk, []core.BlobID{blob.ID}, func(core.Blob) error { return engine.ErrDamagedData })
	if !errors.Is(err, engine.ErrDamagedData) || fmt.Sprint(asked) != "[true false]" {
		t.Errorf("got %v after requests that were unchecked: %v", err, asked)
	}
}
