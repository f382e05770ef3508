//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	inLive     = "live: "
	inPersonal = "personal: "

	textName  = "script.py"
	textLines = 1000
	// afterSave lets what follows a save end before the next is timed.
	afterSave = 10 * time.Millisecond
)

// A route is two machines that share a space, and how long each kind of save took from one to the other.
type route struct {
	phase        string
	from, to     machine
	text, binary []time.Duration
}

// hintedSaves lets the spaces take turns at every save, so that they meet the same load.
func hintedSaves(ctx context.Context, t *trial) error {
	c := t.syncer.(*craft)
	var members [2]machine
	for i, name := range []string{"sender", "receiver"} {
		var err error
		if members[i], err = c.join(ctx, name, name); err != nil {
			return err
		}
	}
	routes := []*route{
		{phase: inLive, from: members[0], to: members[1]},
		{phase: inPersonal, from: c.machine("A", t.a), to: c.machine("B", t.b)},
	}
	for _, r := range routes {
		if err := r.preload(ctx, t, smallFiles(t.count(5_000))); err != nil {
			return err
		}
	}
	if err := t.flush(); err != nil {
		return err
	}
	text, before := plainText(), t.meter.read()
	for i := range max(2, t.count(500)) {
		text = lengthenLine(text, i*7919%textLines) // a new size tells each save from the last
		for _, r := range routes {
			if err := r.timeSave(ctx, textName, text, &r.text); err != nil {
				return err
			}
		}
		for _, r := range routes {
			binary, err := io.ReadAll(noise(documentSize + int64(i)))
			if err := errors.Join(err, r.timeSave(ctx, document.name, binary, &r.binary)); err != nil {
				return err
			}
		}
	}
	after := t.meter.read()
	for _, r := range routes {
		all := slices.Concat(r.text, r.binary)
		t.recordCount(r.phase+"saves", len(all))
		t.recordTime(r.phase+"p50", median(all))
		t.recordTime(r.phase+"p99", p99(all))
		t.recordTime(r.phase+"p50 of text", median(r.text))
		t.recordTime(r.phase+"p50 of binary", median(r.binary))
		for _, m := range []machine{r.from, r.to} {
			t.recordTime(r.phase+"CPU for a save, "+m.name, (after[m.name].cpu-before[m.name].cpu)/time.Duration(len(all)))
		}
	}
	return compareFolders(ctx, members[0].folder, members[1].folder)
}

func (r *route) preload(ctx context.Context, t *trial, d data) error {
	files, err := d.write(ctx, t.stage)
	if err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(t.stage, d.name), filepath.Join(r.from.folder, d.name)); err != nil {
		return err
	}
	if err := (change{files: files}).awaitIn(ctx, r.to.folder); err != nil {
		return err
	}
	return awaitIdle(ctx, r.from, r.to)
}

// timeSave writes in place, which an agent with no hint would wait out. The clock starts as the file is closed.
func (r *route) timeSave(ctx context.Context, name string, content []byte, times *[]time.Duration) error {
	if err := os.WriteFile(filepath.Join(r.from.folder, name), content, 0o666); err != nil {
		return err
	}
	start := time.Now()
	both, untilFailure := errgroup.WithContext(ctx)
	both.Go(func() error { return r.from.hint(untilFailure, name) })
	both.Go(func() error {
		err := change{files: []file{{name, int64(len(content))}}}.awaitIn(untilFailure, r.to.folder)
		*times = append(*times, time.Since(start))
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	return errors.Join(r.to.holds(name, content), sleep(ctx, afterSave))
}

func (m machine) holds(name string, want []byte) error {
	got, err := os.ReadFile(filepath.Join(m.folder, name))
	if err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("%w: %s has other bytes in %s", errWrongResult, m.name, name)
	}
	return err
}

func plainText() (text []byte) {
	for i := range textLines {
		text = fmt.Appendf(text, "frames[%d] = render(scene, camera, %d)\n", i, i)
	}
	return text
}

func lengthenLine(text []byte, line int) []byte {
	before := bytes.Join(bytes.SplitAfter(text, []byte("\n"))[:line], nil)
	return slices.Concat(before, []byte("#"), text[len(before):])
}
