package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
)

// process is a plugin's process, and go-plugin's runner for it. The stock runner
// would hand a plugin the server's standard input, and trust what it prints.
type process struct {
	cmd       *exec.Cmd
	log       *pluginLog
	socketDir string

	// ending is done once the process has exited or is being killed. Its cause says why.
	ending context.Context
	kill   context.CancelCauseFunc
	exited chan struct{}

	// lifeline is the plugin's standard input. However the server ends, the system closes it.
	lifeline io.Closer
	// handshake passes the first line of standard output on to go-plugin.
	handshake    *io.PipeReader
	handshakeEnd *io.PipeWriter
}

func newProcess(path string, args []string, log hclog.Logger) *process {
	p := &process{log: &pluginLog{log: log}, exited: make(chan struct{})}
	p.ending, p.kill = context.WithCancelCause(context.Background())
	p.handshake, p.handshakeEnd = io.Pipe()
	p.cmd = exec.CommandContext(p.ending, path, args...)
	p.cmd.WaitDelay = time.Second // for a child of the plugin that holds its output open
	p.cmd.SysProcAttr = processAttributes()
	return p
}

// inheritedEnv is all that a plugin sees of the server's environment, which may hold secrets.
func inheritedEnv() (env []string) {
	for _, name := range []string{"PATH", "TMPDIR", "TMP", "TEMP", "TZ"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (p *process) Start(context.Context) (err error) {
	if p.lifeline, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, stderr := p.stdoutWriter(), p.log.writer()
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		if err != nil {
			p.kill(cannotRun(err))
		}
		if started <- err; err != nil {
			return
		}
		_ = p.cmd.Wait() // ProcessState says more.
		killChildren(p.cmd.Process)
		stdout.flush()
		stderr.flush()
		p.kill(p.exitReason(stdout.lines > 0))
		p.handshakeEnd.Close()
	}()
	return <-started
}

// stdoutWriter takes the first line for the handshake, and logs the rest.
func (p *process) stdoutWriter() *lineWriter {
	w := new(lineWriter)
	w.use = func(line string) {
		if w.lines > 1 {
			p.log.line(line)
		} else if line, err := checkHandshake(line); err != nil {
			p.kill(err)
		} else {
			fmt.Fprintln(p.handshakeEnd, line)
		}
	}
	return w
}

func (p *process) exitReason(shookHands bool) error {
	reason := fmt.Sprintf("it ended (%v)", p.cmd.ProcessState)
	if !shookHands {
		reason += " with no handshake, so it may not be a Craft Cloud plugin"
	}
	if words := p.log.lastWords(); words != "" {
		reason += "; it said: " + words
	}
	return errors.New(reason)
}

// killAfter kills the process for the reason given, unless spare is called within the limit.
func (p *process) killAfter(limit time.Duration, format string, args ...any) (spare func()) {
	timer := time.AfterFunc(limit, func() { p.kill(fmt.Errorf(format, args...)) })
	return func() { timer.Stop() }
}

// hangUp tells the plugin to exit, and waits until it has.
func (p *process) hangUp() {
	p.lifeline.Close()
	<-p.exited
}

// The rest of go-plugin's runner.Runner.

func (p *process) Wait(context.Context) error {
	<-p.exited
	return nil
}

// Kill leaves a failed start to launch, which first finds out what went wrong and then kills.
func (p *process) Kill(context.Context) error { return nil }

func (p *process) ID() string {
	if p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) Name() string                    { return p.cmd.Path }
func (p *process) Stdout() io.ReadCloser           { return p.handshake }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (p *process) Diagnose(context.Context) string { return "" }

func (p *process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
