package plugins

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
)

// stuckLimit is how long a call may go on after the server has cancelled it.
const stuckLimit = time.Minute

// watchdog notices a store that is stuck in a process that still answers. The
// server cannot: its callers give up, and it sees no more of their calls.
type watchdog struct {
	stuck atomic.Pointer[string] // the method of a call that outlasted stuckLimit
}

func (w *watchdog) serverOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			defer w.watch(ctx, info.FullMethod)()
			return handle(ctx, request)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			defer w.watch(stream.Context(), info.FullMethod)()
			return handle(server, stream)
		}),
	}
}

// watch follows one call until end is called.
func (w *watchdog) watch(ctx context.Context, method string) (end func()) {
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-ended:
		case <-time.After(stuckLimit):
			w.stuck.Store(&method)
		}
	})
	return func() {
		stop()
		close(ended)
	}
}

func (w *watchdog) check() error {
	if method := w.stuck.Load(); method != nil {
		return fmt.Errorf("%s was still running %v after it was cancelled", *method, stuckLimit)
	}
	return nil
}
