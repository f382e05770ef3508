package server_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/backends/bucket/buckettest"
	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

const inMemory = "memory"

var storesFlag = flag.String("stores", inMemory, "the stores that the tests run on: memory, local, services or plugins")

// otherStores set up the pairs that -stores names.
var otherStores = map[string]func(testing.TB, *config.Config){
	"local": func(testing.TB, *config.Config) {},
	"services": func(t testing.TB, c *config.Config) {
		b := buckettest.Config(t)
		c.Meta = config.Meta{Backend: config.BackendPostgres, URL: pgtest.URL(t)}
		c.Blobs = config.Blobs{Backend: config.BackendBucket, URL: b.URL, AccessKeyID: b.AccessKeyID, SecretAccessKey: b.SecretAccessKey}
	},
	"plugins": func(t testing.TB, c *config.Config) {
		must(t, buildPlugins())
		command := func(name string) []string { return []string{filepath.Join(pluginDir, "craft-cloud-plugin-"+name)} }
		c.Meta = config.Meta{Backend: config.BackendPlugin, Plugin: config.Plugin{Command: command("sqlite")}}
		c.Blobs = config.Blobs{Backend: config.BackendPlugin, Plugin: config.Plugin{Command: command("sftp"), Options: sftptest.Options(t)}}
	},
}

// aboveStores are slow tests of rules in which the kind of store plays no part. Each sets up dozens of servers.
const aboveStores = "^TestEveryRoute|^TestAProofIsForOneServer$"

// TestOnEveryStore runs the other tests again on each pair, where there are services.
func TestOnEveryStore(t *testing.T) {
	if *storesFlag != inMemory {
		t.Skip("this is one of its runs")
	}
	pgtest.Getenv(t, "CRAFT_CLOUD_TEST_PG")
	for name := range otherStores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if output, err := exec.CommandContext(t.Context(), os.Args[0], "-stores="+name, "-test.skip="+aboveStores).CombinedOutput(); err != nil {
				t.Errorf("go test ./server -stores=%s: %v\n%s", name, err, output)
			}
		})
	}
}

func openStores(t testing.TB) (core.MetaStore, core.BlobBackend) {
	if *storesFlag == inMemory {
		meta, err := sqlite.OpenMemory(t.Context())
		must(t, err)
		t.Cleanup(func() { must(t, meta.Close()) })
		return meta, memory.New()
	}
	choose := otherStores[*storesFlag]
	if choose == nil {
		t.Fatalf("there are no stores named %q", *storesFlag)
	}
	cfg, err := config.Parse("", t.TempDir())
	must(t, err)
	choose(t, &cfg)
	pair, err := stores.Choose(cfg, hclog.NewNullLogger()).Create(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, pair.Close()) })
	return pair.Meta, pair.Blobs
}

var pluginDir string

func TestMain(m *testing.M) {
	var err error
	if pluginDir, err = os.MkdirTemp("", "craft-cloud-plugins-"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(pluginDir)
	if code == 0 && ranAll() {
		if err := described.checkCoverage(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func ranAll() bool {
	return !slices.ContainsFunc([]string{"run", "skip", "list", "fuzz"}, func(name string) bool { return flag.Lookup("test."+name).Value.String() != "" })
}

var buildPlugins = sync.OnceValue(func() error {
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", pluginDir, "../plugins/cmd/...").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})
