package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// stream posts a file without announcing its length.
func (c *client) stream(file io.Reader) answer {
	return c.serve(c.request(http.MethodPost, "blobs", io.MultiReader(file)))
}

func (c *client) publish(path core.Path, data []byte) core.BlobID {
	stored := decode[api.StoredFile](c.send(http.MethodPost, "blobs", data))
	c.writeOn(c.version(), "", api.Edit{Kind: api.EditCreate, Path: path, Blob: stored.Blob}).is(http.StatusOK)
	return stored.Blob
}

func TestFilesAreCutAsAnAgentWouldAndStoredOnce(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	random := noise(20 << 20)
	for i, data := range [][]byte{
		nil, {1}, random[:chunker.MaxSize], random[:2*chunker.MaxSize], random,
		make([]byte, 4*chunker.MaxSize), slices.Concat(random[9<<20:], []byte("moved"), random[:9<<20]),
	} {
		var chunks []core.Blob
		for rest := data; len(rest) > 0; {
			n := chunker.Cut(rest)
			chunks, rest = append(chunks, blob(core.BlobChunk, rest[:n])), rest[n:]
		}
		path := core.Path(strconv.Itoa(i))
		expect(ana, ana.publish(path, data), manifestOf(chunks...).ID)
		expect(ana, decode[api.StoredFile](ana.stream(iotest.HalfReader(bytes.NewReader(data)))), api.StoredFile{Blob: manifestOf(chunks...).ID, Size: int64(len(data))})
		if !bytes.Equal(ana.file("head", path).is(http.StatusOK).Body.Bytes(), data) {
			t.Errorf("file %d came back changed", i)
		}
	}
	stored := map[core.BlobID]bool{}
	for _, entry := range slices.Concat(r.packs()...) {
		if stored[entry.ID] {
			t.Errorf("%s is stored twice", entry.ID)
		}
		stored[entry.ID] = true
	}
}

func TestRangesAndConditions(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	data := noise(24 << 20)
	etag, size := strconv.Quote(ana.publish("film", data).String()), len(data)
	read := 0
	r.backend.afterGet = func(got []byte) { read += len(got) }

	cut := chunker.Cut(data)
	for _, span := range [][2]int{{0, 1}, {cut - 1, cut + 1}, {cut, cut + 1}, {0, cut}, {3 << 20, 15 << 20}, {size - 1, size}} {
		read = 0
		got := ana.file("head", "film", "Range", fmt.Sprintf("bytes=%d-%d", span[0], span[1]-1), "If-Range", etag).is(http.StatusPartialContent)
		if !bytes.Equal(got.Body.Bytes(), data[span[0]:span[1]]) || read > span[1]-span[0]+2*chunker.MaxSize {
			t.Errorf("%v: wrong bytes, or %d read for them", span, read)
		}
		expect(ana, got.Header().Get("Content-Range"), fmt.Sprintf("bytes %d-%d/%d", span[0], span[1]-1, size))
	}
	expect(ana, ana.file("head", "film", "Range", "bytes=-3").Body.String(), string(data[size-3:]))
	expect(ana, ana.file("head", "film", "Range", "bytes=5-", "If-Range", `"other"`).is(http.StatusOK).Body.Len(), size)
	expect(ana, ana.file("head", "film", "Range", "bytes=1-2,5-6").is(http.StatusOK).Body.Len(), size)

	read = 0
	ana.file("head", "film", "If-None-Match", etag).is(http.StatusNotModified)
	ana.file("head", "film", "If-Match", `"other"`).is(http.StatusPreconditionFailed)
	past := ana.file("head", "film", "Range", fmt.Sprintf("bytes=%d-", size)).is(http.StatusRequestedRangeNotSatisfiable)
	expect(ana, past.Header().Get("Content-Range"), fmt.Sprint("bytes */", size))
	head := ana.send(http.MethodHead, "versions/head/files/film", nil).is(http.StatusOK).Header()
	expect(ana, head.Get("Content-Length")+head.Get("ETag"), fmt.Sprint(size, etag))
	expect(ana, read, 0)
}

func TestRangesThatNameNoBytes(t *testing.T) {
	ana := newRig(t).newUser("ana")
	ana.edit("create text hello", "create empty")
	expect(ana, ana.file("head", "text", "Range", "bytes=-0").is(http.StatusRequestedRangeNotSatisfiable).Header().Get("Content-Range"), "bytes */5")
	expect(ana, ana.file("head", "text", "Range", "frames=1-2").is(http.StatusOK).Body.String(), "hello")
	expect(ana, ana.file("head", "empty", "Range", "bytes=-1").is(http.StatusOK).Header().Get("Content-Range"), "")
}

