//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	actAsNeighbour()
	m.Run()
}

func tinyOptions(t *testing.T) options {
	o := defaultOptions()
	o.runs, o.scale, o.dir, o.timeout = 1, 0.001, t.TempDir(), 3*time.Minute
	return o
}

func TestTheRealPrograms(t *testing.T) {
	o := tinyOptions(t)
	var err error
	if o.bin, err = findOrBuild(t.Context(), o, io.Discard); err != nil {
		t.Fatal(err)
	}
	t.Run("pass, and nothing is left", func(t *testing.T) {
		t.Parallel()
		passAndLeaveNothing(t, o)
	})
	runLoads(t, o)
}

func passAndLeaveNothing(t *testing.T, o options) {
	o.dir = t.TempDir()
	o.only, o.with = []string{"small-wan", "restart", "api-read", "api-large", "tls-large", "live-save", "live-history", "live-crowd"}, []string{craftName}
	var report strings.Builder
	results, err := benchmark(t.Context(), o, &report, io.Discard)
	if err != nil || len(results) != len(o.only) {
		t.Fatalf("%v\n%s", err, &report)
	}
	if read := results[1].at(cell{craftName, "files read"}); read.Median != 0 {
		t.Errorf("a restart read %v files", read.Median)
	}
	if sent := results[4].at(cell{"TLS", "sent by A"}); sent.Median < float64(o.size(gib)) {
		t.Errorf("%d random bytes crossed as %v", o.size(gib), sent.Median)
	}
	if left, err := os.ReadDir(o.dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

// copier syncs by copying, and then does some harm to B.
type copier struct {
	*trial
	harm func(b string) error
}

func (copier) prepare(context.Context) error { return nil }

func (c copier) notice() error {
	return errors.Join(os.RemoveAll(c.b), os.CopyFS(c.b, os.DirFS(c.a)))
}

func (c copier) idle(context.Context) (bool, error) {
	if err := c.harm(c.b); !errors.Is(err, fs.ErrNotExist) { // before the large file is there
		return true, err
	}
	return true, nil
}

func TestAWrongResultFailsTheRun(t *testing.T) {
	for want, harm := range map[string]func(b string) error{
		"only A has large.bin": func(b string) error { return os.Remove(filepath.Join(b, "large.bin")) },
		"only B has stray":     func(b string) error { return os.WriteFile(filepath.Join(b, "stray"), nil, 0o666) },
		"large.bin differs": func(b string) error {
			content, err := os.ReadFile(filepath.Join(b, "large.bin"))
			if err != nil {
				return err
			}
			content[len(content)-1]++
			return os.WriteFile(filepath.Join(b, "large.bin"), content, 0o666)
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			start := func(_ context.Context, run *trial) (syncer, error) {
				run.link = &link{}
				return copier{run, harm}, nil
			}
			s := scenario{variants: []variant{{start: start, work: large}}}
			r := s.run(t.Context(), tinyOptions(t), io.Discard)
			if c := r.Columns[0]; r.failure() == nil || !strings.Contains(c.Failed, want) || c.Figures != nil {
				t.Errorf("it failed with %q, and kept %d figures", c.Failed, len(c.Figures))
			}
		})
	}
}

func TestTheWatchTellsAReadFromALook(t *testing.T) {
	root := t.TempDir()
	files, err := tinyFiles(2).write(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	watch, err := watchUse(root)
	if err != nil {
		t.Fatal(err)
	}
	defer watch.close()
	wanted := filepath.Join(root, files[0].path)
	_, readErr := os.ReadFile(wanted)
	_, listErr := os.ReadDir(filepath.Dir(wanted))
	_, statErr := os.Stat(filepath.Join(root, files[1].path))
	_, read, err := watch.finish()
	if err := errors.Join(readErr, listErr, statErr, err); err != nil {
		t.Fatal(err)
	}
	if got := slices.Collect(maps.Keys(read)); !slices.Equal(got, []string{wanted}) {
		t.Errorf("read %q, want only %q", got, wanted)
	}
}

func TestADelayedCopyKeepsEveryByte(t *testing.T) {
	want, err := io.ReadAll(noise(40*mib + 1)) // enough to use slabs again
	if err != nil {
		t.Fatal(err)
	}
	from, to := net.Pipe()
	go func() {
		defer to.Close()
		for part := range slices.Chunk(want, 100_000) {
			_, _ = to.Write(part) // A failure shows as missing bytes.
		}
	}()
	var got bytes.Buffer
	copyLate(&got, from, time.Millisecond)
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got %d other bytes for %d", got.Len(), len(want))
	}
}
