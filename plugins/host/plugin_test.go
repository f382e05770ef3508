package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// roles are the programs that the test binary can be, as in: host.test as ROLE ARGS...
var roles = map[string]func(args []string){
	"blobs": func([]string) { plugins.ServeBlobs(openQuirky) },
	"meta": func([]string) {
		plugins.ServeMeta(func(ctx context.Context, c plugins.Config) (core.MetaStore, error) {
			return sqlite.Open(ctx, c.Dir+"/meta.db")
		})
	},
	"bare": serveBare,
	"print": func(lines []string) {
		fmt.Print(strings.Join(lines, "\n"))
		time.Sleep(time.Hour)
	},
	"fail": func(words []string) {
		fmt.Fprint(os.Stderr, words[0])
		os.Exit(3)
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "as" {
		roles[os.Args[2]](os.Args[3:])
		return
	}
	m.Run()
}

// quirky is a sound backend, but for the keys at which Delete misbehaves.
type quirky struct {
	core.BlobBackend
	plugins.Config
}

const hostile = "one\ntwo\r\x1b[2J\u202e"

func openQuirky(_ context.Context, c plugins.Config) (backend core.BlobBackend, err error) {
	switch c.Options["open"] {
	case "fail":
		return nil, fmt.Errorf("layout 9: %w", core.ErrNewerFormat)
	case "panic":
		panic("no such luck")
	case "hang":
		time.Sleep(time.Hour)
	case "memory":
		return quirky{memory.New(), c}, nil
	}
	backend, err = disk.Open(c.Dir + "/objects")
	return quirky{backend, c}, err
}

func (q quirky) Delete(ctx context.Context, key core.Key) error {
	switch key {
	case "panic":
		panic("out of cheese")
	case "hang":
		time.Sleep(time.Hour)
	case "tell":
		return fmt.Errorf("%q %q %v", os.Args, os.Environ(), q.Options)
	case "shout":
		q.Log.Info("logged "+hostile, "key "+hostile, hostile)
		q.Log.Debug("in detail")
		fmt.Println("printed " + hostile)
		fmt.Fprintln(os.Stderr, `{"@message": 7, "@level": "error", "@timestamp": false}`)
		fmt.Fprint(os.Stderr, strings.Repeat("long", maxLine)+"unfinished")
		return errors.New("failed " + hostile)
	}
	return q.BlobBackend.Delete(ctx, key)
}

func (q quirky) Close() error {
	if q.Options["close"] == "fail" {
		return errors.New("the tape is stuck")
	}
	q.Log.Info("closed the store")
	return nil
}

// bare is a blob plugin without the SDK, which pays no heed to its standard input.
type bare struct {
	pb.UnimplementedPluginServer
	service wire.Service
}

// serveBare takes the revision to claim, and then "meta" to claim that kind.
// With none it is a plugin for some other program.
func serveBare(args []string) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: wire.Handshake, GRPCServer: plugin.DefaultGRPCServer, Logger: hclog.NewNullLogger(),
		Plugins: wire.Plugins(func(server *grpc.Server) {
			if len(args) > 0 {
				revision, _ := strconv.Atoi(args[0])
				service := wire.Blobs
				if len(args) > 1 {
					service = wire.Meta
				}
				service.Revision = uint32(revision)
				pb.RegisterPluginServer(server, bare{service: service})
			}
		}),
	})
}

var bareCommand = as("bare", fmt.Sprint(wire.Blobs.Revision))

func (b bare) Describe(context.Context, *emptypb.Empty) (*pb.Description, error) {
	return &pb.Description{Kind: b.service.Kind, Revision: b.service.Revision}, nil
}

func (bare) Open(context.Context, *pb.OpenRequest) (*emptypb.Empty, error) { return nil, nil }

func as(role ...string) []string { return append([]string{os.Args[0], "as"}, role...) }

// newConfig has limits that no sound plugin meets, however busy the machine.
func newConfig(tb testing.TB, command []string) Config {
	return Config{Command: command, Dir: tb.TempDir() + "/private", limits: limits{
		start: time.Minute, open: time.Minute, call: time.Minute, exit: time.Minute, ping: time.Minute,
		betweenPings: 20 * time.Millisecond, firstPause: time.Millisecond, lastPause: 50 * time.Millisecond,
	}}
}

func openBlobs(tb testing.TB, config Config) *Blobs {
	tb.Helper()
	blobs, err := OpenBlobs(tb.Context(), config)
	must(tb, err)
	tb.Cleanup(func() { blobs.Close() })
	return blobs
}

func openMeta(tb testing.TB) *Meta {
	tb.Helper()
	meta, err := OpenMeta(tb.Context(), newConfig(tb, as("meta")))
	must(tb, err)
	tb.Cleanup(func() { meta.Close() })
	return meta
}

// awaitProcess returns the plugin's process, once one is running.
func (s *supervisor) awaitProcess(t *testing.T) (p *process) {
	t.Helper()
	eventually(t, "the plugin to run", func() bool {
		if running := s.state.Load().running; running != nil {
			p = running.process
		}
		return p != nil && p.ending.Err() == nil
	})
	return p
}

// transcript is a log that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func record(config *Config) *transcript {
	log := new(transcript)
	config.Log = hclog.New(&hclog.LoggerOptions{Output: &log.text, Mutex: &log.mu, Level: hclog.Info, DisableTime: true})
	return log
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the log to say "+text, func() bool { return strings.Contains(l.String(), text) })
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one that says %q", err, want)
	}
}

func wantUnavailable(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, core.ErrUnavailable) {
		t.Errorf("the error is %v, want ErrUnavailable", err)
	}
}
