package client

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// The server allows a batch 17 minutes. A dozen batches are under way in a long transfer.
const (
	serverPatience = 17 * time.Minute
	batches        = 12
	batchMiB       = 8
)

var mebibyte = make([]byte, 1<<20)

// pipes is a network with no speed of its own, for simulated time.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

// serveBlobs takes any upload, and has a mebibyte for any ID.
func serveBlobs(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(api.HeaderEpoch, core.Epoch{1}.String())
	if r.URL.Path == "/api/v1/batch" {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			w.WriteHeader(http.StatusRequestTimeout)
		}
		return
	}
	var wanted api.IDList
	_ = json.NewDecoder(r.Body).Decode(&wanted)
	w.Header().Set("Content-Length", strconv.Itoa(len(wanted.IDs)*(api.FrameHeaderSize+len(mebibyte))))
	for _, id := range wanted.IDs {
		_, _ = w.Write(api.FrameHeader{Kind: core.BlobChunk, ID: id, Length: uint32(len(mebibyte))}.Append(nil))
		_, _ = w.Write(mebibyte)
	}
}

type limitedRig struct {
	*testing.T
	limit  Limit
	client *Client
	work   sync.WaitGroup
}

func simulateLimit(t *testing.T, rate int64, test func(*limitedRig)) {
	synctest.Test(t, func(t *testing.T) {
		r, network := &limitedRig{T: t}, make(pipes)
		r.limit.Set(rate)
		server := &http.Server{Handler: http.HandlerFunc(serveBlobs), ReadTimeout: serverPatience, WriteTimeout: serverPatience}
		go func() { _ = server.Serve(network) }()
		defer server.Close()
		transport := NewTransport("", &r.limit)
		transport.pool.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			network <- far
			return bulkConn{pacedConn{near, &r.limit}}, nil
		}
		r.client = New("http://localhost", "token", transport)
		test(r)
	})
}

func (r *limitedRig) upload(size int) {
	var blobs []core.Blob
	for ; size > 0; size -= len(mebibyte) {
		blobs = append(blobs, core.Blob{Kind: core.BlobChunk, Data: mebibyte[:min(size, len(mebibyte))]})
	}
	if err := r.client.Upload(r.Context(), blobs); err != nil {
		r.Error(err)
	}
}

func (r *limitedRig) download(mebibytes int) {
	ids, got := make([]core.BlobID, mebibytes), 0
	for i := range ids {
		ids[i][0] = byte(i)
	}
	if err := r.client.Download(r.Context(), core.BlobChunk, ids, func(core.Blob) error { got++; return nil }); err != nil || got != len(ids) {
		r.Errorf("got %d of %d blobs, %v", got, len(ids), err)
	}
}

// startTransfers begins a long one each way, and returns the bytes of each.
func (r *limitedRig) startTransfers() float64 {
	for range batches {
		r.work.Go(func() { r.upload(batchMiB << 20) })
		r.work.Go(func() { r.download(batchMiB) })
	}
	return batches * batchMiB << 20
}

func (r *limitedRig) takes(least, most float64, do func()) {
	r.Helper()
	start := time.Now()
	do()
	if took := time.Since(start).Seconds(); took < least || took > most {
		r.Errorf("it took %.1f simulated seconds, want %.1f to %.1f", took, least, most)
	}
}

func TestTheRateHoldsEachWayOverAllConnections(t *testing.T) {
	for _, rate := range []int64{LowestRate, 2 << 20} {
		simulateLimit(t, rate, func(r *limitedRig) {
			seconds := r.startTransfers() / float64(rate)
			r.takes(seconds*0.99, seconds*1.02, r.work.Wait)
		})
	}
	simulateLimit(t, 1<<20, func(r *limitedRig) {
		r.takes(7.9, 8.1, func() { r.upload(8 << 20) })
		time.Sleep(time.Hour) // earns no burst
		r.takes(7.9, 8.1, func() { r.download(8) })
	})
}

func TestSavesOvertakeALimitedTransferAndLiftingTheLimitIsImmediate(t *testing.T) {
	simulateLimit(t, LowestRate, func(r *limitedRig) {
		r.startTransfers()
		time.Sleep(time.Second)
		r.takes(0, 1, func() { r.upload(16 << 10) })
		r.takes(0, 40, func() { r.upload(1 << 20) })
		r.takes(0, 40, func() { r.download(1) })
		r.limit.Set(0)
		r.takes(0, 0, r.work.Wait)
	})
}

func TestLoweringTheLimitFailsNoTransfer(t *testing.T) {
	simulateLimit(t, 8<<20, func(r *limitedRig) {
		seconds := r.startTransfers() / LowestRate
		time.Sleep(2 * time.Second)
		r.limit.Set(1)
		r.takes(seconds*0.8, seconds, r.work.Wait)
	})
}

func TestManySmallUploadsAtTheLowestRateAreNoStall(t *testing.T) {
	simulateLimit(t, LowestRate, func(r *limitedRig) {
		for range 16 {
			r.work.Go(func() { r.upload(500 << 10) })
		}
		r.takes(120, 135, r.work.Wait)
	})
}
