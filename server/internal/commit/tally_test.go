package commit

import (
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// desk saves files by number, and follows the run.
type desk struct {
	space core.Space
	files map[int]core.Node
	now   time.Time
}

// save gives other content to the files from first to last, after a pause.
func (d *desk) save(pause time.Duration, first, last int) {
	var edits []Edit
	for i := first; i <= last; i++ {
		before, after := d.files[i], d.files[i]
		after.Kind = core.KindFile
		after.Version.Manifest[0]++
		edits = append(edits, Edit{&before, &after})
	}
	d.now = d.now.Add(pause)
	change := Record(Stamp{Now: d.now}, d.space, edits)
	for i, n := range change.Nodes {
		d.files[first+i] = n.Node
	}
	d.space.Head.Seq, d.space.Head.Time, d.space.Tally = change.Seq, change.Time, followRun(change, edits, nil)
}

func (d *desk) saveEach(pause time.Duration, first, last int) {
	for i := first; i <= last; i++ {
		d.save(pause, i, i)
	}
}

func TestRuns(t *testing.T) {
	const soon = 40 * time.Second
	for name, c := range map[string]struct {
		saves       func(*desk)
		from, files int64
	}{
		"new files":            {func(d *desk) { d.save(soon, 101, 200) }, 0, 0},
		"each file once":       {func(d *desk) { d.save(soon, 1, 30); d.save(soon, 21, 50); d.save(soon, 1, 60) }, 1, 60},
		"a pause":              {func(d *desk) { d.save(soon, 1, 30); d.save(time.Minute, 31, 40) }, 2, 10},
		"files newer than it":  {func(d *desk) { d.save(0, 1, 1); d.save(0, 101, 200); d.save(0, 101, 200) }, 3, 100},
		"a burst is not moved": {func(d *desk) { d.save(0, 1, 60); d.save(0, 101, 200); d.save(0, 101, 200) }, 1, 60},
		"a slow run":           {func(d *desk) { d.saveEach(10*time.Second, 1, 40) }, 1, 40},
		"ordinary saves":       {func(d *desk) { d.saveEach(soon, 1, 40) }, 39, 2},
		"one busy file": {func(d *desk) {
			for range 101 {
				d.save(soon, 1, 1)
			}
			d.save(soon, 1, 100)
		}, 101, 100},
	} {
		d := &desk{files: map[int]core.Node{}, now: start}
		d.save(0, 1, 100)
		c.saves(d)
		if got := d.space.Tally; got.RunFrom != c.from || got.RunFiles != c.files {
			t.Errorf("%s: got %+v, want %d files from %d", name, got, c.files, c.from)
		}
	}
}

func TestIsBurst(t *testing.T) {
	for counts, want := range map[[2]int64]bool{
		{49, 49}: false, {50, 249}: true, {50, 250}: false, {500, 1e6}: false, {501, 1e6}: true,
	} {
		if got := IsBurst(core.Tally{RunFiles: counts[0], Files: counts[1]}); got != want {
			t.Errorf("%d of %d files: got %v", counts[0], counts[1], got)
		}
	}
}

func TestCheckQuota(t *testing.T) {
	for _, c := range []struct {
		quota, before, after int64
		refused              bool
	}{{0, 5, 50, false}, {10, 5, 10, false}, {10, 5, 11, true}, {10, 20, 20, false}, {10, 20, 15, false}, {10, 20, 21, true}} {
		err := CheckQuota(core.Space{Quota: c.quota, Tally: core.Tally{Bytes: c.before}}, core.Tally{Bytes: c.after})
		if (api.CodeOf(err) == api.CodeQuotaExceeded) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
