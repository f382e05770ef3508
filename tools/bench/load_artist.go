//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// A deed is one thing that an artist does to a file.
type deed string

const (
	create      deed = "create"
	createLarge deed = "large create"
	resave      deed = "save"
	move        deed = "rename"
	remove      deed = "delete"
)

var (
	everyDeed = []deed{create, resave, createLarge, move, remove}
	// usualDeeds has each as often as it is done.
	usualDeeds = slices.Concat(
		slices.Repeat([]deed{resave}, 100), slices.Repeat([]deed{create}, 59),
		slices.Repeat([]deed{move, remove}, 20), []deed{createLarge})
)

// lostAfter is how long a change may take before it counts as lost.
const lostAfter = 2 * time.Minute

// An artist works on files of their own, each time at any machine of the room. They wait
// until all have a change before the next, so there is no conflict and every save is a version.
type artist struct {
	*trial
	room   *room
	name   string
	reader script
	seed   uint64
	random *rand.Rand

	kept, deleted []*artwork
	named         int
	written       int64
	times         map[deed][]time.Duration
}

// An artwork is a file, with the hash of each version that was saved.
type artwork struct {
	name     string
	size     int64
	versions [][]byte
}

func newArtist(t *trial, r *room, name string, reader script, seed uint64) *artist {
	return &artist{trial: t, room: r, name: name, reader: reader, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), times: map[deed][]time.Duration{}}
}

// stock makes files that are not counted as work.
func (a *artist) stock(ctx context.Context, files int) error {
	for range files {
		if err := a.do(ctx, create); err != nil {
			return fmt.Errorf("a first file of %s: %w", a.name, err)
		}
	}
	a.written = 0
	clear(a.times)
	return nil
}

// work keeps to a timetable, so a server that falls behind shows in the time that it takes.
// Each third has the same deeds, so that what the server holds in each can be compared.
func (a *artist) work(ctx context.Context, span time.Duration) error {
	start, count := time.Now(), max(len(everyDeed), int(span/betweenDeeds))
	timetable := make([]deed, (count+2)/3)
	for i := range timetable {
		timetable[i] = usualDeeds[a.random.IntN(len(usualDeeds))]
	}
	for i := range count {
		due := spread(span, i, count) + time.Duration(a.random.Float64()*float64(span)/float64(count))
		if err := sleep(ctx, due-time.Since(start)); err != nil {
			return err
		}
		d := timetable[i%len(timetable)]
		switch {
		case a.seed == 0 && i < len(everyDeed): // so that the shortest run has each
			d = everyDeed[i]
		case len(a.kept) == 0:
			d = create
		}
		if err := a.do(ctx, d); err != nil {
			return fmt.Errorf("a %s by %s: %w", d, a.name, err)
		}
	}
	return nil
}

func (a *artist) do(ctx context.Context, d deed) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lostAfter, fmt.Errorf("it took over %v", lostAfter))
	defer cancel()
	c, err := a.prepare(ctx, d, a.room.machines[a.random.IntN(len(a.room.machines))])
	if err != nil {
		return err
	}
	start := time.Now()
	if err := c.apply(); err != nil {
		return err
	}
	for _, m := range a.room.machines {
		if err := c.awaitIn(ctx, m.folder); err != nil {
			return fmt.Errorf("on %s: %w", m.name, err)
		}
	}
	a.times[d] = append(a.times[d], time.Since(start))
	return nil
}

func (a *artist) prepare(ctx context.Context, d deed, m machine) (change, error) {
	if d == create || d == createLarge {
		a.kept = append(a.kept, &artwork{name: a.newName()})
	}
	i := len(a.kept) - 1
	if d != create && d != createLarge {
		i = a.random.IntN(len(a.kept))
	}
	w := a.kept[i]
	old, path := w.name, filepath.Join(m.folder, w.name)
	switch d {
	case move:
		w.name = a.newName()
		return change{files: []file{{w.name, w.size}}, gone: old, apply: func() error { return os.Rename(path, filepath.Join(m.folder, w.name)) }}, nil
	case remove:
		a.kept, a.deleted = slices.Delete(a.kept, i, i+1), append(a.deleted, w)
		return change{gone: old, apply: func() error { return os.Remove(path) }}, nil
	case createLarge:
		return a.draft(ctx, m, w, a.size(10*mib+a.random.Int64N(40*mib)))
	default:
		return a.draft(ctx, m, w, kib+a.random.Int64N(kib<<a.random.IntN(10)))
	}
}

func (a *artist) newName() string {
	a.named++
	return fmt.Sprintf("%s-%d.bin", a.name, a.named)
}

// draft writes a version outside the folder. Its change puts that in place, and gives a hint.
func (a *artist) draft(ctx context.Context, m machine, w *artwork, size int64) (change, error) {
	if size == w.size { // Its arrival would not show.
		size++
	}
	draft, err := os.CreateTemp(a.stage, "")
	if err != nil {
		return change{}, err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(draft, hash), noise(size))
	w.size, w.versions, a.written = size, append(w.versions, hash.Sum(nil)), a.written+size
	return change{files: []file{{w.name, size}}, apply: func() error {
		return errors.Join(os.Rename(draft.Name(), filepath.Join(m.folder, w.name)), m.hint(ctx, w.name))
	}}, errors.Join(err, draft.Close())
}

// holdsOnly wants the latest version of each work in the folder, and nothing else.
func (m machine) holdsOnly(works []*artwork) error {
	for _, w := range works {
		content, err := os.ReadFile(filepath.Join(m.folder, w.name))
		if hash := sha256.Sum256(content); err != nil || !bytes.Equal(hash[:], w.versions[len(w.versions)-1]) {
			return errors.Join(fmt.Errorf("%w: %s lacks the last save of %s", errWrongResult, m.name, w.name), err)
		}
	}
	found, err := entries(m.folder)
	if err == nil && len(found) != len(works) {
		return fmt.Errorf("%w: %s has %d files, not %d", errWrongResult, m.name, len(found), len(works))
	}
	return err
}

// checkHistory downloads every version, and wants just those that were saved.
func (w *artwork) checkHistory(ctx context.Context, s script) error {
	found, err := fetch[api.Found](ctx, s, "lookup?path="+url.QueryEscape(w.name), nil)
	if err != nil {
		return err
	}
	history, err := fetch[api.History](ctx, s, fmt.Sprintf("nodes/%s/history", found.Node), nil)
	if err != nil {
		return err
	}
	var hashes [][]byte
	for _, version := range slices.Backward(history.Versions) {
		hash := sha256.New()
		if err := s.download(ctx, version, hash); err != nil {
			return err
		}
		hashes = append(hashes, hash.Sum(nil))
	}
	if !slices.EqualFunc(hashes, w.versions, bytes.Equal) {
		return fmt.Errorf("%w: its %d versions are not the %d that were saved", errWrongResult, len(hashes), len(w.versions))
	}
	return nil
}

func (s script) download(ctx context.Context, version api.PastVersion, into io.Writer) error {
	var encoded bytes.Buffer
	if err := s.call(ctx, "manifests/"+version.Manifest.String(), nil, &encoded); err != nil {
		return err
	}
	chunks, err := manifest.Decode(encoded.Bytes())
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		if err := s.call(ctx, "chunks/"+chunk.ID.String(), nil, into); err != nil {
			return err
		}
	}
	return nil
}
