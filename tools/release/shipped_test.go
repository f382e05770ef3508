//go:build linux

package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheUnitIsValidAndHardened(t *testing.T) {
	need(t, "systemd-analyze")
	// verify wants a program that is installed.
	unit := filepath.Join(t.TempDir(), "craft-cloud-server.service")
	write(t, unit, strings.Replace(read(t, "systemd/craft-cloud-server.service"), "ExecStart=craft-cloud-server ", "ExecStart=true ", 1))
	must(t, ".", "systemd-analyze", "verify", "--recursive-errors=no", unit)
	must(t, ".", "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}

func TestTheServerAcceptsEveryShippedConfig(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, server.name)
	must(t, "../..", "go", "build", "-o", program, server.programs[0])
	for name, text := range map[string]string{
		"database-url": "postgres://craft:secret@127.0.0.1:1/craft", "bucket-url": "s3://craft?endpoint=http://127.0.0.1:1",
		"bucket-key-id": "id", "bucket-key": "key",
	} {
		write(t, filepath.Join(dir, name), text)
	}
	dataDir := regexp.MustCompile(`(?m)^data_dir = .*`)
	for _, name := range []string{"systemd/craft-cloud.toml", "container/craft-cloud.toml", "container/postgres-s3/craft-cloud.toml"} {
		t.Run(name, func(t *testing.T) {
			config := strings.ReplaceAll(read(t, name), "/run/secrets/", "")
			write(t, filepath.Join(dir, "craft-cloud.toml"), dataDir.ReplaceAllString(config, `data_dir = "data"`))
			must(t, dir, program, "config", "check")
		})
	}
}
