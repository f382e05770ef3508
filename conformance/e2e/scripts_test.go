//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var seed = flag.Uint64("seed", 1, "picks the moments at which the scripts' accidents happen")

func TestScripts(t *testing.T) { runScripts(t, "testdata", nil) }

// binDir holds the two programs and the plugins.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "craft-cloud-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	const root = "../.."
	// Listing the sources tells `go test` that a cached result ends when they change.
	for _, dir := range []string{"agent", "backends", "core", "engine", "platform", "plugins", "server"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "./agent/cmd/...", "./plugins/cmd/...", "./server/cmd/...")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

type command = func(ts *testscript.TestScript, negated bool, args []string)

// plain is a command that cannot be negated.
func plain(run func(*rig, []string)) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(rigOf(ts), args)
	}
}

func runScripts(t *testing.T, dir string, more map[string]command) {
	if err := build(); err != nil {
		t.Fatal(err)
	}
	commands := map[string]command{
		"setup": plain((*rig).setup), "login": plain((*rig).login), "exits": plain((*rig).exits),
		"start": plain((*rig).start), "end": plain((*rig).end), "crash": plain((*rig).crash),
		"eventually": plain((*rig).eventually), "capture": plain((*rig).capture), "replace": plain((*rig).replace),
		"generate": plain((*rig).generate), "accidents": plain((*rig).accidents),
		"store": plain((*rig).store), "move": plain((*rig).move), "join": plain((*rig).join), "balance": plain((*rig).balance),
		"launcher": plain((*rig).launcher), "control": plain((*rig).control), "events": plain((*rig).events),
		"signin": plain((*rig).signIn), "poll": plain((*rig).poll), "polled": plain((*rig).awaitPoll),
	}
	for _, name := range []string{server, twin, "laptop", "desktop"} {
		commands[name] = plain(func(r *rig, args []string) { r.exits(append([]string{"0", name}, args...)) })
	}
	for name, holds := range conditions {
		commands[name] = plain(func(r *rig, args []string) { r.Check(holds(r, args)) })
	}
	maps.Copy(commands, more)
	testscript.Run(t, testscript.Params{
		Dir: dir, Cmds: commands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", binDir+":"+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			// With an address of its own, a server that restarts finds its port still free.
			env.Setenv("HOST", fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254)))
			r := &rig{test: env.T().(testing.TB), running: map[string]*process{}, disks: map[string]*disk{}, random: rand.New(rand.NewPCG(*seed, 0))}
			env.Values[rigKey{}] = r
			env.Defer(r.close)
			return os.WriteFile(filepath.Join(env.WorkDir, "password"), []byte("correct horse\n"), 0o600)
		},
	})
}
