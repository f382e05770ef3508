// Package plugintest runs the store suites on a plugin's program, apart from any real
// data that its store holds.
package plugintest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/host"
)

// Test is one run of the suites.
type Test struct {
	Command []string
	Options map[string]string
	Only    *regexp.Regexp // picks cases by name
	Timeout time.Duration  // for each case
	Out     io.Writer
}

// Blobs tests a blob plugin. Every key that it writes starts with a prefix of its own.
func (test Test) Blobs(ctx context.Context) error {
	root := "plugin-test-" + strings.ToLower(rand.Text()[:10])
	fmt.Fprintf(test.Out, "Testing below the key prefix %s\n\n", root)
	r := newRun(ctx, test)
	newPrefix := func() core.Key { return core.Key(fmt.Sprintf("%s/%d/", root, r.cases)) }

	storetest.BlobBackend(r.root(), func(c *testCase) core.BlobBackend {
		backend := newConfined(open(c, host.OpenBlobs, c.plugin()), newPrefix())
		c.cleanUp(backend.empty)
		return backend
	})
	r.root().Run("a key may have no slash, and the empty prefix lists it", func(c *testCase) {
		topLevel(c, open(c, host.OpenBlobs, c.plugin()), core.Key(root+"-top"))
	})
	storetest.SharedBlobBackend(r.root().named("two processes: "), func(c *testCase) [2]core.BlobBackend {
		config, prefix := c.plugin(), newPrefix()
		first := newConfined(open(c, host.OpenBlobs, config), prefix)
		c.cleanUp(first.empty)
		second, err := host.OpenBlobs(c.Context(), config)
		if err != nil {
			c.Fatalf("a second process must be able to open the store while the first has it: %v", err)
		}
		c.cleanUp(func(context.Context) error { return second.Close() })
		return [2]core.BlobBackend{first, newConfined(second, prefix)}
	})
	storetest.KilledBlobBackend(r.root().onUnix(), func(c *testCase) storetest.Process[core.BlobBackend] {
		process, backend := newKillable(c, host.OpenBlobs, c.plugin()), newConfined(nil, newPrefix())
		c.cleanUp(backend.empty)
		return storetest.Process[core.BlobBackend]{Kill: process.kill, Start: func() core.BlobBackend {
			backend.inner = process.start()
			return backend
		}}
	})
	return r.finish()
}

// Meta tests a metadata plugin. Each case asks it for a scratch store of its own.
func (test Test) Meta(ctx context.Context) error {
	r := newRun(ctx, test)
	storetest.MetaStore(r.root(), func(c *testCase) core.MetaStore { return c.wantEmpty(open(c, host.OpenMeta, c.scratch())) })
	storetest.SharedMetaStore(r.root().named("two processes: "), func(c *testCase) [2]core.MetaStore {
		config := c.scratch()
		return [2]core.MetaStore{c.wantEmpty(open(c, host.OpenMeta, config)), c.wantEmpty(open(c, host.OpenMeta, config))}
	})
	storetest.KilledMetaStore(r.root().onUnix(), func(c *testCase) storetest.Process[core.MetaStore] {
		config := c.scratch()
		if err := c.wantEmpty(open(c, host.OpenMeta, config)).Close(); err != nil {
			c.Fatalf("%v", err)
		}
		process := newKillable(c, host.OpenMeta, config)
		return storetest.Process[core.MetaStore]{Kill: process.kill, Start: func() core.MetaStore { return process.start() }}
	})
	return r.finish()
}

// plugin returns the config of a plugin with a new private folder.
func (c *testCase) plugin() host.Config {
	dir, err := os.MkdirTemp("", "craft-cloud-plugin-test-")
	if err != nil {
		c.abort(err)
	}
	c.cleanUp(func(context.Context) error { return os.RemoveAll(dir) })
	log := hclog.New(&hclog.LoggerOptions{Output: &c.log, Mutex: &c.logging, Level: hclog.Debug, DisableTime: true})
	return host.Config{Command: c.run.Command, Options: c.run.Options, Dir: dir, Log: log}
}

func (c *testCase) scratch() host.Config {
	config := c.plugin()
	config.Scratch = true
	return config
}

// opener is host.OpenBlobs or host.OpenMeta.
type opener[S io.Closer] func(context.Context, host.Config) (S, error)

// open starts a plugin for the length of a case. If it does not start, no case can pass.
func open[S io.Closer](c *testCase, start opener[S], config host.Config) S {
	store, err := start(c.Context(), config)
	if err != nil {
		c.abort(err)
	}
	c.cleanUp(func(context.Context) error { return store.Close() })
	return store
}

var errNotScratch = errors.New("the plugin was asked for a new scratch store, and opened one that is not empty. " +
	"That may be real data, so the test stops before it writes there; make the plugin honour scratch")

func (c *testCase) wantEmpty(store core.MetaStore) core.MetaStore {
	spaces, err := store.Spaces(c.Context())
	if err != nil {
		c.Fatalf("Spaces: %v", err)
	}
	if len(spaces) > 0 {
		c.abort(errNotScratch)
	}
	return store
}
