package sftp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
	"github.com/craft-cloud/craft-cloud/core"
)

// listen serves a loopback port until the test ends, and returns its number.
func listen(t testing.TB, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			running.Go(func() {
				defer socket.Close()
				serve(socket)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// link is the network between a backend and its server.
type link struct {
	delay       time.Duration // each way
	connections atomic.Int32
	moved       atomic.Int64
	tripAt      atomic.Int64 // the count of bytes at which onTrip runs
	onTrip      func() (drop bool)
}

// tripMidway lets a mebibyte pass, and then holds up its connection while do runs.
func (l *link) tripMidway(do func() (drop bool)) {
	l.onTrip = do
	l.tripAt.Store(l.moved.Load() + 1<<20)
}

// before returns options that reach the server through the link.
func (l *link) before(t testing.TB, options map[string]string) map[string]string {
	return with(options, "port", listen(t, func(client net.Conn) {
		server, err := net.Dial("tcp", net.JoinHostPort(options["host"], options["port"]))
		if err != nil {
			t.Error(err)
			return
		}
		l.connections.Add(1)
		go l.carry(client, server)
		l.carry(server, client)
	}))
}

func (l *link) carry(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 4096)
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // The other direction finds out.
		}
	}()
	defer close(packets)
	for {
		data := make([]byte, 32<<10)
		n, err := from.Read(data)
		moved, at := l.moved.Add(int64(n)), l.tripAt.Load()
		if err != nil || at > 0 && moved >= at && l.tripAt.CompareAndSwap(at, 0) && l.onTrip() {
			return
		}
		packets <- packet{data[:n], time.Now().Add(l.delay)}
	}
}

func TestTransfersSurviveADrop(t *testing.T) {
	var l link
	backend, data := mustOpen(t, l.before(t, sftptest.Options(t))), noise(4<<20)
	drop := func() bool { return true }
	l.tripMidway(drop)
	must(t, backend.Put(t.Context(), someKey, data))
	l.tripMidway(drop)
	wantObject(t, backend, data)
	if n := l.connections.Load(); n != 3 {
		t.Errorf("%d connections were made, want one and then one for each drop", n)
	}
}

func TestServerRestart(t *testing.T) {
	server := sftptest.Start(t, "")
	backend := mustOpen(t, server.Options)
	must(t, backend.Put(t.Context(), someKey, []byte("kept")))

	server.Stop()
	wantError(t, backend.Get(t.Context(), "absent", 0, nil), core.ErrUnavailable)
	wantError(t, backend.Put(t.Context(), "other", nil), core.ErrUnavailable)
	wantError(t, backend.Delete(t.Context(), someKey), core.ErrUnavailable)
	wantError(t, listError(t, backend), core.ErrUnavailable)
	wantError(t, wantRefusal(t, server.Options), core.ErrUnavailable)

	server.Resume()
	eventually(t, "it is back", func() bool { return !errors.Is(listError(t, backend), core.ErrUnavailable) })
	wantObject(t, backend, []byte("kept"))
}

func TestSilenceEndsACallButIdlenessEndsNothing(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	var l link
	backend := mustOpen(t, with(l.before(t, sftptest.Options(t)), "timeout", timeout.String()))
	time.Sleep(timeout + time.Second)

	resume := make(chan struct{})
	defer close(resume)
	l.tripMidway(func() bool { <-resume; return true })
	err := backend.Put(t.Context(), someKey, noise(8<<20))
	wantError(t, err, errSilent)
	wantError(t, err, core.ErrUnavailable)
	if n := l.connections.Load(); n != 1 {
		t.Errorf("%d connections were made, want the first to last while idle", n)
	}
	wantError(t, backend.Get(t.Context(), someKey, 0, nil), core.ErrNotFound)
}

func TestCancelledCallReturnsAtOnceAndLetsGo(t *testing.T) {
	var l link
	options := l.before(t, sftptest.Options(t))
	backend, data := mustOpen(t, options), noise(8<<20)
	cancelMidway := func(call func(context.Context) error) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		resume := make(chan struct{})
		l.tripMidway(func() bool { cancel(); <-resume; return false })
		wantError(t, call(ctx), context.Canceled)
		clear(data)
		close(resume)
		eventually(t, "the transfer has ended", func() bool { return len(backend.pool.calls) == 0 })
	}
	cancelMidway(func(ctx context.Context) error { return backend.Put(ctx, someKey, data) })
	wantError(t, backend.Get(t.Context(), someKey, 0, nil), core.ErrNotFound)
	if left := tempFiles(t, options["path"]); len(left) > 0 {
		t.Errorf("a cancelled put left %q", left)
	}

	must(t, backend.Put(t.Context(), someKey, noise(len(data))))
	cancelMidway(func(ctx context.Context) error { return backend.Get(ctx, someKey, 0, data) })
	if string(data) != string(make([]byte, len(data))) {
		t.Error("a cancelled get wrote to its buffer after it had returned")
	}
	if n := l.connections.Load(); n != 1 {
		t.Errorf("cancelling cost %d connections", n-1)
	}
}
