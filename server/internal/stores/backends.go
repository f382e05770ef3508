package stores

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/backends/bucket"
	"github.com/craft-cloud/craft-cloud/backends/disk"
	"github.com/craft-cloud/craft-cloud/backends/postgres"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/plugins/host"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// Choice is the stores that a config names.
type Choice struct {
	cfg config.Config
	log hclog.Logger
}

// Choose opens nothing yet. Plugins will write to log.
func Choose(cfg config.Config, log hclog.Logger) Choice { return Choice{cfg, log} }

// Blobs is a backend that may hold connections or a process.
type Blobs interface {
	core.BlobBackend
	io.Closer
}

type nothingToClose struct{ core.BlobBackend }

func (nothingToClose) Close() error { return nil }

// MetaName is how messages call the metadata store. It holds no secret.
func (c Choice) MetaName() string {
	switch meta := c.cfg.Meta; meta.Backend {
	case config.BackendPostgres:
		return "the database " + config.PublicURL(meta.URL)
	case config.BackendPlugin:
		return "the database of the plugin " + meta.Command[0]
	default:
		return "the database " + c.databasePath()
	}
}

// BlobsName is how messages call the blob store. It holds no secret.
func (c Choice) BlobsName() string {
	switch blobs := c.cfg.Blobs; blobs.Backend {
	case config.BackendBucket:
		return "the bucket " + config.PublicURL(blobs.URL)
	case config.BackendPlugin:
		return "the blob store of the plugin " + blobs.Command[0]
	default:
		return "the folder " + blobs.Path
	}
}

// SameMeta reports whether two configs describe their metadata store alike. Two
// that do not may still lead to one store.
func (c Choice) SameMeta(other Choice) bool {
	meta := c.cfg.Meta
	return reflect.DeepEqual(meta, other.cfg.Meta) && (meta.Backend == config.BackendPostgres || c.cfg.DataDir == other.cfg.DataDir)
}

// SameBlobs is [Choice.SameMeta] for the blob store.
func (c Choice) SameBlobs(other Choice) bool {
	blobs := c.cfg.Blobs
	return reflect.DeepEqual(blobs, other.cfg.Blobs) && (blobs.Backend != config.BackendPlugin || c.cfg.DataDir == other.cfg.DataDir)
}

// OtherPlugin returns the table in which two configs name different plugins, if there is one.
func (c Choice) OtherPlugin(other Choice) (table string, found bool) {
	differ := func(a, b []string) bool { return len(a) > 0 && len(b) > 0 && !slices.Equal(a, b) }
	if differ(c.cfg.Meta.Command, other.cfg.Meta.Command) {
		return "meta", true
	}
	return "blobs", differ(c.cfg.Blobs.Command, other.cfg.Blobs.Command)
}

// Check finds the mistakes that show without opening a store.
func (c Choice) Check() error {
	var errs []error
	switch c.cfg.Meta.Backend {
	case config.BackendPlugin:
		errs = append(errs, checkProgram("meta", c.cfg.Meta.Plugin))
	case config.BackendPostgres:
		errs = append(errs, postgres.Check(c.cfg.Meta.URL))
	}
	switch c.cfg.Blobs.Backend {
	case config.BackendPlugin:
		errs = append(errs, checkProgram("blobs", c.cfg.Blobs.Plugin))
	case config.BackendBucket:
		errs = append(errs, bucket.Check(c.bucketConfig()))
	}
	return errors.Join(errs...)
}

func (c Choice) databasePath() string { return filepath.Join(c.cfg.DataDir, "meta.db") }

func (c Choice) bucketConfig() bucket.Config {
	b := c.cfg.Blobs
	return bucket.Config{
		URL: b.URL, AccessKeyID: b.AccessKeyID, SecretAccessKey: b.SecretAccessKey, SessionToken: b.SessionToken,
		AmbientCredentials: b.AmbientCredentials,
	}
}

func (c Choice) pluginConfig(role string, plugin config.Plugin) host.Config {
	return host.Config{
		Command: plugin.Command, SHA256: plugin.SHA256, Options: plugin.Options,
		Dir: filepath.Join(c.cfg.DataDir, "plugins", role), Log: c.log.Named(role),
	}
}

// Opening a local store would create it, so each is looked for first.

func (c Choice) metaIsAbsent() bool {
	_, err := os.Stat(c.databasePath())
	return c.cfg.Meta.Backend == config.BackendSQLite && errors.Is(err, fs.ErrNotExist)
}

func (c Choice) blobsAreAbsent() bool {
	if c.cfg.Blobs.Backend != config.BackendDisk {
		return false
	}
	entries, err := os.ReadDir(c.cfg.Blobs.Path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0
}

func (c Choice) connectMeta(ctx context.Context) (core.MetaStore, error) {
	switch meta := c.cfg.Meta; meta.Backend {
	case config.BackendPostgres:
		return postgres.Open(ctx, meta.URL)
	case config.BackendPlugin:
		return host.OpenMeta(ctx, c.pluginConfig("meta", meta.Plugin))
	default:
		return sqlite.Open(ctx, c.databasePath())
	}
}

func (c Choice) connectBlobs(ctx context.Context) (Blobs, error) {
	switch blobs := c.cfg.Blobs; blobs.Backend {
	case config.BackendBucket:
		return bucket.Open(ctx, c.bucketConfig())
	case config.BackendPlugin:
		return host.OpenBlobs(ctx, c.pluginConfig("blobs", blobs.Plugin))
	default:
		folder, err := disk.Open(blobs.Path)
		return nothingToClose{folder}, err
	}
}

func (c Choice) makeDataDir() error {
	if err := private.MkdirAll(c.cfg.DataDir); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	return nil
}

func checkProgram(table string, plugin config.Plugin) error {
	path, err := exec.LookPath(plugin.Command[0])
	if err != nil {
		return fmt.Errorf("%s.command cannot be run: %w; give the program's path, which may be relative to the config file as in ./NAME", table, err)
	}
	if plugin.SHA256 == "" {
		return nil
	}
	program, err := os.ReadFile(path)
	if has := fmt.Sprintf("%x", sha256.Sum256(program)); err == nil && !strings.EqualFold(has, plugin.SHA256) {
		return fmt.Errorf("%s has the SHA-256 %s, not the one in %s.sha256; if you replaced it on purpose, change that key", path, has, table)
	}
	return err
}
