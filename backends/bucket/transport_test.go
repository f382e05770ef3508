package bucket

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestSlowUploadOutlastsTheStallLimit(t *testing.T) {
	t.Parallel()
	const stall = 2 * time.Second
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer server.Close()
	body, source := io.Pipe()
	go func() {
		defer source.Close()
		for range 30 {
			time.Sleep(stall / 20)
			_, _ = source.Write([]byte("more"))
		}
	}()
	response, err := newTransport(stall).client().Post(server.URL, contentType, body)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
}
