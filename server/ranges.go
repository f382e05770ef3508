package server

import (
	"io"
	"maps"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// fileAnswer holds its status and headers back until there are bytes to send, so that
// a failure before then gets an ordinary refusal.
type fileAnswer struct {
	c *call
	verdict
	offset, length int64
}

// negotiate has net/http judge a request's Range and conditions, as if it were a HEAD.
func negotiate(c *call, file past.Item) *fileAnswer {
	a := &fileAnswer{c: c, verdict: verdict{header: http.Header{}}}
	// People share this server's origin, so no browser may show or run what one of them stored.
	a.header.Set("Content-Type", "application/octet-stream")
	a.header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	a.header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	a.header.Set("ETag", strconv.Quote(file.Version.Manifest.String()))
	a.header.Set(api.HeaderNode, file.ID.String())

	probe := &http.Request{Method: http.MethodHead, Header: c.r.Header.Clone()}
	if ranges := probe.Header.Get("Range"); !strings.HasPrefix(ranges, "bytes=") || strings.Contains(ranges, ",") || file.Version.Size == 0 {
		probe.Header.Del("Range") // Another unit, several ranges, or one of nothing: HTTP lets a server send the whole.
	}
	position := io.NewSectionReader(nil, 0, file.Version.Size)
	http.ServeContent(&a.verdict, probe, "", time.Time{}, position)
	a.offset, _ = position.Seek(0, io.SeekCurrent)
	a.length, _ = strconv.ParseInt(a.header.Get("Content-Length"), 10, 64) // Without a body there is none.
	if a.status == http.StatusPartialContent && a.length == 0 {            // the last 0 bytes
		a.status = http.StatusRequestedRangeNotSatisfiable
	}
	return a
}

func (a *fileAnswer) begin() {
	maps.Copy(a.c.w.Header(), a.header)
	a.c.sendStatus(a.status)
}

func (a *fileAnswer) Write(data []byte) (int, error) {
	if a.c.status == 0 {
		a.begin()
	}
	return a.c.Write(data)
}

func (a *fileAnswer) refuse(file past.Item) error {
	if a.status == http.StatusPreconditionFailed {
		return a.c.sendJSON(a.status, api.Errorf(api.CodeConflict, "the file does not have the ETag in If-Match; fetch it again without"))
	}
	a.c.w.Header().Set("Content-Range", "bytes */"+strconv.FormatInt(file.Version.Size, 10))
	return a.c.sendJSON(a.status, api.Errorf(api.CodeInvalid, "the file has %d bytes, and %.80q is no range of them", file.Version.Size, a.c.r.Header.Get("Range")))
}

// verdict is an http.ResponseWriter that keeps all but the body.
type verdict struct {
	status int
	header http.Header
}

func (v *verdict) Header() http.Header            { return v.header }
func (v *verdict) WriteHeader(status int)         { v.status = status }
func (v *verdict) Write(data []byte) (int, error) { return len(data), nil }
