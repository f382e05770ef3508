//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	quiet  = "quiet: "
	loaded = "loaded: "

	neighbourName = "neighbour"
	phaseLength   = 15 * time.Second
	afterTimed    = 30 * time.Millisecond
)

// A street is A's account and a neighbour's, on one server.
type street struct {
	*craft
	plan    plan
	machine machine // the neighbour's

	quiet, loaded     []time.Duration
	loadedFor, server time.Duration // the second is CPU time within the first
	achieved          tally
}

// besideNeighbour lets quiet and loaded phases take turns, so that a slow spell of the machine is shared.
func besideNeighbour(m manner) workload {
	return func(ctx context.Context, t *trial) error {
		s := &street{craft: t.syncer.(*craft), achieved: tally{}}
		if err := errors.Join(t.preload(ctx, document), s.moveIn(ctx, m)); err != nil {
			return err
		}
		for round := range max(1, min(4, t.count(40))) {
			if err := errors.Join(t.settle(ctx), t.flush(), s.keepSaving(ctx, &s.quiet), s.underLoad(ctx, round)); err != nil {
				return err
			}
		}
		for _, phase := range []struct {
			name  string
			times []time.Duration
		}{{quiet, s.quiet}, {loaded, s.loaded}} {
			t.recordCount(phase.name+"saves", len(phase.times))
			t.recordTime(phase.name+"p50", median(phase.times))
			t.recordTime(phase.name+"p99", p99(phase.times))
		}
		t.recordTime(loaded+"time", s.loadedFor)
		t.recordTime(loaded+"CPU, server", s.server)
		t.recordSize("peak memory, server", t.meter.read()["server"].peak)
		return s.recordNeighbour(ctx)
	}
}

// moveIn gives the neighbour an account, with something to download, to list and to look back on.
func (s *street) moveIn(ctx context.Context, m manner) error {
	script, err := s.addAccount(ctx, neighbourName)
	if err != nil {
		return err
	}
	if err := errors.Join(s.administer(ctx, "space", "create", liveSpace), s.grant(ctx, neighbourName)); err != nil {
		return err
	}
	first, err := script.storeFootage(ctx)
	if err != nil {
		return err
	}
	if _, err := script.write(ctx, newFolder(max(200, s.count(api.MaxPageNodes)))); err != nil {
		return err
	}
	space, err := fetch[api.Space](ctx, script, "space", nil)
	if err != nil {
		return err
	}
	s.plan = plan{Manner: m, URL: script.url, Token: script.token, First: first, Seq: space.Seq, Scale: s.scale}
	s.machine, err = s.signIn(ctx, s.url, neighbourName, api.OwnSpace, neighbourName)
	return err
}

func (s script) storeFootage(ctx context.Context) (api.SpaceVersion, error) {
	stored, err := fetch[api.StoredFile](ctx, s, "blobs", noise(footageSize))
	if err != nil {
		return "", err
	}
	return s.write(ctx, []api.Edit{{Kind: api.EditCreate, Path: footage, Blob: stored.Blob}})
}

func (s *street) underLoad(ctx context.Context, round int) error {
	if s.plan.Manner == greedy {
		agent, err := s.startBusyAgent(ctx, round)
		if err != nil {
			return err
		}
		defer agent.stop()
	}
	start, before := time.Now(), s.meter.read()["server"].cpu
	achieved, err := s.plan.during(ctx, func() error { return s.keepSaving(ctx, &s.loaded) })
	s.loadedFor, s.server = s.loadedFor+time.Since(start), s.server+s.meter.read()["server"].cpu-before
	for name, a := range achieved {
		s.achieved.add(name, a)
	}
	return err
}

// startBusyAgent gives the neighbour's agent a large file and many small ones more to send.
func (s *street) startBusyAgent(ctx context.Context, round int) (*process, error) {
	folder := filepath.Join(s.machine.folder, fmt.Sprint(round))
	for _, d := range []data{oneFile("large.bin", s.size(gib)), smallFiles(s.count(5_000))} {
		if _, err := d.write(ctx, folder); err != nil {
			return nil, err
		}
	}
	if err := s.flush(); err != nil {
		return nil, err
	}
	return s.start(program{role: neighbourName, argv: nicely(s.agent(neighbourName, "run")...)})
}

// keepSaving times saves from A to B for one phase.
func (s *street) keepSaving(ctx context.Context, times *[]time.Duration) error {
	for start, done := time.Now(), 0; done < 3 || time.Since(start) < min(phaseLength, s.span(10*phaseLength)); done++ {
		c, err := draftSave(filepath.Join(s.a, document.name))
		if err != nil {
			return err
		}
		took, err := s.cross(ctx, c)
		if err := errors.Join(err, sleep(ctx, afterTimed)); err != nil {
			return err
		}
		*times = append(*times, took)
	}
	return nil
}

// recordNeighbour shows a server that spares A by starving the other.
func (s *street) recordNeighbour(ctx context.Context) error {
	for _, h := range habits[s.plan.Manner] {
		a := s.achieved[h.name]
		s.recordCount("neighbour: "+h.name, a.Count)
		if a.Bytes > 0 {
			s.recordSize("neighbour: "+h.name+", size", a.Bytes)
		}
	}
	if s.plan.Manner != greedy {
		return nil
	}
	tree, err := client.New(s.url, s.plan.Token, client.NewTransport("", nil)).Tree(ctx)
	if err != nil {
		return err
	}
	var size int64
	files := slices.DeleteFunc(tree.Nodes, func(n core.Node) bool { return !strings.HasSuffix(n.Name, ".bin") })
	for _, n := range files {
		size += n.Version.Size
	}
	s.recordCount("neighbour: files its agent committed", len(files))
	s.recordSize("neighbour: files its agent committed, size", size)
	return nil
}
