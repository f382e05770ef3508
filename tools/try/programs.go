package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// stopGrace is how long a program gets to end by itself before it is killed.
	stopGrace = 5 * time.Second
	// shownLogLines is how much of each log is shown after a failure.
	shownLogLines = 20
)

// programs runs child processes, each with its output in a log file in dir.
type programs struct {
	dir     string
	onDeath func(error) // called if a started program ends before stop
	logged  []string
	stops   []func()
}

// run runs a program to its end, with one line as its input.
func (p *programs) run(ctx context.Context, name, input string, argv ...string) error {
	cmd, err := p.launch(ctx, name, input, argv)
	if err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%s failed: %w", name, err)
	}
	return nil
}

// start leaves a program running until stop.
func (p *programs) start(name string, argv ...string) error {
	ctx, cancel := context.WithCancel(context.Background())
	cmd, err := p.launch(ctx, name, "", argv)
	if err != nil {
		cancel()
		return err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // ProcessState says how it ended.
		if ctx.Err() == nil {
			p.onDeath(fmt.Errorf("the %s stopped by itself (%v)", name, cmd.ProcessState))
		}
	}()
	p.stops = append(p.stops, func() {
		cancel()
		<-ended
	})
	return nil
}

// stop ends the started programs, newest first, so that no agent loses its server.
func (p *programs) stop() {
	for _, stop := range slices.Backward(p.stops) {
		stop()
	}
}

func (p *programs) launch(ctx context.Context, name, input string, argv []string) (*exec.Cmd, error) {
	log, err := os.Create(p.logPath(name))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.logged = append(p.logged, name)

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input+"\n"), log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopGrace
	cmd.SysProcAttr = dieWithParent()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return cmd, nil
}

func (p *programs) logPath(name string) string { return filepath.Join(p.dir, name+".log") }

// showLogs prints the end of every log that holds something.
func (p *programs) showLogs(to io.Writer) {
	for _, name := range p.logged {
		log, err := os.ReadFile(p.logPath(name))
		if err != nil || len(log) == 0 {
			continue
		}
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		lines = lines[max(0, len(lines)-shownLogLines):]
		fmt.Fprintf(to, "--- %s ---\n%s\n\n", name, strings.Join(lines, "\n"))
	}
}
