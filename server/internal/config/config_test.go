package config

import (
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/craft-cloud/craft-cloud/platform/tomlfile"
)

func TestExampleHasEveryKeyAndItsDefault(t *testing.T) {
	text, err := tomlfile.Read("../../../craft-cloud.toml.example")
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^# (\w+ = (".*"|\[.*\]|false|true)|\[\w+\.\w+\])\r?$`).ReplaceAllString(text, "$1")
	found, err := toml.Decode(uncommented, &Config{})
	if err != nil || len(found.Undecoded()) > 0 {
		t.Fatalf("unknown keys %v, error %v", found.Undecoded(), err)
	}
	for _, key := range tomlfile.Keys[Config]() {
		if !found.IsDefined(strings.Split(key, ".")...) {
			t.Errorf("the example lacks %s", key)
		}
	}

	example, exampleErr := Parse(text, ".")
	empty, emptyErr := Parse("", ".")
	if diff := cmp.Diff(empty, example, cmpopts.EquateEmpty()); diff != "" || exampleErr != nil || emptyErr != nil {
		t.Errorf("the example differs from the defaults: %s %v %v", diff, exampleErr, emptyErr)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"empty": "\r\n", "utf16": "\xff\xfea\x00", "huge": strings.Repeat("x", tomlfile.MaxBytes+1)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string]string{
		`lisen = ""`:                          "unknown key lisen; the keys are behind_proxy, ",
		"[tls]\ncrt = ''":                     "unknown key tls.crt",
		"[retention]\nweekly = '24h'":         "unknown key retention.weekly",
		`log_format = "xml"`:                  "use text or json",
		`limits.bodies_per_user = 0`:          "limits.bodies_per_user is 0; write a number from 1 to",
		`limits.missing_ids = 10001`:          "from 1 to 10000",
		`limits.store_timeout = "0s"`:         `limits.store_timeout is 0s; write a time from "1s"`,
		`limits.body_bytes_per_user = "1MiB"`: "less than one chunk",
		`metrics.token = "short"`:             "metrics.token must be at least 16",
		`retention.all = 24`:                  `"retention.all"): "24" is not a length of time`,
		`retention.all = ""`:                  "not a length of time",
		`retention.daily = "-1d"`:             "not a length of time",
		`retention.daily = "1d-30h"`:          "not a length of time",
		`retention.daily = "1 month"`:         "not a length of time",
		`gc.grace = "999999999d"`:             "too long",
		`stored_bytes_per_user = "lots"`:      "is not a size",
		`stored_bytes_per_user = "-1"`:        "is not a size",
		`stored_bytes_per_user = "4MB"`:       "less than one chunk",
		"[blobs]\nlisten = ':1'":              "move listen above",
		`listen = 8420`:                       `write listen = "..."`,
		`log_level = 3`:                       "log_level takes text in quotes",
		`meta = "postgres"`:                   "write [meta] on a line",
		`blobs.command = "./x"`:               `write command = ["..."]`,
		`meta.Command = [1]`:                  "meta.command takes a list of texts",
		`listen = "8420"`:                     `listen is "8420"`,
		`listen = ":99999"`:                   `listen is ":99999"`,
		`listen = "http://nas:8420"`:          "write HOST:PORT",
		`listen = "10.0.0.256:8420"`:          "write HOST:PORT",
		`listen = "10.0.1:8420"`:              "write HOST:PORT",
		`listen = "*:8420"`:                   "write HOST:PORT",
		"listen = ':1'\nListen = ':2'":        "listen and Listen are the same key",
		`data_dir = "D:\temp\new"`:            "single quotes",
		`data_dir = "empty"`:                  "which is a file",
		`tls.key_file = "~/key.pem"`:          "only a shell knows ~",
		`tls.key_file = "D:\tls"`:             "single quotes",
		`listen = "unclosed`:                  "line 1",
		"l\x00i\x00":                          "UTF-16",
		`data_dir = ""`:                       "data_dir is empty",
		`data_dir = "~/data"`:                 "only a shell knows ~",
		`data_dir = "C:\Users"`:               "single quotes",
		`log_level = "loud"`:                  `log_level is "loud"`,
		`behind_proxy = "yes"`:                "behind_proxy takes true or false",
		`public_url = "http://nas.example"`:   "public_url must be the https:// address",
		`public_url = "nas.example"`:          "public_url must be the https:// address",
		`behind_proxy = true`:                 "needs the proxy's address in trusted_proxies",
		`trusted_proxies = ["proxy"]`:         `"trusted_proxies"): "proxy" is not an IP address`,
		`trusted_proxies = ["0.0.0.0/0"]`:     "any client could claim to be another",
		`ignore_forwarded_for = true`:         "without behind_proxy",
		`tls = {cert = "c"}`:                  "needs its key",
		`tls = {key = "k"}`:                   "needs its certificate",
		`tls = {cert = "c", key = "k"}`:       "tls.cert and tls.key are not",
		`tls.key_file = "absent"`:             "may be relative to " + dir,
		`tls.key_file = "empty"`:              "is empty",
		`tls.key_file = "utf16"`:              "save it as UTF-8",
		`tls.key_file = "huge"`:               "not the right file",

		`tls = {key = "k", key_file = "f"}`: "tls.key and tls.key_file are both set",

		"behind_proxy = true\nignore_forwarded_for = true\ntrusted_proxies = ['::1']": "contradicts trusted_proxies",
	} {
		_, err := Parse(text, dir)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLengthsOfTimeAndSizes(t *testing.T) {
	c, err := Parse("stored_bytes_per_user = '4MiB'\ngc.grace = '0s'\n[retention]\nall = '90m'\nhourly = '1d12h'\ndaily = '1.5D'", ".")
	want := Retention{All: day / 16, Hourly: 3 * day / 2, Daily: 3 * day / 2}
	if err != nil || c.Retention != want || c.GC.Grace != 0 || c.StoredBytesPerUser != 4<<20 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestListenTakesAnyHost(t *testing.T) {
	for _, host := range []string{"", "0.0.0.0", "[::]", "[fe80::1%eth0]", "localhost", "NAS-2", "3d.example.", "10.0.0.1.example"} {
		if _, err := Parse("listen = '"+host+":8420'", t.TempDir()); err != nil {
			t.Error(err)
		}
	}
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "craft-cloud.toml")
	text := "\ufeffdata_dir = 'my data'\r\ntrusted_proxies = ['10.0.0.1', 'fd00::/8']\r\n[Meta]\r\nBackend = 'SQLite'\r\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(path)
	proxies := []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32"), netip.MustParsePrefix("fd00::/8")}
	if err != nil || c.DataDir != filepath.Join(filepath.Dir(path), "my data") || !slices.Equal(c.Proxies(), proxies) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestFormsOfOneFileReadAlike(t *testing.T) {
	const clean = "log_level = 'warn'\nstored_bytes_per_user = '1GiB'\n[meta]\nbackend = 'sqlite'\n[gc]\ngrace = '2h'\n"
	want, err := Parse(clean, ".")
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{
		"\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll(clean, "\n", "\r\n"), ""), "\x00") + "\x00",
		"\tLOG_LEVEL='warn'\n Stored_Bytes_Per_User  =  '1 gib'\n[ Meta ]\nBackend='SQLite' # mine\n[GC]\nGrace='2H'",
	} {
		if got, err := Parse(saved, "."); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q: got %+v, %v", saved, got, err)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, line := range []string{
		`listen = “:8420”`, `listen = 8420`, `Listen = "8420"`, `lisen = ""`, `behind_proxy = True`, `log_level = "loud"`, `meta.backend = "mysql"`,
		`data_dir = "D:\Art"`, `data_dir = D:\Art`, `data_dir = "\\nas\temp"`, `gc.grace = "soon"`, `tls.key_file = "absent"`, `meta.url = "a\q"`,
	} {
		if _, err := Parse("\ufeff# mine\r\n"+line+"\r\n", t.TempDir()); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestSecretLosesOnlyWhatAnEditorAdds(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte("\ufeff pass word \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var value string
	if err := (secret{key: "key", value: &value, file: "secret"}).read(dir); err != nil || value != " pass word " {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestStarterKeepsAnyPath(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), `a "b" \ 'c'`)
	text, err := Starter("[::]:1", dataDir)
	if err != nil {
		t.Fatal(err)
	}
	if c, err := Parse(text, "."); err != nil || c.DataDir != dataDir || c.Listen != "[::]:1" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestTransport(t *testing.T) {
	given := TLS{Cert: "c"}
	for _, c := range []struct {
		config Config
		want   Transport
	}{
		{Config{Listen: "127.0.0.1:1"}, PlainHTTP},
		{Config{Listen: "[::1]:1"}, PlainHTTP},
		{Config{Listen: "localhost:1"}, PlainHTTP},
		{Config{Listen: ":1"}, OwnCertificate},
		{Config{Listen: "0.0.0.0:1"}, OwnCertificate},
		{Config{Listen: "localhost.example:1"}, OwnCertificate},
		{Config{Listen: "0.0.0.0:1", BehindProxy: true}, PlainHTTP},
		{Config{Listen: "127.0.0.1:1", TLS: TLS{ACME: ACME{AcceptTerms: true}}}, ACMECertificate},
		{Config{Listen: "127.0.0.1:1", TLS: given}, GivenCertificate},
		{Config{Listen: "0.0.0.0:1", BehindProxy: true, TLS: given}, GivenCertificate},
	} {
		if got := c.config.Transport(); got != c.want {
			t.Errorf("%+v: got %d, want %d", c.config, got, c.want)
		}
	}
}
