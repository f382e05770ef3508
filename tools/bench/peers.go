//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"time"
)

func findPeer(name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%s is not on the PATH; install it (on Debian: apt-get install %[1]s), or leave it out with -with", name)
	}
	return nil
}

// unison runs on A, and reaches B by a plain socket. It flushes nothing.
type unison struct{ polls bool }

func startUnison(ctx context.Context, t *trial) (syncer, error) {
	if err := findPeer("unison"); err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	err = t.serve(ctx, program{
		role: "B", env: []string{"UNISON=" + t.path("unison-B")},
		argv: []string{"unison", "-socket", strconv.Itoa(address.Port), "-listen", address.IP.String()},
	}, address)
	if err != nil {
		return nil, err
	}
	u, repeat := unison{}, "watch"
	if _, err := exec.LookPath("unison-fsmonitor"); err != nil {
		u.polls, repeat = true, "1"
	}
	_, err = t.start(program{role: "A", env: []string{"UNISON=" + t.path("unison-A")}, argv: []string{
		"unison", t.a, fmt.Sprintf("socket://%s/%s", t.link.address, t.b), "-repeat", repeat,
		"-batch", "-silent", "-times", "-log=false", "-confirmbigdel=false", "-ignore", "Name *.tmp",
	}})
	return u, err
}

// prepare lets a change fall anywhere between two scans, and not always just after one.
func (u unison) prepare(ctx context.Context) error {
	if !u.polls {
		return nil
	}
	return sleep(ctx, rand.N(time.Second))
}

func (unison) notice() error { return nil }

func (unison) idle(context.Context) (bool, error) { return true, nil }

// rsync is a daemon on B. It watches nothing, so it is started on A at the very moment of each change.
type rsync struct {
	*trial
	client *process
}

func startRsync(ctx context.Context, t *trial) (syncer, error) {
	if err := findPeer("rsync"); err != nil {
		return nil, err
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	config := fmt.Sprintf("use chroot = no\nreverse lookup = no\nlog file = /dev/stderr\n[b]\npath = %s\nread only = no\n", t.b)
	if os.Geteuid() == 0 {
		config += "uid = 0\ngid = 0\n" // or it writes as nobody
	}
	if err := os.WriteFile(t.path("rsyncd.conf"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	return &rsync{trial: t}, t.serve(ctx, program{role: "B", argv: []string{
		"rsync", "--daemon", "--no-detach", "--config", t.path("rsyncd.conf"),
		"--address", address.IP.String(), "--port", strconv.Itoa(address.Port),
	}}, address)
}

func (r *rsync) prepare(ctx context.Context) error { return await(ctx, "rsync to end", r.ended) }

func (r *rsync) notice() (err error) {
	r.client, err = r.start(program{role: "A", finishes: true, argv: []string{
		"rsync", "--archive", "--delete", "--fsync", "--exclude", "*.tmp", r.a + "/", fmt.Sprintf("rsync://%s/b/", r.link.address),
	}})
	return err
}

func (r *rsync) idle(context.Context) (bool, error) { return r.ended(), nil }

func (r *rsync) ended() bool { return r.client == nil || !r.client.running() }
