//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

var document = oneFile("document.bin", documentSize)

const (
	documentSize = 100 * kib
	betweenSaves = 200 * time.Millisecond
)

// timeQuietSaves times a series of saves while nothing else happens.
func (t *trial) timeQuietSaves(ctx context.Context) error {
	return t.timeSaves(ctx, "", func(done int) bool { return done >= max(3, min(20, t.count(20))) })
}

// timeSaves times one save after another of the document, which must be synced already.
func (t *trial) timeSaves(ctx context.Context, phase string, enough func(done int) bool) error {
	var times []time.Duration
	for len(times) == 0 || !enough(len(times)) {
		if err := t.syncer.prepare(ctx); err != nil {
			return err
		}
		c, err := draftSave(filepath.Join(t.a, document.name))
		if err != nil {
			return err
		}
		took, err := t.cross(ctx, c)
		if err != nil {
			return err
		}
		times = append(times, took)
		if err := sleep(ctx, betweenSaves); err != nil {
			return err
		}
	}
	t.recordTime(phase+"save p50", median(times))
	t.recordTime(phase+"slowest save", slices.Max(times))
	t.recordCount(phase+"saves", len(times))
	return nil
}

// draftSave writes new content beside a file, as an editor does. One more byte tells it from the old.
func draftSave(path string) (change, error) {
	old, err := os.Stat(path)
	if err != nil {
		return change{}, err
	}
	draft, err := os.Create(path + ".tmp")
	if err != nil {
		return change{}, err
	}
	size, err := io.Copy(draft, noise(old.Size()+1))
	return change{
		apply: func() error { return os.Rename(draft.Name(), path) },
		files: []file{{old.Name(), size}},
	}, errors.Join(err, draft.Sync(), draft.Close())
}
