// Package wire carries the store interfaces of package core over gRPC. It holds
// both ends, and knows nothing of processes.
//
// To add a method or a field to [core.MetaStore]: add it to meta.proto, raise the
// revision there and here, run go generate, and follow its neighbours in
// the *_client.go and *_server.go files, encode.go and decode.go. The tests fail until
// every argument and result arrives whole.
package wire

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// Handshake is what a host and a plugin agree on before the first call.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  1,
	MagicCookieKey:   "CRAFT_CLOUD_PLUGIN",
	MagicCookieValue: "store",
}

// Service is one kind of store, at the revision that this package speaks.
type Service struct {
	Kind     pb.StoreKind
	Revision uint32
	Noun     string // for messages
	Section  string // of the server's config
}

// The services that a plugin can offer.
var (
	Blobs = Service{Kind: pb.StoreKind_STORE_KIND_BLOBS, Revision: 1, Noun: "blob store", Section: "blobs"}
	Meta  = Service{Kind: pb.StoreKind_STORE_KIND_META, Revision: 2, Noun: "metadata store", Section: "meta"}
)

const (
	// maxRequest holds [core.MaxChangeNodes] nodes, each with the longest name.
	maxRequest = 512 << 20
	maxObject  = 256 << 20
	// pieceSize lets a message, with its framing, fit one of gRPC's pooled buffers.
	pieceSize = 1<<20 - 4<<10
	listPage  = 1000
)

// ServerOptions are those that a server of this package's services needs.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxRequest),
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			var reply any
			err := checked(func() (err error) {
				reply, err = handle(ctx, request)
				return err
			})
			return reply, toStatus(err)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return toStatus(checked(func() error { return handle(server, stream) }))
		}),
	}
}

// Plugins is the set that go-plugin asks for. On a plugin's side it calls register
// with the gRPC server. A host takes the connection itself, and passes nil.
func Plugins(register func(*grpc.Server)) plugin.PluginSet {
	return plugin.PluginSet{"store": registrar{register: register}}
}

type registrar struct {
	plugin.NetRPCUnsupportedPlugin
	register func(*grpc.Server)
}

func (r registrar) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	r.register(server)
	return nil
}

func (registrar) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