func TestNoBrowserRunsAFile(t *testing.T) {
	ana := newRig(t).newUser("ana")
	ana.edit("create é;x=.html <script>alert(1)</script>")
	header := ana.file("head", "é;x=.html").is(http.StatusOK).Header()
	for name, want := range map[string]string{
		"Content-Type":            "application/octet-stream",
		"Content-Disposition":     "attachment; filename*=utf-8''%C3%A9%3Bx%3D.html",
		"X-Content-Type-Options":  "nosniff",
		"Content-Security-Policy": "sandbox; default-src 'none'",
	} {
		expect(ana, header.Get(name), want)
	}
}

func TestADamagedFileIsRefusedOrCutShort(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	data := noise(12 << 20)
	ana.publish("film", data)
	r.backend.afterGet = func(read []byte) {
		if i := bytes.Index(read, data[11<<20:][:32]); i >= 0 {
			read[i]++
		}
	}
	got := ana.file("head", "film").is(http.StatusOK)
	if body := got.Body.Bytes(); len(body) > 11<<20 || !bytes.HasPrefix(data, body) || got.Header().Get("Content-Length") != strconv.Itoa(len(data)) {
		t.Errorf("got %d bytes, with %v", len(body), got.Header())
	}
	refusal := ana.file("head", "film", "Range", fmt.Sprintf("bytes=%d-", 11<<20))
	refusal.refused(api.CodeInternal, "damaged")
	expect(ana, refusal.Header().Get("ETag")+refusal.Header().Get("Content-Range"), "")
}

func TestABodyThatIsNotTheFileIsRefused(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	post := func(header, value string) answer {
		request := ana.request(http.MethodPost, "blobs", strings.NewReader("frame"))
		request.Header.Set(header, value)
		return ana.serve(request)
	}
	post("Content-Type", "Multipart/Form-Data; boundary=x").refused(api.CodeInvalid, "a form")
	post("Content-Encoding", "gzip").refused(api.CodeInvalid, "compressed")
	post("Content-Range", "bytes 5-9/10").refused(api.CodeInvalid, "a part")
	expect(ana, len(r.packs()), 0)
	post("Content-Encoding", "identity").is(http.StatusOK)
	post("Content-Type", "application/x-www-form-urlencoded").is(http.StatusOK) // as curl --data-binary sends
}

func TestAFailedUploadMakesNoFile(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	data := noise(18 << 20)
	huge := ana.request(http.MethodPost, "blobs", iotest.ErrReader(errors.New("it was read")))
	huge.ContentLength = manifest.MaxFileSize + 1
	ana.serve(huge).refused(api.CodeTooLarge, "limit")
	ana.via(r.start(r.meta, server.Options{StoredBytesPerUser: 1 << 20})).stream(bytes.NewReader(data)).refused(api.CodeQuotaExceeded, "room")
	ana.stream(io.MultiReader(bytes.NewReader(data[:9<<20]), iotest.ErrReader(io.ErrUnexpectedEOF))).refused(api.CodeInvalid, "broke off")
	r.backend.beforePut = func() error { return core.ErrNoSpace }
	ana.stream(bytes.NewReader(data)).refused(api.CodeUnavailable, "no storage space")
	if slices.ContainsFunc(slices.Concat(r.packs()...), func(e core.BlobEntry) bool { return e.Kind == core.BlobManifest }) {
		t.Error("part of a file got a manifest")
	}
}

func TestLongUploadsTakeTurnsAndHoldUpNothingElse(t *testing.T) {
	simulate(t, func(t *testing.T, _ *rig, ana *client) {
		const atOnce = 4
		var senders []*io.PipeWriter
		var answers []chan answer
		reading := make(chan bool, 2*atOnce)
		for range 2 * atOnce {
			body, sender := io.Pipe()
			go func() { _, err := sender.Write([]byte("frame")); reading <- err == nil }()
			senders, answers = append(senders, sender), append(answers, later(func() answer { return ana.stream(body) }))
		}
		expect(ana, len(reading), atOnce)
		ana.publish("small", []byte("overtakes"))
		ana.upload(bigChunk(1, chunker.MaxSize)).is(http.StatusNoContent)
		for i, sender := range senders {
			synctest.Wait()
			must(t, sender.Close())
			expect(ana, decode[api.StoredFile](<-answers[i]).Size, 5)
		}
	})
}
