// Package config reads and checks the server's TOML file.
// craft-cloud.toml.example documents every key.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"
)

// maxFileBytes is far above any config or secret, and stops a path to the wrong file early.
const maxFileBytes = 1 << 20

// Config is a checked file. Its paths are absolute, and its secrets have been read.
type Config struct {
	Listen             string    `toml:"listen"`
	DataDir            string    `toml:"data_dir"`
	LogLevel           string    `toml:"log_level"`
	BehindProxy        bool      `toml:"behind_proxy"`
	TrustedProxies     []Network `toml:"trusted_proxies"`
	IgnoreForwardedFor bool      `toml:"ignore_forwarded_for"`
	StoredBytesPerUser Size      `toml:"stored_bytes_per_user"`
	Retention          Retention `toml:"retention"`
	GC                 GC        `toml:"gc"`
	TLS                TLS       `toml:"tls"`
	Meta               Meta      `toml:"meta"`
	Blobs              Blobs     `toml:"blobs"`
}

// TLS is a certificate chain and its private key, in PEM.
type TLS struct {
	Cert     string `toml:"cert"`
	CertFile string `toml:"cert_file"`
	Key      string `toml:"key"`
	KeyFile  string `toml:"key_file"`
}

// Default returns what an empty file says, with its paths still relative.
func Default() Config {
	return Config{
		Listen:    "127.0.0.1:8420",
		DataDir:   "data",
		LogLevel:  "info",
		Retention: Retention{All: day, Hourly: 7 * day, Daily: 30 * day},
		GC:        GC{Grace: day},
		Meta:      Meta{Backend: BackendSQLite},
		Blobs:     Blobs{Backend: BackendDisk},
	}
}

// Load reads the file at path. The error is fs.ErrNotExist only if that file is absent.
func Load(path string) (Config, error) {
	text, err := readFile(path)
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
	found, err := toml.Decode(text, &c)
	if err != nil {
		return Config{}, cmp.Or(wrongType(err), withoutSecrets(err))
	}
	if err := checkKeys(found); err != nil {
		return Config{}, err
	}
	err = errors.Join(c.checkBackends(found), c.checkListen(), c.checkProxies(), c.checkLogLevel(), c.checkStoredBytes(), CheckPath("data_dir", c.DataDir))
	if err != nil {
		return Config{}, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return Config{}, err
	}
	if c.DataDir, err = resolveFolder("data_dir", dir, c.DataDir); err != nil {
		return Config{}, err
	}
	for _, s := range c.secrets() {
		if err := s.read(dir); err != nil {
			return Config{}, err
		}
	}
	return c, errors.Join(c.checkTLS(), c.Meta.complete(dir), c.Blobs.complete(dir, c.DataDir))
}

// Starter returns the text of a new file.
func Starter(listen, dataDir string) (string, error) {
	text, err := toml.Marshal(map[string]string{"listen": listen, "data_dir": dataDir})
	return "# Craft Cloud server. craft-cloud.toml.example describes every key.\n" +
		"# Relative paths are relative to this file.\n" + string(text) + starterUpkeep, err
}

// starterUpkeep is in comments, so that a key added at the end of the file is not in a table.
const starterUpkeep = `
# How long history and the trash are kept. These are the defaults.
# [retention]
# all = "24h"
# hourly = "7d"
# daily = "30d"
`

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func resolveFolder(key, dir, path string) (string, error) {
	path = resolve(dir, path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is %s, which is a file; name a folder", key, path)
	}
	return path, nil
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is over %d MiB, so it is not the right file", path, maxFileBytes>>20)
	}
	return string(text), err
}
