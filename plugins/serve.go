package plugins

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// closeLimit is how long a plugin may outlive its standard input.
const closeLimit = 5 * time.Second

const introduction = `%[1]s is a %[2]s plugin for Craft Cloud.
The server starts it, once craft-cloud.toml has:

    [%[3]s]
    backend = "plugin"
    command = [%[4]q]

To check it: craft-cloud-server plugin test %[3]s -- %[4]s
`

func serve[Store any](service wire.Service, open func(context.Context, Config) (Store, error), register func(grpc.ServiceRegistrar, func() Store)) {
	if os.Getenv(wire.Handshake.MagicCookieKey) != wire.Handshake.MagicCookieValue {
		fmt.Fprintf(os.Stderr, introduction, filepath.Base(os.Args[0]), service.Noun, service.Section, os.Args[0])
		os.Exit(1)
	}
	l := &lifecycle[Store]{service: service, open: open, log: newLogger(hclog.Trace), stdout: os.Stdout, stderr: os.Stderr}

	// The server holds the other end of standard input, so it ends however the server does.
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error is an end too.
		stop()
	}()
	go func() {
		defer stop()
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: wire.Handshake,
			Logger:          newLogger(hclog.Warn),
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
				return grpc.NewServer(slices.Concat(options, wire.ServerOptions(), l.calls.serverOptions())...)
			},
			Plugins: wire.Plugins(func(server *grpc.Server) {
				pb.RegisterPluginServer(server, l)
				register(server, l.opened)
				l.server.Store(server)
			}),
		})
	}()
	<-ctx.Done()

	time.AfterFunc(closeLimit, func() { l.exit(fmt.Errorf("it took over %v", closeLimit)) })
	l.exit(l.close())
}

func newLogger(level hclog.Level) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: level, Output: os.Stderr, JSONFormat: true})
}

// lifecycle serves the Plugin service, and holds the store from Open to exit.
type lifecycle[Store any] struct {
	pb.UnimplementedPluginServer
	service        wire.Service
	open           func(context.Context, Config) (Store, error)
	log            hclog.Logger
	stdout, stderr *os.File

	calls  watchdog
	server atomic.Pointer[grpc.Server]
	store  atomic.Pointer[Store]
}

func (l *lifecycle[Store]) Describe(context.Context, *emptypb.Empty) (*pb.Description, error) {
	return &pb.Description{Kind: l.service.Kind, Revision: l.service.Revision}, nil
}

func (l *lifecycle[Store]) Open(ctx context.Context, r *pb.OpenRequest) (*emptypb.Empty, error) {
	// go-plugin has diverted these through gRPC, which loses a dying plugin's last words.
	os.Stdout, os.Stderr = l.stdout, l.stderr

	store, err := l.open(ctx, Config{Options: r.Options, Dir: r.Dir, Scratch: r.Scratch, Log: l.log})
	if err != nil {
		return nil, err
	}
	l.store.Store(&store)
	return &emptypb.Empty{}, nil
}

func (l *lifecycle[Store]) Ping(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, l.calls.check()
}

// opened returns the store. Only the host can connect, and it calls Open first.
func (l *lifecycle[Store]) opened() Store { return *l.store.Load() }

// close cancels the calls that are running, and closes the store.
func (l *lifecycle[Store]) close() error {
	if server := l.server.Load(); server != nil {
		server.Stop()
	}
	if store := l.store.Load(); store != nil {
		if closer, ok := any(*store).(io.Closer); ok {
			return closer.Close()
		}
	}
	return nil
}

func (l *lifecycle[Store]) exit(closeErr error) {
	if closeErr != nil {
		l.log.Error("cannot close the store", "error", closeErr)
		os.Exit(1)
	}
	os.Exit(0)
}
