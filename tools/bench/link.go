//go:build linux

package main

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

var loopback = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}

// A link is a TCP proxy that counts bytes and may delay them.
type link struct {
	address, target *net.TCPAddr
	roundTrip       time.Duration

	mu     sync.Mutex
	open   map[*net.TCPConn]bool
	closed traffic
}

// traffic is seen from the side that connects.
type traffic struct{ sent, received int64 }

// newLink leads to target until ctx ends.
func newLink(ctx context.Context, target *net.TCPAddr, roundTrip time.Duration) (*link, error) {
	listener, err := net.ListenTCP("tcp", loopback)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	l := &link{address: listener.Addr().(*net.TCPAddr), target: target, roundTrip: roundTrip, open: map[*net.TCPConn]bool{}}
	go func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			go l.serve(client)
		}
	}()
	return l, nil
}

func (l *link) serve(client *net.TCPConn) {
	defer client.Close()
	defer l.track(client)()
	time.Sleep(l.roundTrip) // TCP's handshake
	server, err := net.DialTCP("tcp", nil, l.target)
	if err != nil {
		return
	}
	defer server.Close()
	var both sync.WaitGroup
	both.Go(func() { l.carry(server, client) })
	l.carry(client, server)
	both.Wait()
}

// carry passes on one direction, and its end. The programs notice any failure themselves.
func (l *link) carry(to, from *net.TCPConn) {
	if l.roundTrip == 0 {
		_, _ = io.Copy(to, from) // spliced inside the kernel
	} else {
		copyLate(to, from, l.roundTrip/2)
	}
	_ = to.CloseWrite()
}

func (l *link) track(conn *net.TCPConn) (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[conn] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, conn)
		l.closed.add(conn)
	}
}

func (l *link) traffic() traffic {
	l.mu.Lock()
	defer l.mu.Unlock()
	total := l.closed
	for conn := range l.open {
		total.add(conn)
	}
	return total
}

// add takes the kernel's counts, since spliced bytes never pass through this program.
func (t *traffic) add(conn *net.TCPConn) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // fails only once conn is closed
		if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			t.sent += int64(info.Bytes_received)
			t.received += int64(info.Bytes_sent - info.Bytes_retrans)
		}
	})
}
