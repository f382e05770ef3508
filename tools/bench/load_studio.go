//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	devicesEach   = 4
	membersEach   = 10 // of a live space
	firstFiles    = 20 // of an artist: in an empty space, a team's usual deletes would be a fifth of all, and wait for approval
	betweenDeeds  = 6 * time.Second
	middleThird   = "middle third: "
	lastThird     = "last third: "
	serverSamples = 300
)

// A studio is accounts with several machines each. Some have their last in a live space.
type studio struct {
	*craft
	rooms   []*room
	artists []*artist
	running []*process // not on the meter, which would take a core to watch so many
}

// A room is a space, with its machines and those who work on them.
type room struct {
	machines []machine
	artists  []*artist
}

// studioDay fails on a warning in any log, a wrong folder, a version that history lacks, or damage.
func studioDay(ctx context.Context, t *trial) error {
	s := &studio{craft: t.syncer.(*craft)}
	s.stopAgents()
	defer s.leave()
	if err := s.open(ctx, max(2, t.count(50))); err != nil {
		return err
	}
	if err := s.work(ctx, t.span(10*time.Minute)); err != nil {
		return errors.Join(err, checkLogs(t.root))
	}
	for _, r := range s.rooms {
		if err := r.check(ctx); err != nil {
			return errors.Join(err, checkLogs(t.root))
		}
	}
	s.leave()
	s.server.stop()
	return errors.Join(s.administer(ctx, "verify"), checkLogs(t.root))
}

// open returns once every agent is connected, and has its first files.
func (s *studio) open(ctx context.Context, accounts int) error {
	var shared *room
	for i := range accounts {
		account, own := fmt.Sprint("artist", i), &room{}
		script, err := s.addAccount(ctx, account)
		if err != nil {
			return err
		}
		s.seat(own, account, script)
		for device := range devicesEach {
			r, space := own, api.OwnSpace
			if device == devicesEach-1 && i < max(2, accounts*2/5) {
				space = fmt.Sprint("team", i/membersEach)
				if i%membersEach == 0 {
					shared, err = &room{}, s.administer(ctx, "space", "create", space)
				}
				if err := errors.Join(err, s.administer(ctx, "space", "grant", space, account, "--scope", "write")); err != nil {
					return err
				}
				r = shared
				s.seat(r, account, script.in(space))
			}
			if err := s.install(ctx, r, account, space, fmt.Sprint(account, "-", device)); err != nil {
				return err
			}
		}
	}
	for _, r := range s.rooms {
		if err := awaitIdle(ctx, r.machines...); err != nil {
			return err
		}
	}
	for _, a := range s.artists {
		if err := a.stock(ctx, s.count(firstFiles)); err != nil {
			return err
		}
	}
	s.recordCount("accounts", accounts)
	s.recordCount("agents", len(s.running))
	return nil
}

func (s *studio) seat(r *room, account string, reader script) {
	if len(r.artists) == 0 {
		s.rooms = append(s.rooms, r)
	}
	a := newArtist(s.trial, r, account, reader, uint64(len(s.artists)))
	r.artists, s.artists = append(r.artists, a), append(s.artists, a)
}

func (s *studio) install(ctx context.Context, r *room, account, space, name string) error {
	m, err := s.signIn(ctx, s.url, account, space, name)
	if err != nil {
		return err
	}
	agent, err := program{role: name, argv: s.agent(name, "run")}.start(s.root, s.fail)
	if err == nil {
		r.machines, s.running = append(r.machines, m), append(s.running, agent)
	}
	return err
}

func (s *studio) leave() {
	for _, agent := range s.running {
		agent.stop()
	}
}

func (s *studio) work(ctx context.Context, span time.Duration) error {
	all, untilFailure := errgroup.WithContext(ctx)
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	samples := make(chan trend, 1)
	go func() { samples <- watchTrend(watching, s.server, max(span/serverSamples, 10*time.Millisecond)) }()
	start, before, agentsBefore := time.Now(), s.meter.read()["server"], s.agentUsage()
	for _, a := range s.artists {
		all.Go(func() error { return a.work(untilFailure, span) })
	}
	if err := all.Wait(); err != nil {
		return err
	}
	stopWatching()
	s.recordTime("time", time.Since(start))
	s.recordWork()
	server, agents := s.meter.read()["server"], s.agentUsage()
	s.recordTime("CPU, server", server.cpu-before.cpu)
	s.recordTime("CPU, all agents", agents.cpu-agentsBefore.cpu)
	s.recordSize("memory, all agents", agents.resident)
	s.recordSize("peak memory, server", server.peak)
	(<-samples).record(s.column)
	return nil
}

func (s *studio) agentUsage() (all usage) {
	for _, agent := range s.running {
		resident, _ := memory(agent.cmd.Process.Pid)
		all.cpu, all.resident = all.cpu+cpuTime(agent.cmd.Process.Pid), all.resident+resident
	}
	return all
}

func (s *studio) recordWork() {
	var written int64
	times := map[deed][]time.Duration{}
	for _, a := range s.artists {
		written += a.written
		for d, took := range a.times {
			times[d] = append(times[d], took...)
		}
	}
	for _, d := range everyDeed {
		s.recordCount(string(d)+"s", len(times[d]))
	}
	s.recordSize("written", written)
	s.recordTime("save to every machine, p50", median(times[resave]))
	s.recordTime("save to every machine, p99", p99(times[resave]))
	s.recordTime("slowest large file", slices.Max(times[createLarge]))
}

// check holds every folder, and the server's history, against what the artists wrote.
func (r *room) check(ctx context.Context) error {
	if err := awaitIdle(ctx, r.machines...); err != nil {
		return err
	}
	var works []*artwork
	for _, a := range r.artists {
		works = slices.Concat(works, a.kept)
		for _, w := range slices.Concat(a.kept, a.deleted) {
			if err := w.checkHistory(ctx, a.reader); err != nil {
				return fmt.Errorf("the history of %s: %w", w.name, err)
			}
		}
	}
	return errors.Join(r.machines[0].holdsOnly(works), compareAll(ctx, r.machines))
}

// A trend is what a process held, at even steps of time.
type trend struct{ resident, descriptors []float64 }

func watchTrend(ctx context.Context, p *process, step time.Duration) (t trend) {
	for len(t.resident) < 3 || sleep(ctx, step) == nil {
		resident, _ := memory(p.cmd.Process.Pid)
		t.resident, t.descriptors = append(t.resident, float64(resident)), append(t.descriptors, float64(descriptors(p.cmd.Process.Pid)))
	}
	return t
}

func (t trend) record(c *column) {
	third := len(t.resident) / 3
	for i, phase := range []string{"first third: ", middleThird, lastThird} {
		c.record(phase+"memory, server", inBytes, median(t.resident[i*third:][:third]))
		c.record(phase+"descriptors, server", asCount, median(t.descriptors[i*third:][:third]))
	}
}

var complaint = regexp.MustCompile(`.*\[(WARN|ERROR)\].*`)

// checkLogs returns the first warning or error of each program that ran in dir.
func checkLogs(dir string) error {
	logs, failures := filepath.Glob(filepath.Join(dir, "*.log"))
	for _, log := range logs {
		text, err := os.ReadFile(log)
		if line := complaint.Find(text); line != nil {
			err = fmt.Errorf("%s: %s", filepath.Base(log), line)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
