package wire

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

// rpc is a method of a generated client.
type rpc[Request, Reply any] = func(context.Context, Request, ...grpc.CallOption) (Reply, error)

// none is the request of a call that takes nothing, and the reply of one that returns nothing.
type none = emptypb.Empty

// ask makes a call and decodes its reply.
func ask[Request, Reply, V any](ctx context.Context, method rpc[Request, Reply], request Request, decode func(Reply) V) (V, error) {
	reply, err := method(ctx, request)
	if err != nil {
		var zero V
		return zero, FromStatus(ctx, err)
	}
	return decoded(reply, decode)
}

// tell makes a call that returns nothing.
func tell[Request any](ctx context.Context, method rpc[Request, *none], request Request) error {
	_, err := method(ctx, request)
	return FromStatus(ctx, err)
}

// replies makes a call and yields each of its replies, decoded. An error ends it.
func replies[Request, Reply, V any](
	ctx context.Context, method rpc[Request, grpc.ServerStreamingClient[Reply]], request Request, decode func(*Reply) V,
) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := method(ctx, request)
		for err == nil {
			var reply *Reply
			if reply, err = stream.Recv(); err != nil {
				break
			}
			if value, err := decoded(reply, decode); !yield(value, err) || err != nil {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			var zero V
			yield(zero, FromStatus(ctx, err))
		}
	}
}

// upload makes a call that takes a stream of requests.
func upload[Request any](
	ctx context.Context,
	method func(context.Context, ...grpc.CallOption) (grpc.ClientStreamingClient[Request, none], error),
	requests iter.Seq[*Request],
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := method(ctx)
	if err != nil {
		return FromStatus(ctx, err)
	}
	for request := range requests {
		if err = stream.Send(request); err != nil {
			break
		}
	}
	// io.EOF says only that the plugin has answered. The answer says why.
	early := errors.Is(err, io.EOF)
	if err == nil || early {
		_, err = stream.CloseAndRecv()
	}
	if err == nil && early {
		return malformed("it reported success before it had been sent everything")
	}
	return FromStatus(ctx, err)
}
