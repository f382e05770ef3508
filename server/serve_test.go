package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/server"
)

// wire runs Serve over pipes, whose deadlines follow the fake clock.
type wire struct {
	t        *testing.T
	token    string
	accepted chan net.Conn
	closing  sync.Once
	stop     func() // returns when Serve has
}

func (w *wire) Accept() (net.Conn, error) {
	if conn, ok := <-w.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (w *wire) Close() error   { w.closing.Do(func() { close(w.accepted) }); return nil }
func (w *wire) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

func overWire(t *testing.T, test func(t *testing.T, r *rig, ana *client, w *wire)) {
	overWireWithin(t, server.DefaultLimits(), test)
}

func overWireWithin(t *testing.T, limits server.Limits, test func(t *testing.T, r *rig, ana *client, w *wire)) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		r.server = r.start(r.meta, server.Options{Limits: limits})
		ana = ana.via(r.server)
		w := &wire{t: t, token: ana.header.Get("Authorization"), accepted: make(chan net.Conn)}
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- r.server.Serve(ctx, w) }()
		w.stop = sync.OnceFunc(func() { cancel(); must(t, <-ended) })
		defer w.stop()
		test(t, r, ana, w)
	})
}

type connection struct {
	net.Conn
	t *testing.T
}

func (w *wire) dial() connection {
	near, far := net.Pipe()
	w.accepted <- far
	w.t.Cleanup(func() { near.Close() })
	return connection{near, w.t}
}

// begin sends the head of a request.
func (w *wire) begin(method, route string, length int) connection {
	c := w.dial()
	c.write(fmt.Appendf(nil, "%s /api/v1/%s HTTP/1.1\r\nHost: pipe\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n", method, route, w.token, length))
	synctest.Wait()
	return c
}

func (c connection) write(data []byte) {
	_, err := c.Write(data)
	must(c.t, err)
}

// expect reads a whole answer, and returns how its body ended.
func (c connection) expect(status int) error {
	c.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != status {
		c.t.Errorf("got %d %.200s, want %d", response.StatusCode, body, status)
	}
	return err
}

func takes(t *testing.T, want time.Duration, step func()) {
	t.Helper()
	start := time.Now()
	if step(); time.Since(start).Truncate(time.Second) != want {
		t.Errorf("took %v on the fake clock, want %v", time.Since(start), want)
	}
}

func TestStalledRequestsAreCutOff(t *testing.T) {
	overWire(t, func(t *testing.T, _ *rig, _ *client, w *wire) {
		takes(t, 15*time.Second, func() {
			c := w.dial()
			c.write([]byte("GET /api/info HTTP/1.1\r\n"))
			_, err := io.ReadAll(c)
			must(t, err)
		})
		takes(t, 0, func() { must(t, w.begin("POST", "auth/login", 16<<10+1).expect(http.StatusRequestEntityTooLarge)) })
		takes(t, time.Minute, func() { must(t, w.begin("POST", "batch", 100).expect(http.StatusRequestTimeout)) })
		takes(t, 90*time.Second, func() {
			c := w.begin("POST", "commit", 100)
			for range 2 {
				time.Sleep(40 * time.Second)
				c.write([]byte(" "))
			}
			must(t, c.expect(http.StatusRequestTimeout))
		})
	})
}

func TestSlowRequestsAreNot(t *testing.T) {
	overWire(t, func(t *testing.T, r *rig, _ *client, w *wire) {
		takes(t, time.Minute, func() { must(t, w.begin("GET", "changes?wait=60", 0).expect(http.StatusOK)) })

		// The store is slower than any deadline of the client's, and the thirteenth also waits that long for its turn.
		r.backend.beforePut = func() error { time.Sleep(9 * time.Minute); return nil }
		var uploads sync.WaitGroup
		for _, b := range smallChunks(13) {
			body := frames(b)
			c := w.begin("POST", "batch", len(body))
			uploads.Go(func() {
				for _, part := range [][]byte{body[:1], body[1:2], body[2:]} {
					time.Sleep(50 * time.Second)
					c.write(part)
				}
				must(t, c.expect(http.StatusNoContent))
			})
		}
		uploads.Wait()
	})
}

func TestBrokenDownloadsCannotLookWhole(t *testing.T) {
	overWire(t, func(t *testing.T, r *rig, ana *client, w *wire) {
		first, second := bigChunk(1, 1<<20), chunk("second")
		ana.upload(first, second).is(http.StatusNoContent)

		r.backend.afterGet = func(read []byte) { read[len(read)-1] ^= 1 }
		ids := fmt.Appendf(nil, `{"ids": [%q, %q]}`, first.ID, second.ID)
		c := w.begin("POST", "chunks/download", len(ids))
		c.write(ids)
		if err := c.expect(http.StatusOK); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("with damage after the first blob: %v", err)
		}

		r.backend.afterGet = nil
		c = w.begin("GET", "chunks/"+first.ID.String(), 0)
		time.Sleep(61 * time.Second)
		if got, err := io.ReadAll(c); len(got) > 0 || err != nil {
			t.Errorf("a client that read nothing for a minute still got %d bytes, %v", len(got), err)
		}
	})
}

func TestShutdown(t *testing.T) {
	body := frames(chunk("a"))
	overWire(t, func(t *testing.T, _ *rig, ana *client, w *wire) {
		poll, upload := w.begin("GET", "changes?wait=60", 0), w.begin("POST", "batch", len(body))
		go w.stop()
		takes(t, 0, func() { must(t, poll.expect(http.StatusOK)) })
		time.Sleep(10 * time.Second)
		upload.write(body)
		must(t, upload.expect(http.StatusNoContent))
		ana.get("chunks/" + chunk("a").ID.String()).is(http.StatusOK)
		time.Sleep(time.Second)
	})
	overWire(t, func(t *testing.T, _ *rig, _ *client, w *wire) {
		w.begin("POST", "batch", len(body))
		takes(t, 20*time.Second, w.stop)
	})
}
