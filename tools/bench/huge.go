//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	meanwhile = "meanwhile: "
	editing   = "edit: "
)

func checkRoomForHuge(o options) error {
	const copies, spare = 4, gib // A's, the server's, B's, and B's draft of the edited file
	var disk unix.Statfs_t
	if err := unix.Statfs(o.dir, &disk); err != nil {
		return fmt.Errorf("choose another -dir than %s: %w", o.dir, err)
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if size, fits := uint64(o.size(o.huge)), (free-min(free, spare))/copies; size > fits {
		return fmt.Errorf("%d copies of %s do not fit in the %s that are free in %s; choose another -dir, or a -huge of at most %dMB",
			copies, humanize.Bytes(size), humanize.Bytes(free), o.dir, uint64(float64(fits)/o.scale/1e6))
	}
	return nil
}

func huge(ctx context.Context, t *trial) error {
	const name = "huge.bin"
	size := t.size(t.huge)
	t.recordSize("size", size)
	if err := t.preload(ctx, document); err != nil {
		return err
	}
	if err := t.timeQuietSaves(ctx); err != nil {
		return err
	}
	c, err := t.staged(ctx, oneFile(name, size))
	if err != nil {
		return err
	}
	if err := t.measure(ctx, firstSync, func() error { return t.crossBesideSaves(ctx, c) }); err != nil {
		return err
	}
	// The edit would hide damage from the first sync, if B then fetched that part again.
	if err := compareFolders(ctx, t.a, t.b); err != nil {
		return err
	}
	return t.measureChange(ctx, editing, change{
		apply: func() error { return editInPlace(filepath.Join(t.a, name), size) },
		files: []file{{name, size + kib}},
	})
}

func (t *trial) crossBesideSaves(ctx context.Context, c change) error {
	var arrived atomic.Bool
	saver, ctx := errgroup.WithContext(ctx)
	saver.Go(func() error { return t.timeSaves(ctx, meanwhile, func(int) bool { return arrived.Load() }) })
	took, err := t.cross(ctx, c)
	arrived.Store(true)
	if err := errors.Join(err, saver.Wait()); err != nil {
		return err
	}
	t.recordTime(firstSync+"time", took)
	return nil
}

// editInPlace overwrites 4 KiB in the middle, and appends 1 KiB so that the size shows the edit's arrival.
func editInPlace(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, overwriteErr := io.Copy(io.NewOffsetWriter(f, size/2), noise(4*kib))
	_, appendErr := io.Copy(io.NewOffsetWriter(f, size), noise(kib))
	return errors.Join(overwriteErr, appendErr, f.Close())
}
