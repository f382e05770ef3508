package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	module = "github.com/craft-cloud/craft-cloud"
	user   = "demo"
	// patience bounds each wait, generously enough for a busy machine.
	patience = time.Minute
)

// demo does what a person would do by hand, with the same commands.
type demo struct {
	space    *workspace
	programs *programs
	crossed  bool
}

func (d *demo) show(ctx context.Context, once bool) error {
	fmt.Println("Building the server and the agent (the first time takes a few minutes)...")
	err := d.programs.run(ctx, "build", "", "go", "build", "-o", d.space.programs+string(filepath.Separator),
		module+"/server/cmd/craft-cloud-server", module+"/agent/cmd/craft-cloud-agent")
	if err != nil {
		return err
	}

	password := rand.Text()
	url, err := d.startServer(ctx, password)
	if err != nil {
		return err
	}
	fmt.Println("The server is running at", url)
	for _, m := range d.space.machines {
		if err := d.startAgent(ctx, m, url, password); err != nil {
			return err
		}
		fmt.Printf("The %s is signed in and syncing.\n", m.name)
	}

	if err := d.sendGreeting(ctx); err != nil || once {
		return err
	}
	fmt.Print("\nYour turn: add, edit, move or delete files in either folder. Ctrl-C stops.\n\n")
	for _, m := range d.space.machines {
		fmt.Printf("  %-8s %s\n", m.name, m.folder)
	}
	fmt.Println()
	return reportCrossings(ctx, d.space.machines)
}

func (d *demo) startServer(ctx context.Context, password string) (url string, err error) {
	address, err := freeAddress()
	if err != nil {
		return "", err
	}
	server, config := d.path("craft-cloud-server"), d.path("craft-cloud.toml")
	err = d.programs.run(ctx, "init", password, server, "init", "--config", config,
		"--admin", user, "--data-dir", d.path("server-data"), "--listen", address)
	if err != nil {
		return "", err
	}
	if err := d.programs.start("server", server, "serve", "--config", config); err != nil {
		return "", err
	}
	return "http://" + address, waitFor(ctx, "the server to listen", func() bool {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		return err == nil && conn.Close() == nil
	})
}

func (d *demo) startAgent(ctx context.Context, m machine, url, password string) error {
	agent, data := d.path("craft-cloud-agent"), d.path(m.name+"-data")
	err := d.programs.run(ctx, m.name+"-login", password, agent, "--data-dir", data, "login", url,
		"--user", user, "--folder", m.folder, "--device-name", m.name)
	if err != nil {
		return err
	}
	return d.programs.start(m.name, agent, "--data-dir", data, "run")
}

func (d *demo) sendGreeting(ctx context.Context) error {
	from, to := d.space.machines[0], d.space.machines[1]
	fmt.Printf("\nSaving %s on the %s. It goes once it has been left alone for 2 s.\n", greetingName, from.name)
	start := time.Now()
	if err := os.WriteFile(filepath.Join(from.folder, greetingName), []byte(greeting), 0o666); err != nil {
		return err
	}
	if err := waitFor(ctx, greetingName+" to reach the "+to.name, to.hasGreeting); err != nil {
		return err
	}
	d.crossed = true
	fmt.Printf("It reached the %s after %.1f s.\n", to.name, time.Since(start).Seconds())
	return nil
}

func (d *demo) path(name string) string { return filepath.Join(d.space.programs, name) }

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	return listener.Addr().String(), listener.Close()
}

func waitFor(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("waited %v for %s", patience, what))
	defer cancel()
	for !done() {
		if err := sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
