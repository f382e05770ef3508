package certificates

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/crypto/acme/autocert"

	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// cache is the folder of one authority's account key and certificates. Each authority
// has its own, so that a certificate from a trial with another is not kept.
type cache string

var unfitForName = regexp.MustCompile(`[^a-z0-9.]+`)

func cacheOf(cfg config.Config) cache {
	authority := strings.TrimPrefix(strings.ToLower(cfg.TLS.ACME.Directory), "https://")
	return cache(filepath.Join(cfg.DataDir, "acme", unfitForName.ReplaceAllString(authority, "-")))
}

func (c cache) path(name string) string { return filepath.Join(string(c), name) }

// loggedCache is an [autocert.Cache]. Unlike the library's own it survives a power
// cut, is private on Windows too, and tells of the failures that the manager ignores.
type loggedCache struct {
	cache
	log hclog.Logger
}

func (c loggedCache) Get(_ context.Context, name string) ([]byte, error) {
	data, err := private.ReadFile(c.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, autocert.ErrCacheMiss
	}
	return data, err
}

func (c loggedCache) Put(_ context.Context, name string, data []byte) error {
	err := private.MkdirAll(string(c.cache))
	if err == nil {
		err = private.WriteFile(c.path(name), data)
	}
	if err != nil {
		c.log.Error("cannot save a certificate or its account's key", "error", err,
			"next", "give serve room and the right to write there, or repeated orders will meet the authority's limits")
	}
	return err
}

func (c loggedCache) Delete(_ context.Context, name string) error {
	if err := os.Remove(c.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
