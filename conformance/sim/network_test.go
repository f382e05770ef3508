package sim

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing/iotest"
	"time"
)

// What a gate can do to a request or an answer.
var (
	errLost    = errors.New("lost")
	errCut     = errors.New("cut short")
	errDelayed = errors.New("given up on, to arrive later")
)

// link is one machine's way to the server.
type link struct {
	down   bool // requests fail at once
	silent bool // requests and answers vanish
	// portal, if set, is the status with which a sign-in page answers everything.
	portal int
	// maxBody, if set, is a proxy's limit.
	maxBody int
	// rate, if set, is the bytes that each request and answer moves in a second.
	rate int

	requests, sent, received int
}

// wire carries one life's requests.
type wire struct {
	m    *machine
	life *life
}

func (c wire) RoundTrip(req *http.Request) (*http.Response, error) {
	w, link := c.m.w, &c.m.link
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(link.paced(req.Context(), req.Body))
	}
	route := strings.TrimPrefix(strings.TrimPrefix(req.URL.Path, "/api/"), "v1/")
	route = strings.TrimPrefix(route, "spaces/"+w.host.space.Name+"/")
	if req.URL.Query().Has("wait") {
		route = "poll"
	}
	err := w.pass(c.life, "send "+route)
	if errors.Is(err, errDelayed) {
		go c.arriveLate(req.Clone(w.ctx), body, route)
	}
	if err != nil {
		return nil, err
	}
	link.requests++
	switch {
	case link.portal != 0:
		return page(link.portal), nil
	case link.maxBody != 0 && len(body) > link.maxBody:
		return page(http.StatusRequestEntityTooLarge), nil
	}
	if err := c.carry(req.Context(), route); err != nil {
		return nil, err
	}
	link.sent += len(body)
	answer, finished := w.host.answer(req, body)
	err = w.pass(c.life, "answer "+route)
	switch {
	case !finished, req.Context().Err() != nil:
		return nil, errLost
	case errors.Is(err, errCut):
		resp := answer.Result()
		resp.Body = io.NopCloser(io.MultiReader(io.LimitReader(resp.Body, int64(answer.Body.Len()/2)), iotest.ErrReader(io.ErrUnexpectedEOF)))
		link.received += answer.Body.Len() / 2
		return resp, nil
	case err != nil:
		return nil, err
	}
	if err := c.carry(req.Context(), route); err != nil {
		return nil, err
	}
	link.received += answer.Body.Len()
	resp := answer.Result()
	resp.Body = io.NopCloser(link.paced(req.Context(), resp.Body))
	return resp, nil
}

func (l *link) paced(ctx context.Context, body io.Reader) io.Reader {
	if l.rate == 0 {
		return body
	}
	return pacedReader{ctx, body, l.rate}
}

type pacedReader struct {
	ctx  context.Context
	body io.Reader
	rate int
}

func (r pacedReader) Read(into []byte) (int, error) {
	n, err := r.body.Read(into[:min(len(into), r.rate)])
	select {
	case <-time.After(time.Second * time.Duration(n) / time.Duration(r.rate)):
		return n, err
	case <-r.ctx.Done():
		return 0, errLost
	}
}

// keepAlive is how soon TCP finds a connection dead once the link is back.
const keepAlive = 15 * time.Second

func (c wire) carry(ctx context.Context, route string) error {
	link := &c.m.link
	if !link.silent && !link.down {
		return nil
	}
	for link.silent && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(keepAlive + time.Nanosecond): // never in the same instant as a timeout
		}
	}
	return errors.Join(errLost, c.m.w.pass(c.life, "give up "+route))
}

func (c wire) arriveLate(req *http.Request, body []byte, route string) {
	w := c.m.w
	select {
	case <-time.After(3 * time.Second):
		if w.pass(w.network, "late "+route+" of "+c.m.name) == nil {
			w.host.answer(req, body)
		}
	case <-w.ctx.Done():
	}
}

func (h *host) answer(req *http.Request, body []byte) (answer *httptest.ResponseRecorder, finished bool) {
	answer = httptest.NewRecorder()
	incoming := req.Clone(req.Context())
	incoming.Body, incoming.RemoteAddr = io.NopCloser(bytes.NewReader(body)), "127.0.0.1:1"
	p := h.running
	return answer, p != nil && p.serve(answer, incoming)
}

func page(status int) *http.Response {
	answer := httptest.NewRecorder()
	answer.Header().Set("Location", "http://127.0.0.1/sign-in")
	answer.WriteHeader(status)
	_, _ = answer.WriteString("<html>Not the server</html>")
	return answer.Result()
}
