package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	connectTimeout  = 10 * time.Second
	idleConnections = 128
)

var errRangeIgnored = errors.New("the service, or a proxy in front of it, ignores the Range header")

// transport ends a request once no byte of it has moved for a while, however
// long the whole takes. Its failures are all of the type linkError.
type transport struct {
	*http.Transport
	stall time.Duration
}

// newTransport speaks only HTTP/1.1, so that parallel packs do not share one TCP window.
func newTransport(stall time.Duration) *transport {
	return &transport{stall: stall, Transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:   connectTimeout,
		ExpectContinueTimeout: time.Second,
		MaxIdleConnsPerHost:   idleConnections,
		IdleConnTimeout:       time.Minute,
		DisableCompression:    true,
	}}
}

// client follows no redirect: that would turn a PUT into a GET that succeeds.
func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	w := &watchdog{ctx: ctx, cancel: cancel, host: request.URL.Host, stall: t.stall}
	w.timer = time.AfterFunc(t.stall, func() { cancel(fmt.Errorf("nothing moved for %v", t.stall)) })

	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = requestBody{request.Body, w}
	}
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		defer w.stop()
		return nil, w.blame(err)
	}
	w.feed()
	response.Body = responseBody{response.Body, w}
	if wanted := request.Header.Get("Range"); response.StatusCode == http.StatusOK && wanted != "" && !strings.HasPrefix(wanted, "bytes=0-") {
		defer response.Body.Close()
		return nil, w.blame(errRangeIgnored)
	}
	return response, nil
}

// watchdog cancels one request unless it is fed.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	host   string
	stall  time.Duration
	timer  *time.Timer
}

func (w *watchdog) feed() { w.timer.Reset(w.stall) }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func (w *watchdog) blame(err error) error {
	return &linkError{host: w.host, cause: cmp.Or(context.Cause(w.ctx), err)}
}

type requestBody struct {
	io.ReadCloser
	watchdog *watchdog
}

func (b requestBody) Read(p []byte) (int, error) {
	b.watchdog.feed()
	return b.ReadCloser.Read(p)
}

type responseBody struct {
	io.ReadCloser
	watchdog *watchdog
}

func (b responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.watchdog.feed()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.watchdog.blame(err)
	}
	return n, err
}

func (b responseBody) Close() error {
	defer b.watchdog.stop()
	return b.ReadCloser.Close()
}
