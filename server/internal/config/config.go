// Package config reads and checks the server's TOML file.
// craft-cloud.toml.example documents every key.
package config

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"github.com/craft-cloud/craft-cloud/platform/tomlfile"
)

// Config is a checked file. Its paths are absolute, and its secrets have been read.
type Config struct {
	Listen             string    `toml:"listen"`
	DataDir            string    `toml:"data_dir"`
	LogLevel           string    `toml:"log_level"`
	LogFormat          string    `toml:"log_format"`
	BehindProxy        bool      `toml:"behind_proxy"`
	PublicURL          string    `toml:"public_url"`
	TrustedProxies     []Network `toml:"trusted_proxies"`
	IgnoreForwardedFor bool      `toml:"ignore_forwarded_for"`
	StoredBytesPerUser Size      `toml:"stored_bytes_per_user"`
	Retention          Retention `toml:"retention"`
	GC                 GC        `toml:"gc"`
	Limits             Limits    `toml:"limits"`
	Metrics            Metrics   `toml:"metrics"`
	TLS                TLS       `toml:"tls"`
	Meta               Meta      `toml:"meta"`
	Blobs              Blobs     `toml:"blobs"`
}

// Default returns what an empty file says, with its paths still relative.
func Default() Config {
	return Config{
		Listen:    "127.0.0.1:8420",
		DataDir:   "data",
		LogLevel:  "info",
		LogFormat: LogText,
		Limits:    DefaultLimits(),
		Retention: Retention{All: day, Hourly: 7 * day, Daily: 30 * day},
		GC:        GC{Grace: day},
		TLS:       TLS{ACME: ACME{Directory: letsEncrypt}},
		Meta:      Meta{Backend: BackendSQLite},
		Blobs:     Blobs{Backend: BackendDisk},
	}
}

// Load reads the file at path. The error is fs.ErrNotExist only if that file is absent.
func Load(path string) (Config, error) {
	text, err := tomlfile.Read(path)
	if err != nil {
		return Config{}, err
	}
	c, err := Parse(text, filepath.Dir(path))
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Parse reads the text of a file that is in the folder dir.
func Parse(text, dir string) (Config, error) {
	c := Default()
	file, err := tomlfile.Decode(text, &c)
	if err != nil {
		return Config{}, withoutSecrets(err)
	}
	if err := c.complete(file.MetaData, dir); err != nil {
		return Config{}, file.Locate(err)
	}
	return c, nil
}

// complete checks the values, makes paths absolute and reads secrets.
func (c *Config) complete(found toml.MetaData, dir string) error {
	err := errors.Join(c.checkBackends(found), c.checkListen(), c.checkProxies(), c.checkPublicURL(), c.checkLog(),
		c.checkStoredBytes(), c.Limits.check(), CheckPath("data_dir", c.DataDir))
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if c.DataDir, err = resolveFolder("data_dir", dir, c.DataDir); err != nil {
		return err
	}
	for _, s := range c.secrets() {
		if err := s.read(dir); err != nil {
			return err
		}
	}
	return errors.Join(c.TLS.complete(dir), c.checkACME(found), c.Metrics.check(), c.Meta.complete(dir), c.Blobs.complete(dir, c.DataDir))
}

// Starter returns the text of a new file.
func Starter(listen, dataDir string) (string, error) {
	text, err := toml.Marshal(map[string]string{"listen": listen, "data_dir": dataDir})
	return "# Craft Cloud server. craft-cloud.toml.example describes every key.\n" +
		"# Relative paths are relative to this file.\n" + string(text) + starterUpkeep, err
}

// starterUpkeep is in comments, so that a key added at the end of the file is not in a table.
const starterUpkeep = `
# On a server that others use, this keeps one account's files from filling the disk.
# stored_bytes_per_user = "100GiB"

# How long history and the trash are kept. These are the defaults.
# [retention]
# all = "24h"
# hourly = "7d"
# daily = "30d"
`
