//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"
	"time"
)

// A wire is one connection that sends given bytes, for what an HTTP client would not do.
type wire struct {
	net.Conn
	answers *bufio.Reader
}

// dial sends in the background, and closes the connection when ctx ends.
func (s script) dial(ctx context.Context, request io.Reader) (wire, error) {
	server, err := url.Parse(s.url)
	if err != nil {
		return wire{}, err
	}
	conn, err := (&net.Dialer{Control: shrinkBuffer}).DialContext(ctx, "tcp", server.Host)
	if err != nil {
		return wire{}, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	go func() { _, _ = io.Copy(conn, request) }() // The server may refuse it halfway.
	return wire{conn, bufio.NewReader(conn)}, nil
}

// shrinkBuffer keeps the kernel from taking a large answer that nobody reads.
func shrinkBuffer(_, _ string, conn syscall.RawConn) error {
	var err error
	controlErr := conn.Control(func(fd uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 32*kib),
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1460)) // The sender's is sized by this.
	})
	return errors.Join(controlErr, err)
}

// head is a request up to its body. A route that starts with a slash is outside the space.
func (s script) head(method, route string, headers ...string) string {
	if !strings.HasPrefix(route, "/") {
		_, space, _ := strings.Cut(s.url, "/api/v1")
		route = space + route
	}
	lines := append([]string{method + " /api/v1" + route + " HTTP/1.1", "Host: localhost", "Authorization: Bearer " + s.token}, headers...)
	return strings.Join(lines, "\r\n") + "\r\n\r\n"
}

func length(size int64) string { return fmt.Sprint("Content-Length: ", size) }

// trickle is start, and then a byte at each step until ctx ends.
func trickle(ctx context.Context, start string, step time.Duration) io.Reader {
	return io.MultiReader(strings.NewReader(start), drip{ctx, step})
}

type drip struct {
	ctx  context.Context
	step time.Duration
}

func (d drip) Read(p []byte) (int, error) { return copy(p, "1"), sleep(d.ctx, d.step) }

// endlessHeader is a request whose last header has only begun.
func (s script) endlessHeader() string {
	return strings.TrimSuffix(s.head("GET", "status"), "\r\n") + "Filler: "
}

// poll waits for a change after seq.
func (s script) poll(seq int64) string {
	return s.head("GET", fmt.Sprint("changes?wait=60&since=", seq))
}

// session opens one with the live space.
func (s script) session() string {
	return s.head("GET", "/spaces/"+liveSpace+"/live",
		"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
}
