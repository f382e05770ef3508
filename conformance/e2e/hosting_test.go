//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"testing"
)

func TestHosting(t *testing.T) {
	runScripts(t, "testdata/hosting", map[string]command{
		"pebble": plain((*rig).pebble), "tunnel": plain((*rig).tunnel), "persist": plain((*rig).persist),
		"nginx": plain((*rig).nginx), "guess": plain((*rig).guess), "large": plain((*rig).large), "upload": plain((*rig).upload),
	})
}

// need finds a program. Without it the script is skipped, or under tools/services fails.
func (r *rig) need(name string) string {
	for _, place := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(place); err == nil {
			return path
		}
	}
	reason := name + " is not installed; run the tests through tools/services"
	if os.Getenv("CRAFT_CLOUD_REQUIRE_BACKENDS") != "" {
		r.Fatalf("%s", reason)
	}
	r.test.Skip(reason)
	return ""
}

// persist NAME ARGS... runs a command until it succeeds.
func (r *rig) persist(args []string) {
	program, rest := r.commandLine(args[0], args[1:]...)
	r.await(func() error { return r.Exec(program, rest...) })
}

func (r *rig) write(file, text string) { r.Check(os.WriteFile(r.MkAbs(file), []byte(text), 0o600)) }

// selfSign returns a new file with a certificate for $HOST and its key.
func (r *rig) selfSign(name string) string {
	// init makes one for an address that others can reach. Nothing listens there.
	r.write(name+".toml", "listen = '192.0.2.7:8420'\npublic_url = 'https://"+r.Getenv("HOST")+"'\ndata_dir = '"+name+"'")
	r.withPassword(server, "init", "--admin", "ana", "--config", name+".toml")
	return r.MkAbs(name + "/tls.pem")
}
