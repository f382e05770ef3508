package client

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/gather"
)

const dialTimeout = 20 * time.Second

// route is how a request reaches the server. Its context carries it to [dial].
type route struct {
	secure bool
	proxy  *url.URL
}

type routeKey struct{}

func routeOf(ctx context.Context) route {
	r, _ := ctx.Value(routeKey{}).(route)
	return r
}

func dial(ctx context.Context, network, address string, limit *Limit) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if size := limit.pace.Load().receiveBuffer(); size > 0 {
		_ = conn.(*net.TCPConn).SetReadBuffer(size) // without it the rate is less even, but holds
	}
	conn = pacedConn{conn, limit}
	way := routeOf(ctx)
	if way.proxy != nil && way.proxy.Scheme == "https" {
		if conn, err = secureProxy(ctx, conn, way.proxy); err != nil {
			return nil, err
		}
	}
	if way.secure {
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
