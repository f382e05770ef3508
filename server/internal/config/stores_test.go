package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	postgres   = "[meta]\nbackend = 'postgres'\n"
	bucket     = "[blobs]\nbackend = 'bucket'\nurl = 's3://b'\n"
	blobPlugin = "[blobs]\nbackend = 'plugin'\ncommand = ['p']\n"
)

func TestMistakesInStoresAreNamedWithoutTheirSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"meta.backend = 'mysql'":                           `meta.backend is "mysql"; the choices are plugin, postgres, sqlite`,
		"meta.url = 'postgres://u:hunter@h/d'":             `meta.url belongs to the backend "postgres", but meta.backend is "sqlite"`,
		"blobs.URL_file = 'f'":                             `blobs.URL_file belongs to the backend "bucket"`,
		"blobs.ambient_credentials = false":                `belongs to the backend "bucket"`,
		"[meta.options]\na = 1":                            `meta.options belongs to the backend "plugin"`,
		"blobs.path = '~/blobs'":                           "only a shell knows ~",
		bucket + "path = 'p'":                              `blobs.path belongs to the backend "disk"`,
		bucket + "secret_access_key = hunter":              "line 4 has a value without quotes",
		bucket + "session_token = 12hunter":                "line 4",
		bucket + "url_file = 'f'":                          "blobs.url and blobs.url_file are both set",
		postgres:                                           "needs meta.url or meta.url_file",
		postgres + "url = 'host=h password=hunter'":        "meta.url is not a URL",
		postgres + "url = 'postgres://u:hunter/2@h/d'":     "write / as %2F",
		postgres + "url = 'postgres://u:1/hunter@h/d'":     "write / as %2F",
		postgres + "url = 'postgres://u:1?hunter@h/d'":     "write / as %2F",
		postgres + "url = 'postgres://u:1#hunter@h/d'":     "write / as %2F",
		postgres + "url = 'mysql://u:hunter@h/d'":          "must be of the form postgres://",
		"blobs.backend = 'plugin'":                         "needs blobs.command",
		"blobs = {backend = 'plugin', command = ['']}":     "blobs.command is empty",
		blobPlugin + "sha256 = 'abc'":                      "64 hex digits",
		blobPlugin + "options = 'hunter'":                  "options is a table",
		blobPlugin + "options.hosts = ['hunter']":          `"hosts" is none of these`,
		blobPlugin + "options.pin = hunter":                "line 4",
		blobPlugin + "options.pin_file = 'absent'":         "blobs.options.pin_file names no file",
		blobPlugin + "options.pin_file = '~/hunter'":       "only a shell knows ~",
		postgres + "url_file = 'postgres://u:hunter@h/d'":  "put the value itself in meta.url",
		bucket + "session_token_file = hunter":             "line 4",
		`tls.key_file = "BEGIN\nhunter"`:                   "not a path",
		blobPlugin + "options.pin_file = ''":               "blobs.options.pin_file is empty",
		blobPlugin + "options = {pin = 1, pin_file = 'f'}": "blobs.options.pin and blobs.options.pin_file are both set",
	} {
		_, err := Parse(text, t.TempDir())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestStoresAreCompleted(t *testing.T) {
	dir := t.TempDir()
	const url = "postgres://u:p@h/d?user=a@b"
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte(url+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Parse(postgres+`url_file = "secret"
		[blobs]
		backend = "Plugin"
		command = ["bin/store", "a/b"]
		options = {Text = "a", port = 22, ratio = 0.00001, on = true, day = 2030-01-02, pin_file = "secret"}`, dir)
	want := Blobs{Backend: BackendPlugin, Plugin: Plugin{
		Command: []string{filepath.Join(dir, "bin", "store"), "a/b"},
		Options: Options{"Text": "a", "port": "22", "ratio": "0.00001", "on": "true", "day": "2030-01-02", "pin": url},
	}}
	if diff := cmp.Diff(want, c.Blobs); diff != "" || err != nil || c.Meta.URL != url {
		t.Errorf("got %q, %v, %s", c.Meta.URL, err, diff)
	}
	for text, want := range map[string]string{"": "data/chunks", "blobs.path = 'drive'": "drive"} {
		if c, err := Parse(text, dir); err != nil || c.Blobs.Path != filepath.Join(dir, want) {
			t.Errorf("%q: got %q, %v", text, c.Blobs.Path, err)
		}
	}
}

func TestPublicURL(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://ana:hunter@db:5432/craft?password=hunter": "postgres://db:5432/craft",
		"s3://art?endpoint=http://a:hunter@nas&prefix=a/b/":   "s3://art?prefix=a/b/",
	} {
		if got := PublicURL(url); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
