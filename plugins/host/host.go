// Package host runs a store plugin, and makes it look like any other store.
//
// A plugin that exits or hangs is started again, after a pause that grows while
// it keeps failing. Calls meanwhile fail with [core.ErrUnavailable]. None is ever
// repeated here: whether a write happened is for its caller to find out.
package host

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// Config says which plugin to run, and how.
type Config struct {
	// Command is the program and its arguments. A bare name is looked up in PATH.
	Command []string
	// SHA256, if set, is the hash in hex that the program must have at every start.
	SHA256 string
	// Options reach the plugin over its connection, and in no other way.
	Options map[string]string
	// Dir is the plugin's private folder. It is made if need be.
	Dir string
	// Scratch asks for a throwaway store apart from real data, identified by Dir.
	Scratch bool
	// Log gets all that the plugin logs or prints. It may be nil.
	Log hclog.Logger

	limits limits // the zero value stands for defaultLimits
}

// limits are how long a plugin may take, and how long it waits to be restarted.
type limits struct {
	start, open, call, exit time.Duration
	ping, betweenPings      time.Duration
	firstPause, lastPause   time.Duration
}

// docs/plugins.md and plugin.proto state these.
var defaultLimits = limits{
	start: 15 * time.Second, open: 2 * time.Minute, call: 10 * time.Minute, exit: 10 * time.Second,
	ping: 20 * time.Second, betweenPings: 5 * time.Second,
	firstPause: 100 * time.Millisecond, lastPause: 10 * time.Second,
}

// Blobs is a [core.BlobBackend] in a plugin.
type Blobs struct {
	core.BlobBackend
	plugin *supervisor
}

// OpenBlobs starts a blob plugin. The context limits only the start.
func OpenBlobs(ctx context.Context, config Config) (*Blobs, error) {
	plugin, err := supervise(ctx, config, wire.Blobs)
	if err != nil {
		return nil, err
	}
	return &Blobs{wire.NewBlobClient(plugin), plugin}, nil
}

// CheckRestarts keeps a restarted plugin from callers until it passes check. It opens
// its store anew, and may find an empty one where a drive is no longer mounted.
func (b *Blobs) CheckRestarts(check func(context.Context, core.BlobBackend) error) {
	b.plugin.require(func(ctx context.Context, conn grpc.ClientConnInterface) error {
		return check(ctx, wire.NewBlobClient(conn))
	})
}

// Close has the plugin close its store, and returns once its process has ended.
func (b *Blobs) Close() error { return b.plugin.close() }

// Meta is a [core.MetaStore] in a plugin. Its Close is as that of [Blobs].
type Meta struct {
	core.MetaStore
	plugin *supervisor
}

// OpenMeta starts a metadata plugin. The context limits only the start.
func OpenMeta(ctx context.Context, config Config) (*Meta, error) {
	plugin, err := supervise(ctx, config, wire.Meta)
	if err != nil {
		return nil, err
	}
	return &Meta{wire.NewMetaClient(plugin, plugin.close), plugin}, nil
}

// CheckRestarts is as [Blobs.CheckRestarts].
func (m *Meta) CheckRestarts(check func(context.Context, core.BlobIndex) error) {
	m.plugin.require(func(ctx context.Context, conn grpc.ClientConnInterface) error {
		return check(ctx, wire.NewMetaClient(conn, nil))
	})
}
