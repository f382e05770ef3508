//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"

	"github.com/craft-cloud/craft-cloud/backends/bucket/buckettest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/backends/sftp/sftptest"
)

type table = map[string]any

func (r *rig) editConfig(file string, edit func(table)) {
	config := table{}
	if text, err := os.ReadFile(r.MkAbs(file)); err == nil {
		r.Check(toml.Unmarshal(text, &config))
	}
	edit(config)
	text, err := toml.Marshal(config)
	r.Check(err)
	r.Check(os.WriteFile(r.MkAbs(file), text, 0o600))
}

// store FILE KIND... has a config name new stores of those kinds, or skips the script if there are none to be had.
func (r *rig) store(args []string) {
	plugin := func(name string) []string { return []string{filepath.Join(binDir, "craft-cloud-plugin-"+name)} }
	r.editConfig(args[0], func(config table) {
		for _, kind := range args[1:] {
			switch kind {
			case "sqlite":
				config["meta"] = table{"backend": kind}
			case "postgres":
				config["meta"] = table{"backend": kind, "url": pgtest.URL(r.test)}
			case "sqlite-plugin":
				config["meta"] = table{"backend": "plugin", "command": plugin("sqlite")}
			case "disk":
				config["blobs"] = table{"backend": kind, "path": r.test.TempDir()}
			case "bucket":
				b := buckettest.Config(r.test)
				config["blobs"] = table{"backend": kind, "url": b.URL, "access_key_id": b.AccessKeyID, "secret_access_key": b.SecretAccessKey}
			case "sftp-plugin":
				config["blobs"] = table{"backend": "plugin", "command": plugin("sftp"), "options": sftptest.Options(r.test)}
			default:
				r.Fatalf("there is no store of the kind %s", kind)
			}
		}
	})
}

// move DIR KIND... migrates the server to the data folder DIR and new stores of those
// kinds, and starts it there with the certificate that it finds in DIR.
func (r *rig) move(args []string) {
	r.Check(os.WriteFile(r.MkAbs("next.toml"), []byte(r.ReadFile("server.toml")), 0o600))
	r.store(append([]string{"next.toml"}, args[1:]...))
	r.editConfig("next.toml", func(config table) { config["data_dir"] = args[0] })
	r.end([]string{server})
	r.exits([]string{"0", server, "migrate", "--to", "next.toml"})
	r.editConfig("next.toml", func(config table) {
		config["tls"] = table{"cert_file": args[0] + "/tls.pem", "key_file": args[0] + "/tls.pem"}
	})
	r.Check(os.Rename(r.MkAbs("next.toml"), r.MkAbs("server.toml")))
	r.start([]string{server})
}

var parentInStatus = regexp.MustCompile(`(?m)^PPid:\s+(\d+)$`)

// killPlugins sends SIGKILL to the server's children, and waits until it has started them again.
func (r *rig) killPlugins() {
	restarts := func() int { return strings.Count(r.ReadFile("server.log"), "the plugin is running again") }
	want, parent := restarts(), strconv.Itoa(r.running[server].Process.Pid)
	processes, err := filepath.Glob("/proc/[0-9]*")
	r.Check(err)
	for _, process := range processes {
		status, _ := os.ReadFile(process + "/status") // It may have ended.
		if match := parentInStatus.FindSubmatch(status); match != nil && string(match[1]) == parent {
			pid, _ := strconv.Atoi(filepath.Base(process))
			r.Check(syscall.Kill(pid, syscall.SIGKILL))
			want++
		}
	}
	r.await(func() error {
		if got := restarts(); got < max(want, 1) {
			return fmt.Errorf("plugins were restarted %d times, want %d", got, want)
		}
		return nil
	})
}
