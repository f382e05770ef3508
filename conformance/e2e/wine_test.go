//go:build linux

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

var wine = flag.Bool("wine", false, "also run the scripts that have a Windows agent, which need tools/wine")

// windowsMachine is the machine whose agent is the Windows one.
const windowsMachine = "pc"

func TestWine(t *testing.T) {
	if !*wine {
		t.Skip("needs Wine; ask for it with -wine")
	}
	if os.Getenv("WINEPREFIX") == "" {
		t.Fatal("there is no WINEPREFIX; run this test through tools/wine")
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "../../agent/cmd/...", "./testdata/wine/hold")
	cmd.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	runScripts(t, "testdata/wine", map[string]command{
		windowsMachine: plain(func(r *rig, args []string) { r.exits(append([]string{"0", windowsMachine}, args...)) }),
		"cmd":          plain((*rig).cmd), "hold": plain((*rig).hold), "ctrlc": plain((*rig).ctrlC),
	})
}

// underWine returns a command line that has the test's environment, not the script's.
// With another TMPDIR it would start a second Wine, which knows nothing of the first's open files.
func underWine(exe string, args ...string) (program string, all []string) {
	return "env", slices.Concat([]string{"-i"}, os.Environ(), []string{"wine", exe}, args)
}

// cmd ARGS... runs a command of Windows' shell.
func (r *rig) cmd(args []string) {
	program, all := underWine("cmd", append([]string{"/c"}, args...)...)
	r.Check(r.Exec(program, all...))
}

// hold FILE has a Windows program keep a file open, until "crash holder".
func (r *rig) hold(args []string) {
	const name = "holder"
	program, all := underWine(filepath.Join(binDir, "hold.exe"), args[0])
	r.background(name, r.program(program, all...))
	r.await(func() error { return r.logged([]string{name, "holding"}) })
}

// ctrlc NAME presses Ctrl-C, and expects exit code 0.
func (r *rig) ctrlC(args []string) {
	r.Check(r.running[args[0]].Process.Signal(os.Interrupt))
	if code := r.wait(args[0]); code != 0 {
		r.Fatalf("exit code %d:\n%s", code, r.ReadFile(args[0]+".log"))
	}
}
