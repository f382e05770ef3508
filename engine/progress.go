package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// Progress is how far the transfers have come since there last were none.
type Progress struct {
	Up   Pace `json:"up"`
	Down Pace `json:"down"`
}

// Pace is the progress in one direction. It counts content, of which only the
// parts that the other side lacks travel.
type Pace struct {
	Files     int   `json:"files"`
	FilesDone int   `json:"files_done"`
	Bytes     int64 `json:"bytes"`
	BytesDone int64 `json:"bytes_done"`
	// Rate is in bytes a second. It and SecondsLeft are zero until they can be told.
	Rate        int64 `json:"bytes_per_second"`
	SecondsLeft int64 `json:"seconds_left"`
	// Path is a file that is under way.
	Path core.Path `json:"path,omitempty"`
}

// Progress may be called from any goroutine.
func (e *Engine) Progress() Progress {
	now := e.Now()
	return Progress{Up: e.meters[up].read(now), Down: e.meters[down].read(now)}
}

const (
	rateWindow = 8 * time.Second
	sampleGap  = 250 * time.Millisecond
)

// meter measures one direction.
type meter struct {
	mu           sync.Mutex
	queued, done load
	flows        []*flow
	samples      []sample
}

type load struct {
	files int
	bytes int64
}

func (l load) plus(o load) load { return load{l.files + o.files, l.bytes + o.bytes} }
func (l load) negated() load    { return load{-l.files, -l.bytes} }

type sample struct {
	at   time.Time
	done int64
}

// flow is content that is under way.
type flow struct {
	load
	path  core.Path
	ahead int64 // came before it began
	moved atomic.Int64
	// ctx is for its jobs, which stop gives up.
	ctx  context.Context
	stop context.CancelFunc
}

func (f *flow) reached() int64 { return min(max(f.ahead, f.moved.Load()), f.bytes) }

func (m *meter) expect(more load) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.queued = m.queued.plus(more)
}

// begin starts a flow, of which the part queued was expected.
func (m *meter) begin(ctx context.Context, f *flow, queued load, now time.Time) *flow {
	f.ctx, f.stop = context.WithCancel(transfer.WithTotal(ctx, &f.moved))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.queued, m.flows = m.queued.plus(queued.negated()), append(m.flows, f); m.samples == nil {
		m.samples = []sample{{at: now}}
	}
	return f
}

// end takes a flow out of the count, unless it has arrived. It may be called again.
func (m *meter) end(f *flow, arrived bool) {
	f.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flows = slices.DeleteFunc(m.flows, func(other *flow) bool { return other == f }); arrived {
		m.done = m.done.plus(f.load)
	}
}

func (m *meter) resetIfIdle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.queued.files == 0 && len(m.flows) == 0 {
		m.done, m.samples = load{}, nil
	}
}

func (m *meter) read(now time.Time) Pace {
	m.mu.Lock()
	defer m.mu.Unlock()
	all, pace := m.queued.plus(m.done), Pace{FilesDone: m.done.files, BytesDone: m.done.bytes}
	var largest int64
	for _, f := range m.flows {
		if all, pace.BytesDone = all.plus(f.load), pace.BytesDone+f.reached(); f.bytes/int64(f.files) >= largest {
			largest, pace.Path = f.bytes/int64(f.files), f.path
		}
	}
	pace.Files, pace.Bytes = all.files, all.bytes
	if pace.Rate = m.rate(sample{now, pace.BytesDone}); pace.Rate > 0 {
		pace.SecondsLeft = (pace.Bytes - pace.BytesDone + pace.Rate - 1) / pace.Rate
	}
	return pace
}

// rate takes its samples as it is asked, so it costs nothing while nobody looks.
func (m *meter) rate(now sample) int64 {
	if m.samples == nil {
		return 0
	}
	if last := m.samples[len(m.samples)-1]; now.done < last.done {
		m.samples = []sample{now} // a flow has failed
	} else if now.at.Sub(last.at) >= sampleGap {
		m.samples = append(m.samples, now)
	}
	for len(m.samples) > 1 && now.at.Sub(m.samples[1].at) >= rateWindow {
		m.samples = m.samples[1:]
	}
	span := now.at.Sub(m.samples[0].at)
	if span < sampleGap {
		return 0
	}
	return int64(float64(now.done-m.samples[0].done) / span.Seconds())
}
