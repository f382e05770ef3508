package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// The backends.
const (
	BackendSQLite   = "sqlite"
	BackendPostgres = "postgres"
	BackendDisk     = "disk"
	BackendBucket   = "bucket"
	BackendPlugin   = "plugin"
)

// Meta chooses the core.MetaStore.
type Meta struct {
	Backend string `toml:"backend"`
	URL     string `toml:"url"`
	URLFile string `toml:"url_file"`
	Plugin
}

// Blobs chooses the core.BlobBackend.
type Blobs struct {
	Backend             string `toml:"backend"`
	Path                string `toml:"path"`
	URL                 string `toml:"url"`
	URLFile             string `toml:"url_file"`
	AccessKeyID         string `toml:"access_key_id"`
	AccessKeyIDFile     string `toml:"access_key_id_file"`
	SecretAccessKey     string `toml:"secret_access_key"`
	SecretAccessKeyFile string `toml:"secret_access_key_file"`
	SessionToken        string `toml:"session_token"`
	SessionTokenFile    string `toml:"session_token_file"`
	AmbientCredentials  bool   `toml:"ambient_credentials"`
	Plugin
}

// backendKeys gives each backend's keys, less their _file forms.
type backendKeys map[string][]string

var (
	pluginKeys = []string{"command", "sha256", "options"}
	metaKeys   = backendKeys{BackendSQLite: nil, BackendPostgres: {"url"}, BackendPlugin: pluginKeys}
	blobsKeys  = backendKeys{
		BackendDisk:   {"path"},
		BackendBucket: {"url", "access_key_id", "secret_access_key", "session_token", "ambient_credentials"},
		BackendPlugin: pluginKeys,
	}
)

func (c *Config) checkBackends(found toml.MetaData) error {
	c.Meta.Backend, c.Blobs.Backend = strings.ToLower(c.Meta.Backend), strings.ToLower(c.Blobs.Backend)
	return errors.Join(metaKeys.check("meta", c.Meta.Backend, found), blobsKeys.check("blobs", c.Blobs.Backend, found))
}

// check refuses another backend's key: ignoring it would put the data somewhere unmeant.
func (b backendKeys) check(table, chosen string, found toml.MetaData) error {
	backends := slices.Sorted(maps.Keys(b))
	if !slices.Contains(backends, chosen) {
		return fmt.Errorf("%s.backend is %q; the choices are %s", table, chosen, strings.Join(backends, ", "))
	}
	for _, key := range found.Keys() {
		if len(key) < 2 || !strings.EqualFold(key[0], table) {
			continue
		}
		name := strings.TrimSuffix(strings.ToLower(key[1]), fileSuffix)
		for _, owner := range backends {
			if owner != chosen && slices.Contains(b[owner], name) {
				return fmt.Errorf("%s belongs to the backend %q, but %s.backend is %q; change one of them", key[:2], owner, table, chosen)
			}
		}
	}
	return nil
}

func (m *Meta) complete(dir string) error {
	switch m.Backend {
	case BackendPostgres:
		u, err := parseURL("meta.url", m.URL)
		if err == nil && u.Scheme != "postgres" && u.Scheme != "postgresql" {
			err = errors.New("meta.url must be of the form postgres://USER:PASSWORD@HOST/DATABASE")
		}
		return err
	case BackendPlugin:
		return m.Plugin.complete("meta", dir)
	}
	return nil
}

func (b *Blobs) complete(dir, dataDir string) (err error) {
	switch {
	case b.Backend == BackendBucket:
		_, err = parseURL("blobs.url", b.URL)
	case b.Backend == BackendPlugin:
		err = b.Plugin.complete("blobs", dir)
	case b.Path == "":
		b.Path = filepath.Join(dataDir, "chunks")
	default:
		if err = CheckPath("blobs.path", b.Path); err == nil {
			b.Path, err = resolveFolder("blobs.path", dir, b.Path)
		}
	}
	return err
}

// parseURL never quotes the URL, and refuses one in which part of a password would
// pass for a host or a path and so be shown.
func parseURL(key, text string) (*url.URL, error) {
	if text == "" {
		return nil, fmt.Errorf("this backend needs %s or %[1]s_file", key)
	}
	u, err := url.Parse(text)
	if err == nil && strings.HasPrefix(strings.ToLower(text), u.Scheme+"://") {
		firstParameter, _, _ := strings.Cut(u.RawQuery, "=")
		if u.Fragment == "" && !strings.Contains(u.Path+firstParameter, "@") {
			return u, nil
		}
	}
	return nil, fmt.Errorf("%s is not a URL such as SCHEME://HOST/NAME; in a password, write / as %%2F, ? as %%3F, # as %%23 and %% as %%25", key)
}

// PublicURL returns the URL of a checked config with all that could be secret left out.
func PublicURL(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return ""
	}
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if prefix := u.Query().Get("prefix"); prefix != "" {
		shown.RawQuery = "prefix=" + strings.ReplaceAll(url.QueryEscape(prefix), "%2F", "/")
	}
	return shown.String()
}
