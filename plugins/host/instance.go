package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// instance is one process of a plugin, with its connection.
type instance struct {
	limits  limits
	process *process
	client  *plugin.Client
	conn    *grpc.ClientConn
	rpc     pb.PluginClient
}

// launch starts a plugin and opens its store, or leaves nothing running.
func launch(ctx context.Context, config Config, service wire.Service) (*instance, error) {
	path, err := findProgram(config.Command[0], config.SHA256)
	if err != nil {
		return nil, err
	}
	dir, err := makePrivateDir(config.Dir)
	if err != nil {
		return nil, err
	}
	tlsConfig, certificate, err := newIdentity()
	if err != nil {
		return nil, err
	}

	p := newProcess(path, config.Command[1:], config.Log)
	i := &instance{limits: config.limits, process: p, client: plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  wire.Handshake,
		Plugins:          wire.Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		TLSConfig:        tlsConfig,
		SkipHostEnv:      true,
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       p.log.writer(),
		SyncStderr:       p.log.writer(),
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.cmd.Env = append(inheritedEnv(), append(spec.Env, "PLUGIN_CLIENT_CERT="+certificate)...)
			p.socketDir = socketDir
			return p, nil
		},
	})}

	defer context.AfterFunc(ctx, func() { p.kill(context.Cause(ctx)) })()
	err = i.connect(ctx, service)
	if err == nil {
		err = i.open(ctx, &pb.OpenRequest{Options: config.Options, Dir: dir, Scratch: config.Scratch})
	}
	if err != nil {
		return nil, i.end(err)
	}
	return i, nil
}

func (i *instance) connect(ctx context.Context, service wire.Service) error {
	defer i.process.killAfter(i.limits.start, "it gave no handshake or did not answer within %v; check that it is a Craft Cloud plugin", i.limits.start)()
	// There is only ever one connection. Without its name, the socket cannot be left behind.
	defer func() { _ = os.RemoveAll(i.process.socketDir) }()

	protocol, err := i.client.Client()
	if err != nil {
		return i.explain(errors.New(wire.Inert(err.Error())))
	}
	i.conn = protocol.(*plugin.GRPCClient).Conn
	i.rpc = pb.NewPluginClient(i.conn)
	has, err := i.rpc.Describe(ctx, &emptypb.Empty{})
	switch {
	case status.Code(err) == codes.Unimplemented:
		return errors.New("it is a plugin for some other program, not for Craft Cloud")
	case err != nil:
		return i.explain(fmt.Errorf("cannot connect to it: %w", wire.FromStatus(ctx, err)))
	case has.Kind != service.Kind:
		return wrongKind(has.Kind, service)
	case has.Revision != service.Revision:
		return wrongRevision(has.Revision, service)
	}
	return nil
}

func wrongRevision(has uint32, want wire.Service) error {
	err := wrongVersion("revision %d of the "+want.Noun+" protocol", int(has), int(want.Revision))
	if has > want.Revision {
		return err
	}
	return fmt.Errorf("%w: it lacks calls that this server needs, so its author must rebuild it against this release's SDK"+
		` and add the methods listed under "Versions" in docs/plugins.md. Its data is untouched`, err)
}

func wrongKind(has pb.StoreKind, want wire.Service) error {
	for _, other := range []wire.Service{wire.Blobs, wire.Meta} {
		if has == other.Kind {
			return fmt.Errorf("it is a %s, not a %s; it belongs under [%s]", other.Noun, want.Noun, other.Section)
		}
	}
	return fmt.Errorf("it is not a %s: its kind is %v", want.Noun, has)
}

func (i *instance) open(ctx context.Context, request *pb.OpenRequest) error {
	defer i.process.killAfter(i.limits.open, "it did not open its store within %v", i.limits.open)()
	_, err := i.rpc.Open(ctx, request)
	if err == nil {
		return nil
	}
	failure := fmt.Errorf("it cannot open its store: %w", wire.FromStatus(ctx, err))
	if status.Code(err) == codes.Unavailable {
		return i.explain(failure)
	}
	return failure
}

// explain prefers the reason why the process is ending, if it is, to a broken
// pipe or connection, which shows a moment sooner and says less.
func (i *instance) explain(err error) error {
	select {
	case <-i.process.ending.Done():
		return context.Cause(i.process.ending)
	case <-time.After(i.process.cmd.WaitDelay):
		return err
	}
}

// watch returns nil when ctx ends. If the plugin fails first, it ends it and says why.
func (i *instance) watch(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-i.process.ending.Done():
			return i.end(nil)
		case <-time.After(i.limits.betweenPings):
		}
		answered := i.process.killAfter(i.limits.ping, "it hung: no answer to a ping within %v", i.limits.ping)
		_, err := i.rpc.Ping(ctx, &emptypb.Empty{})
		if answered(); err != nil && ctx.Err() == nil {
			return i.end(i.explain(fmt.Errorf("it failed a ping: %w", wire.FromStatus(ctx, err))))
		}
	}
}

// openEnded are the calls that last as long as their caller likes.
var openEnded = map[string]bool{
	pb.Blobs_List_FullMethodName:         true,
	pb.Meta_WaitForChange_FullMethodName: true,
	pb.Meta_Export_FullMethodName:        true,
	pb.Meta_Import_FullMethodName:        true,
}

// expectAnswer takes the plugin for hung unless answered is called in time.
func (i *instance) expectAnswer(method string) (answered func()) {
	if openEnded[method] {
		return func() {}
	}
	return i.process.killAfter(i.limits.call, "it hung: no answer to %s within %v", method, i.limits.call)
}

// end kills the process and frees all that it held. It returns err, or else why the process had ended.
func (i *instance) end(err error) error {
	i.process.kill(err)
	i.client.Kill()
	if err == nil {
		return context.Cause(i.process.ending)
	}
	return err
}

// close asks the plugin to exit, and makes it if it does not.
func (i *instance) close() error {
	if i.process.ending.Err() != nil {
		_ = i.end(nil) // It was down already, and so has nothing to close.
		return nil
	}
	defer i.process.killAfter(i.limits.exit, "it was killed, as it did not exit within %v of the end of its standard input", i.limits.exit)()
	i.process.hangUp()
	if err := i.end(nil); !i.process.cmd.ProcessState.Success() {
		return err
	}
	return nil
}
