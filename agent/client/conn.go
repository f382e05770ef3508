package client

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/gather"
)

const dialTimeout = 20 * time.Second

// underTLS marks the context of a request whose connection will carry TLS.
type underTLS struct{}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if ctx.Value(underTLS{}) != nil {
		return gather.Conn(conn), nil
	}
	return bulkConn{conn}, nil
}

// bulkConn sends a request's body in large writes. Those of net/http are 32 KiB,
// and cost more in system calls than in copying.
type bulkConn struct{ net.Conn }

type sendBuffer [256 << 10]byte

var sendBuffers = sync.Pool{New: func() any { return new(sendBuffer) }}

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buf := sendBuffers.Get().(*sendBuffer)
	defer sendBuffers.Put(buf)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buf[:])
}
