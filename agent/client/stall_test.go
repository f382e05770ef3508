package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
)

// link is a server at the end of a slow line, on simulated time. It reads an
// upload at one byte every gap, and answers nothing else.
type link struct {
	gap  time.Duration
	body io.Reader // of the last upload
}

func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	var next <-chan time.Time
	if r.Body != nil {
		l.body, next = r.Body, time.Tick(l.gap)
	}
	for {
		select {
		case <-r.Context().Done():
			return nil, r.Context().Err()
		case <-next:
		}
		if _, err := r.Body.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			w := httptest.NewRecorder()
			ours(text(http.StatusOK, ""))(w, r)
			return w.Result(), nil
		}
	}
}

func (l *link) client() *client.Client { return client.New("https://nas.test", "token", l) }

func wantStall(t *testing.T, after time.Duration, call func(context.Context) error) {
	t.Helper()
	start := time.Now()
	if wantMessage(t, call(t.Context()), "stopped answering"); time.Since(start) != after {
		t.Errorf("it gave up after %v, want %v", time.Since(start), after)
	}
}

func TestASilentServerIsGivenUpWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { wantStall(t, 45*time.Second, (&link{}).client().Probe) })
}

func TestASlowUploadGoesOnAndAStuckRequestBesideItDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := (&link{gap: 40 * time.Second}).client()
		uploaded := make(chan error)
		go func() { uploaded <- c.Upload(t.Context(), []core.Blob{blobOf("this takes most of an hour to send")}) }()
		wantStall(t, 5*time.Minute, c.Probe)
		if err := <-uploaded; err != nil {
			t.Error(err)
		}
	})
}

func TestBuffersAreNotReadAfterUploadReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &link{gap: time.Hour}
		wantStall(t, 45*time.Second, func(ctx context.Context) error { return l.client().Upload(ctx, []core.Blob{blobOf("reused")}) })
		if n, err := l.body.Read(make([]byte, 100)); n > 0 || !errors.Is(err, http.ErrBodyReadAfterClose) {
			t.Errorf("read %d bytes, %v", n, err)
		}
	})
}
