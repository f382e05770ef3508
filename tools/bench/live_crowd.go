//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	joiningAtOnce = 4
	savesInTurn   = 3
	betweenTurns  = time.Second
)

// crowd fails unless all folders end the same, with every writer's last saves in them.
func crowd(ctx context.Context, t *trial) error {
	c := t.syncer.(*craft)
	c.stopAgents()
	writers, members, err := c.gather(ctx, max(2, t.count(10)), t.count(40))
	if err != nil {
		return err
	}
	turns, saved, before := max(2, t.count(20)), make([]map[string][]byte, len(writers)), t.meter.read()
	all, untilFailure := errgroup.WithContext(ctx)
	start := time.Now()
	for i, w := range writers {
		all.Go(func() (err error) {
			saved[i], err = w.work(untilFailure, i*textLines/len(writers), turns)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	lastSave := time.Now()
	if err := awaitSame(ctx, writers, members); err != nil {
		return err
	}
	t.recordCount("members", len(members))
	t.recordCount("saves", len(writers)*turns*savesInTurn)
	t.recordTime("time spent writing", lastSave.Sub(start))
	t.recordTime("from then until all are the same", time.Since(lastSave))
	after := t.meter.read()
	for _, role := range []string{"server", "writer", "reader"} {
		t.recordTime("CPU, "+role, after[role].cpu-before[role].cpu)
	}
	t.recordSize("peak memory, server", after["server"].peak)

	if err := awaitIdle(ctx, members...); err != nil {
		return err
	}
	for _, files := range saved {
		for name, content := range files {
			if err := members[0].holds(name, content); err != nil {
				return err
			}
		}
	}
	return compareAll(ctx, members)
}

// gather returns once all have a session, and the text that they share.
func (c *craft) gather(ctx context.Context, writing, reading int) (writers, members []machine, _ error) {
	s, err := c.scriptIn(ctx, liveSpace)
	if err != nil {
		return nil, nil, err
	}
	if _, err := s.write(ctx, []api.Edit{{Kind: api.EditCreate, Path: textName, Content: plainText()}}); err != nil {
		return nil, nil, err
	}
	roles := slices.Concat(slices.Repeat([]string{"writer"}, writing), slices.Repeat([]string{"reader"}, reading))
	members = make([]machine, len(roles))
	all, untilFailure := errgroup.WithContext(ctx)
	all.SetLimit(joiningAtOnce)
	for i, role := range roles {
		all.Go(func() (err error) {
			members[i], err = c.join(untilFailure, fmt.Sprint(role, i), role)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, nil, err
	}
	status, err := fetch[api.Status](ctx, s, "status", nil)
	if err == nil && (status.Sessions == nil || *status.Sessions != len(members)) {
		err = fmt.Errorf("the server does not have a session with each of %d members", len(members))
	}
	return members[:writing], members, err
}

// work takes turns at making a file, saving its own, and editing its own line of the shared text.
// It returns what the files that no one else writes must hold.
func (m machine) work(ctx context.Context, line, turns int) (map[string][]byte, error) {
	saved := map[string][]byte{}
	for turn := range turns {
		if turn > 0 {
			if err := sleep(ctx, betweenTurns); err != nil {
				return nil, err
			}
		}
		own := []string{m.name + ".bin", fmt.Sprintf("%s-%d.bin", m.name, turn)}
		for _, name := range own {
			content, err := io.ReadAll(noise(10 * kib))
			if err := errors.Join(err, os.WriteFile(filepath.Join(m.folder, name), content, 0o666)); err != nil {
				return nil, err
			}
			saved[name] = content
		}
		path := filepath.Join(m.folder, textName)
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, lengthenLine(text, line), 0o666); err != nil {
			return nil, err
		}
		if err := m.hint(ctx, append(own, textName)...); err != nil {
			return nil, err
		}
	}
	return saved, nil
}

// awaitSame returns once the writers have sent everything, and the folders agree.
func awaitSame(ctx context.Context, writers, members []machine) error {
	if err := awaitIdle(ctx, writers...); err != nil {
		return err
	}
	for {
		difference := compareAll(ctx, members)
		if difference == nil {
			return nil
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return errors.Join(err, difference)
		}
	}
}

func compareAll(ctx context.Context, machines []machine) error {
	for _, m := range machines[1:] {
		if err := compareFolders(ctx, machines[0].folder, m.folder); err != nil {
			return fmt.Errorf("with %s as A and %s as B: %w", machines[0].name, m.name, err)
		}
	}
	return nil
}
