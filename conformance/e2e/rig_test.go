//go:build linux

package e2e

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// server and twin are the names that are not machines with an agent. Each name keeps its
// data in NAME/data, and a machine syncs NAME/art. A script runs a command on one
// by starting a line with its name, as in "laptop sync", and expects exit code 0.
const server, twin = "server", "twin"

func serves(name string) bool { return name == server || name == twin }

// patience is how long anything may take before a script fails.
const patience = time.Minute

// rig is one script's server, machines and disks.
type rig struct {
	*testscript.TestScript
	test    testing.TB
	polled  chan string // the answer to a poll
	running map[string]*process
	disks   map[string]*disk
	link    link
	random  *rand.Rand
	drafts  int // how many the accidents have used
}

type rigKey struct{}

func rigOf(ts *testscript.TestScript) *rig {
	r := ts.Value(rigKey{}).(*rig)
	r.TestScript = ts
	return r
}

func (r *rig) close() {
	for name := range r.running {
		r.crash([]string{name})
		r.Logf("%s.log:\n%s", name, r.ReadFile(name+".log"))
	}
	for _, d := range r.disks {
		r.Check(d.release())
	}
}

func (r *rig) commandLine(name string, args ...string) (program string, all []string) {
	if serves(name) {
		return filepath.Join(binDir, "craft-cloud-server"), append([]string{"--config", r.MkAbs(name + ".toml")}, args...)
	}
	if name == windowsMachine {
		return underWine(filepath.Join(binDir, "craft-cloud-agent.exe"), append([]string{"--data-dir", name + `\data`}, args...)...)
	}
	return filepath.Join(binDir, "craft-cloud-agent"), append([]string{"--data-dir", r.MkAbs(name + "/data")}, args...)
}

// exits CODE NAME ARGS... runs a command that must end with that exit code.
func (r *rig) exits(args []string) {
	program, rest := r.commandLine(args[1], args[2:]...)
	code, err := 0, r.Exec(program, rest...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if r.Check(err); strconv.Itoa(code) != args[0] {
		r.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// withPassword runs a command that must succeed, and types the password.
func (r *rig) withPassword(name string, args ...string) {
	cmd := r.command(name, args...)
	cmd.Stdin = strings.NewReader(r.ReadFile("password"))
	if output, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s %s: %v\n%s", name, args[0], err, output)
	}
}

func (r *rig) command(name string, args ...string) *exec.Cmd {
	program, all := r.commandLine(name, args...)
	return r.program(program, all...)
}

func (r *rig) program(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = r.MkAbs("."), []string{"HOME=" + r.Getenv("HOME")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// setup [MACHINE...] starts a server with the account ana, and signs the machines in.
// It keeps a server.toml that the script brings.
func (r *rig) setup(machines []string) {
	config, anyPort := r.MkAbs("server.toml"), r.Getenv("HOST")+":0"
	given, _ := os.ReadFile(config)
	r.Check(os.WriteFile(config, slices.Concat([]byte("listen = '"+anyPort+"'\ndata_dir = 'server/data'\n"), given), 0o600))
	r.withPassword(server, "init", "--admin", "ana")
	r.start([]string{server})
	_, address, _ := strings.Cut(r.Getenv("URL"), "://")
	r.replace([]string{config, anyPort, address})
	for _, machine := range machines {
		r.login([]string{machine})
	}
}

// login MACHINE [FLAG...] signs a machine in.
func (r *rig) login(args []string) {
	machine := args[0]
	r.withPassword(machine, append([]string{"login", r.Getenv("URL"), "--user", "ana", "--folder", machine + "/art", "--device-name", machine}, args[1:]...)...)
}

// process is a program in the background. It writes to NAME.log.
type process struct {
	*exec.Cmd
	ended chan struct{}
}

func (r *rig) spawn(name, verb string) *process { return r.background(name, r.command(name, verb)) }

func (r *rig) background(name string, cmd *exec.Cmd) *process {
	log, err := os.Create(r.MkAbs(name + ".log"))
	r.Check(err)
	defer log.Close()
	p := &process{cmd, make(chan struct{})}
	p.Stdout, p.Stderr = log, log
	r.Check(p.Start())
	go func() {
		_ = p.Wait() // ProcessState has the outcome
		close(p.ended)
	}()
	r.running[name] = p
	return p
}

// wait returns the exit code of a program in the background.
func (r *rig) wait(name string) int {
	p := r.running[name]
	select {
	case <-p.ended:
	case <-time.After(patience):
		r.Fatalf("%s does not end", name)
	}
	delete(r.running, name)
	return p.ProcessState.ExitCode()
}

var servingAt = regexp.MustCompile(`url=(\S+)\s`)

// start NAME... starts `run` on a machine, or `serve`, which sets $URL. It waits for `run` to log
// a line, by when that handles signals and, unless it waits for another command, takes calls.
func (r *rig) start(names []string) {
	for _, name := range names {
		if !serves(name) {
			r.spawn(name, "run")
			r.await(func() error { return r.logged([]string{name, `\n`}) })
			continue
		}
		r.spawn(name, "serve")
		r.await(func() error { return r.logged([]string{name, servingAt.String()}) })
		r.Setenv("URL", servingAt.FindStringSubmatch(r.ReadFile(name + ".log"))[1])
	}
}

// end NAME... sends SIGTERM, and expects exit code 0.
func (r *rig) end(names []string) {
	for _, name := range names {
		r.Check(r.running[name].Process.Signal(syscall.SIGTERM))
		if code := r.wait(name); code != 0 {
			r.Fatalf("exit code %d:\n%s", code, r.ReadFile(name+".log"))
		}
	}
}

// crash NAME... sends SIGKILL.
func (r *rig) crash(names []string) {
	for _, name := range names {
		_ = r.running[name].Process.Kill() // it may have ended already
		r.wait(name)
	}
}

// capture NAME FILE REGEXP sets $NAME to the first group that matches in a file, stdout or stderr.
func (r *rig) capture(args []string) {
	match := regexp.MustCompile(args[2]).FindStringSubmatch(r.ReadFile(args[1]))
	if match == nil {
		r.Fatalf("no match for %s", args[2])
	}
	r.Setenv(args[0], match[1])
}

// replace FILE OLD NEW edits a file.
func (r *rig) replace(args []string) {
	text := r.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		r.Fatalf("%s has no %s", args[0], args[1])
	}
	r.Check(os.WriteFile(r.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}
