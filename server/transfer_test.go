package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// packs decodes all that the backend holds, and checks it against the index.
func (r *rig) packs() (packs [][]core.BlobEntry) {
	for object, err := range r.backend.List(r.t.Context(), "") {
		must(r.t, err)
		data := make([]byte, object.Size)
		must(r.t, r.backend.Get(r.t.Context(), object.Key, 0, data))
		pack, entries, err := blobs.DecodePack(data)
		must(r.t, err)
		for _, entry := range entries {
			indexed, err := r.meta.FindBlobs(r.t.Context(), pack.Space, entry.Kind, []core.BlobID{entry.ID})
			if err != nil || len(indexed) != 1 || indexed[0] != entry {
				r.t.Errorf("a pack has %+v, and the index %+v, %v", entry, indexed, err)
			}
		}
		packs = append(packs, entries)
	}
	slices.SortFunc(packs, func(a, b []core.BlobEntry) int { return a[0].Pack.Compare(b[0].Pack) })
	return packs
}

// holdsFrames checks for exactly these blobs, in any order.
func (a answer) holdsFrames(want ...core.Blob) {
	a.t.Helper()
	body := a.is(http.StatusOK).Body.Bytes()
	if length := len(frames(want...)); len(body) != length || a.Header().Get("Content-Length") != strconv.Itoa(length) {
		a.t.Fatalf("got %d bytes with %v, want %d", len(body), a.Header(), length)
	}
	for _, b := range want {
		if !bytes.Contains(body, frames(b)) {
			a.t.Errorf("%s %s is not in the answer", b.Kind, b.ID)
		}
	}
}

func smallChunks(count int) []core.Blob {
	chunks := make([]core.Blob, count)
	for i := range chunks {
		chunks[i] = chunk(strconv.Itoa(i))
	}
	return chunks
}

func TestBatchRoundTrip(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	a, b, big, absent := chunk("a"), chunk("b"), bigChunk(1, chunker.MaxSize), chunk("absent")
	file, empty := manifestOf(a, big, a), manifestOf()
	lookalike := blob(core.BlobChunk, empty.Data)

	ana.upload(a).is(http.StatusNoContent)
	ana.upload(file, a, big, b, b, empty, lookalike).is(http.StatusNoContent)
	ana.upload(file, b).is(http.StatusNoContent)
	ana.upload().is(http.StatusNoContent)
	if packs := r.packs(); len(packs) != 2 || len(packs[1]) != 5 {
		t.Errorf("something was stored twice, or not at all: %+v", packs)
	}

	if got := decode[api.Missing](ana.post("chunks/missing", idsOf(a, absent, file, absent))).Missing; !slices.Equal(got, idsOf(absent, file).IDs) {
		t.Errorf("missing: %v", got)
	}
	if got := ana.post("chunks/missing", idsOf(a)).Body.String(); got != `{"missing":[]}` {
		t.Errorf("with nothing missing: %s", got)
	}
	ana.post("chunks/download", idsOf(b, big, a, b, lookalike)).holdsFrames(a, b, big, lookalike)
	ana.post("spaces/me/manifests/download", idsOf(file, empty)).holdsFrames(file, empty)
	ana.post("chunks/download", idsOf(a, absent)).refused(api.CodeNotFound, "no chunk "+absent.ID.String())
	ana.post("manifests/download", idsOf(a)).refused(api.CodeNotFound, "no manifest")
}

func TestNeighboursAreReadTogether(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	near, far := smallChunks(100), chunk("far")
	var big []core.Blob
	for fill := range byte(6) {
		big = append(big, bigChunk(fill, 900<<10))
	}
	ana.upload(slices.Concat(near, big, []core.Blob{far})...).is(http.StatusNoContent)
	for _, c := range []struct {
		wanted []core.Blob
		reads  int
	}{{near, 1}, {[]core.Blob{near[90], near[3]}, 1}, {[]core.Blob{near[0], far}, 2}, {big, 2}} {
		reads := 0
		r.backend.afterGet = func([]byte) { reads++ }
		ana.post("chunks/download", idsOf(c.wanted...)).holdsFrames(c.wanted...)
		if reads != c.reads {
			t.Errorf("%d blobs took %d reads, want %d", len(c.wanted), reads, c.reads)
		}
	}
}

func TestOneBlobRoutes(t *testing.T) {
	ana := newRig(t).newUser("ana")
	big := bigChunk(1, chunker.MaxSize)
	for _, b := range []core.Blob{big, manifestOf(big)} {
		route := fmt.Sprintf("%ss/%s", b.Kind, b.ID)
		ana.get(route).refused(api.CodeNotFound, b.ID.String())
		ana.send("PUT", route, b.Data[1:]).refused(api.CodeInvalid, "have the hash")
		ana.send("PUT", route, nil).refused(api.CodeInvalid, "is empty")
		ana.send("PUT", route+"0", b.Data).refused(api.CodeInvalid, "64 hex digits")
		ana.get(route+"0").refused(api.CodeInvalid, "64 hex digits")

		unannounced := ana.request("PUT", route, bytes.NewReader(b.Data))
		unannounced.ContentLength = -1
		ana.serve(unannounced).is(http.StatusNoContent)
		ana.send("PUT", route, b.Data).is(http.StatusNoContent)
		if !bytes.Equal(ana.get(route).is(http.StatusOK).Body.Bytes(), b.Data) {
			t.Errorf("%s came back changed", route)
		}
	}
}

