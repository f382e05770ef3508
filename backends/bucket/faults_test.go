package bucket_test

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/bucket"
	"github.com/craft-cloud/craft-cloud/backends/bucket/buckettest"
	"github.com/craft-cloud/craft-cloud/core"
)

// proxy stands before a real bucket, and hands some requests to a fault instead.
type proxy struct {
	config  bucket.Config
	forward http.Handler
	fault   atomic.Pointer[http.HandlerFunc]
	left    atomic.Int32
}

func newProxy(t *testing.T) *proxy {
	b := buckettest.New(t)
	target, err := url.Parse(b.Endpoint)
	must(t, err)
	p := &proxy{config: b.Config, forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host // It is signed.
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.left.Add(-1) >= 0 {
			(*p.fault.Load())(w, r)
		} else {
			p.forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.config.URL = strings.Replace(b.Config.URL, b.Endpoint, server.URL, 1)
	return p
}

const always = 1 << 30

func (p *proxy) inject(times int32, fault http.HandlerFunc) {
	p.fault.Store(&fault)
	p.left.Store(times)
}

func answer(status int, code, message string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		if code != "" {
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
		}
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// halfway forwards a request, sends the first half of the answer and then does as end does.
func (p *proxy) halfway(end http.HandlerFunc) http.HandlerFunc {
	return p.inPieces(2, end)
}

func (p *proxy) inPieces(count int, between http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		p.forward.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		for size := whole.Body.Len()/count + 1; whole.Body.Len() > 0 && r.Context().Err() == nil; {
			_, _ = w.Write(whole.Body.Next(size))
			_ = http.NewResponseController(w).Flush()
			between(w, r)
		}
	}
}

func TestOutages(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"internal error": answer(500, "InternalError", ""),
		"bad gateway":    answer(502, "", ""),
		"slow down":      answer(503, "SlowDown", ""),
		"too many":       answer(429, "", ""),
		"hang-up":        hangUp,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProxy(t)
			backend, data := mustOpen(t, p.config), noise(3<<20)
			p.inject(bucket.MaxAttempts-1, fault)
			must(t, backend.Put(t.Context(), someKey, data))
			p.inject(bucket.MaxAttempts-1, fault)
			wantObject(t, backend, someKey, data)

			p.inject(always, fault)
			for _, err := range everyCall(t, backend) {
				wantError(t, err, core.ErrUnavailable, "s3://test-")
			}
		})
	}
}

func TestStray404IsNotAbsence(t *testing.T) {
	p := newProxy(t)
	backend := mustOpen(t, p.config)
	must(t, backend.Put(t.Context(), someKey, []byte("kept")))
	p.inject(1, answer(404, "", ""))
	wantObject(t, backend, someKey, []byte("kept"))
	p.inject(always, answer(404, "", ""))
	for _, err := range everyCall(t, backend) {
		wantError(t, err, core.ErrUnavailable, "no bucket answers there")
	}
}

func TestAnswersCutShortAreRepeated(t *testing.T) {
	p := newProxy(t)
	backend, data := mustOpen(t, p.config), noise(1<<20)
	must(t, backend.Put(t.Context(), someKey, data))
	p.inject(2, p.halfway(hangUp))
	wantObject(t, backend, someKey, data)
	p.inject(always, p.halfway(hangUp))
	wantError(t, backend.Get(t.Context(), someKey, 0, data), core.ErrUnavailable, "the connection failed")
	wantError(t, listError(t, backend), core.ErrUnavailable, "the connection failed")
}

func TestHungRequestsEndAndSlowOnesDoNot(t *testing.T) {
	const stall = 2 * time.Second
	p, data := newProxy(t), noise(1<<20)
	backend, err := bucket.OpenHasty(t.Context(), p.config, stall)
	must(t, err)
	defer backend.Close()

	p.inject(1, hang)
	must(t, backend.Put(t.Context(), someKey, data))
	p.inject(1, p.halfway(hang))
	wantObject(t, backend, someKey, data)

	p.inject(always, p.inPieces(30, func(http.ResponseWriter, *http.Request) { time.Sleep(stall / 20) }))
	wantObject(t, backend, someKey, data)
}

func TestNoChecksumsConditionsOrParts(t *testing.T) {
	p := newProxy(t)
	p.inject(always, func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, false)
		for _, unwanted := range []string{"checksum", "x-amz-trailer", "aws-chunked", "if-none-match", "if-match", "uploads"} {
			if strings.Contains(strings.ToLower(string(request)), unwanted) {
				t.Errorf("%s %s has %s", r.Method, r.URL, unwanted)
			}
		}
		p.forward.ServeHTTP(w, r)
	})
	backend := mustOpen(t, p.config)
	must(t, backend.Put(t.Context(), someKey, noise(17<<20)))
	must(t, cmp.Or(everyCall(t, backend)...))
}

func TestIgnoredRangeIsAnError(t *testing.T) {
	p := newProxy(t)
	backend := mustOpen(t, p.config)
	p.inject(1, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the whole object") })
	wantError(t, backend.Get(t.Context(), someKey, 4, make([]byte, 5)), nil, "ignores the Range header")
}

func configAt(endpoint string) bucket.Config {
	return bucket.Config{URL: "s3://craft?region=us-east-1&endpoint=" + endpoint, AccessKeyID: "id", SecretAccessKey: "hunter2", SessionToken: "hunter3"}
}

func TestRefusalsAreExplainedAndNotRepeated(t *testing.T) {
	for _, c := range []struct {
		answer http.HandlerFunc
		kind   error
		words  string
	}{
		{answer(301, "PermanentRedirect", "", "X-Amz-Bucket-Region", "eu-west-1"), nil, "put region=eu-west-1 in the url"},
		{answer(400, "AuthorizationHeaderMalformed", "expecting 'garage'"), nil, "set region in the url"},
		{answer(302, "", "", "Location", "/login"), nil, "the answer is not a bucket's"},
		{answer(403, "RequestTimeTooSkewed", ""), nil, "clock"},
		{answer(403, "AccessDenied", "", "X-Amz-Bucket-Region", "us-east-1"), nil, "access is denied"},
		{answer(400, "Odd", "hunter2\nhunter3"), nil, `Odd: [secret]\n[secret]`},
		{answer(413, "", ""), nil, "too large"},
		{answer(507, "XMinioStorageFull", ""), core.ErrNoSpace, "full"},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			c.answer(w, r)
		}))
		wantError(t, openError(t, configAt(server.URL)), c.kind, c.words)
		server.Close()
		if requests.Load() != 1 {
			t.Errorf("%s: it took %d requests", c.words, requests.Load())
		}
	}
}

func TestConnectionFailuresAreNamed(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	wantError(t, openError(t, configAt(secure.URL)), nil, "TLS certificate")

	plain := httptest.NewServer(http.NotFoundHandler())
	wantError(t, openError(t, configAt(plain.Listener.Addr().String())), nil, "start the endpoint with http://")
	plain.Close()
	wantError(t, openError(t, configAt(plain.URL)), core.ErrUnavailable, "cannot connect to "+plain.Listener.Addr().String())
}
