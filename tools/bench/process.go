//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	stopGrace     = 30 * time.Second
	shownLogLines = 10
)

// command makes a program that ends, with its children, when ctx does.
func command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

// output runs a program to its end.
func output(cmd *exec.Cmd, input string) ([]byte, error) {
	var log bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &log
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, lastLines(log.Bytes()))
	}
	return out, nil
}

func lastLines(log []byte) string {
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-shownLogLines):], "\n")
}

// A program is something to run and measure.
type program struct {
	role      string // whose costs these are: A, B or the server
	argv, env []string
	finishes  bool // it is meant to end by itself
}

// A process is a program that was started.
type process struct {
	role   string
	cmd    *exec.Cmd
	cancel func()
	ended  chan struct{}
}

// start runs the program with a log in dir, and calls fail if it ends when it should not.
func (p program) start(dir string, fail func(error)) (*process, error) {
	log, err := os.CreateTemp(dir, p.role+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := command(ctx, p.argv...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), p.env...), log, log
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := cmd.Wait(); ctx.Err() == nil && (err != nil || !p.finishes) {
			text, _ := os.ReadFile(log.Name())
			fail(fmt.Errorf("%s stopped by itself (%v)\n%s", p.role, cmd.ProcessState, lastLines(text)))
		}
	}()
	return &process{role: p.role, cmd: cmd, cancel: cancel, ended: ended}, nil
}

func (p *process) stop() {
	p.cancel()
	<-p.ended
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func freeAddress() (*net.TCPAddr, error) {
	listener, err := net.ListenTCP("tcp", loopback)
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

func awaitListener(ctx context.Context, address *net.TCPAddr) error {
	return await(ctx, "a program to listen", func() bool {
		conn, err := net.DialTCP("tcp", nil, address)
		return err == nil && conn.Close() == nil
	})
}