func TestLengthLimitsComeBeforeTheBody(t *testing.T) {
	ana := newRig(t).newUser("ana")
	id := core.BlobID{}.String()
	for line, limit := range map[string]int64{
		"POST batch": api.MaxBatchBytes, "PUT chunks/" + id: chunker.MaxSize, "PUT manifests/" + id: manifest.MaxEncodedSize,
	} {
		method, route, _ := strings.Cut(line, " ")
		claim := func(length int64) answer {
			request := ana.request(method, route, iotest.ErrReader(io.ErrUnexpectedEOF))
			request.ContentLength = length
			return ana.serve(request)
		}
		claim(limit).refused(api.CodeInvalid, "broke off")
		claim(limit+1).refused(api.CodeTooLarge, fmt.Sprint(limit))
		claim(1<<62).refused(api.CodeTooLarge, fmt.Sprint(limit))
	}
}

func TestBadBatchesStoreNothing(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	stored, good, absent := chunk("stored"), chunk("good"), chunk("absent")
	ana.upload(stored).is(http.StatusNoContent)
	header := func(kind core.BlobKind, length uint32) []byte {
		return api.FrameHeader{Kind: kind, Length: length}.Append(nil)
	}
	resized := func(b core.Blob) core.Blob { b.Data = []byte("x"); return b }
	for _, c := range []struct {
		rest   []byte
		code   api.Code
		saying string
	}{
		{[]byte{1}, api.CodeInvalid, "middle of frame 1"},
		{header(core.BlobChunk, 5), api.CodeInvalid, "middle of frame 1"},
		{header(core.BlobManifest, 30<<20), api.CodeInvalid, "middle of frame 1"},
		{header(3, 1), api.CodeInvalid, "frame 1 is of kind 3"},
		{header(core.BlobChunk, 0), api.CodeInvalid, "is empty"},
		{header(core.BlobChunk, chunker.MaxSize+1), api.CodeTooLarge, "limit is 4194304"},
		{frames(resized(absent)), api.CodeInvalid, "have the hash"},
		{frames(resized(good)), api.CodeInvalid, "have the hash"},
		{frames(resized(stored)), api.CodeInvalid, "have the hash"},
		{frames(blob(core.BlobManifest, []byte("text"))), api.CodeInvalid, "not a manifest"},
		{frames(manifestOf(resized(good))), api.CodeInvalid, "a size of 1 bytes, but it has 4"},
		{frames(manifestOf(stored, resized(stored))), api.CodeInvalid, "a size of 1 bytes, but it has 6"},
		{frames(smallChunks(api.MaxIDs)...), api.CodeTooLarge, "10000 blobs"},
	} {
		ana.send("POST", "batch", append(frames(good), c.rest...)).refused(c.code, c.saying)
	}
	missing := ana.upload(good, manifestOf(good, absent, stored), manifestOf(absent)).refused(api.CodeMissingChunks, "").Missing
	if packs := r.packs(); len(packs) != 1 || !slices.Equal(missing, idsOf(absent).IDs) {
		t.Errorf("%d packs, and missing: %v", len(packs), missing)
	}
}

func TestManifestLongerThanOneLookup(t *testing.T) {
	ana := newRig(t).newUser("ana")
	chunks := smallChunks(api.MaxIDs + 2)
	file := manifestOf(chunks...)
	for _, part := range [][]core.Blob{chunks[:api.MaxIDs], chunks[api.MaxIDs:]} {
		if missing := ana.upload(file).refused(api.CodeMissingChunks, "").Missing; !slices.Equal(missing, idsOf(part...).IDs) {
			t.Fatalf("%d are missing, want %d", len(missing), len(part))
		}
		ana.upload(part...).is(http.StatusNoContent)
	}
	ana.upload(file).is(http.StatusNoContent)
}

func TestFullDisk(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	old, fresh := chunk("old"), chunk("fresh")
	ana.upload(old).is(http.StatusNoContent)
	r.backend.beforePut = func() error { return core.ErrNoSpace }
	ana.upload(fresh).refused(api.CodeUnavailable, "no storage space")
	ana.post("chunks/download", idsOf(old)).holdsFrames(old)
	ana.post("chunks/download", idsOf(fresh)).is(http.StatusNotFound)
	r.backend.beforePut = nil
	ana.upload(fresh).is(http.StatusNoContent)
}

func TestUncheckedDownloadsSkipOnlyTheHash(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	a := chunk("a")
	ana.upload(a).is(http.StatusNoContent)
	asked := api.IDList{IDs: idsOf(a).IDs, Unchecked: true}
	ana.post("chunks/download", asked).holdsFrames(a)

	r.backend.afterGet = func(read []byte) { read[1] = 'b' }
	ana.post("chunks/download", asked).holdsFrames(core.Blob{Kind: a.Kind, ID: a.ID, Data: []byte("b")})
	r.backend.afterGet = func(read []byte) { read[0] ^= 1 }
	ana.post("chunks/download", asked).refused(api.CodeInternal, "damaged")
}

func TestDamageIsNeverSent(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	a := chunk("a")
	ana.upload(a).is(http.StatusNoContent)
	key := r.packs()[0][0].Pack.String()
	expect := func() {
		t.Helper()
		ana.get("chunks/"+a.ID.String()).refused(api.CodeInternal, "chunk "+a.ID.String()+" is damaged")
		ana.post("chunks/download", idsOf(a)).refused(api.CodeInternal, "damaged")
	}
	for _, at := range []int{0, 1} {
		r.backend.afterGet = func(read []byte) { read[at] ^= 1 }
		expect()
	}
	r.backend.afterGet = nil
	must(t, r.backend.Delete(t.Context(), core.Key("packs/"+key[len(key)-2:]+"/"+key)))
	expect()
	if !strings.Contains(r.log.String(), key) {
		t.Errorf("the log does not name the pack: %s", &r.log)
	}
}
