package server

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/fair"
)

// What one user or space may hold at once, beside what [Limits] sets. Nothing is shared
// between users, so a slow or greedy client holds up only its own account.
const (
	smallBytes = 1 << 20

	// Downloads that wait to be sent, for each that may be.
	queuedPerDownload  = 3
	largeDownloadBytes = 60 << 20

	// A whole file may take hours, so those that scripts move have room apart from the agents' batches.
	largeFileBytes = 64 << 20

	pageSlots   = 8
	searchSlots = 4
	pushSlots   = 4
)

type userLoad struct {
	share     *fair.Share
	requests  *semaphore.Weighted
	bodies    gate
	downloads *semaphore.Weighted // each holds its list of blobs while it waits to be sent
	sending   gate
	filesIn   gate
	filesOut  *semaphore.Weighted // each holds its manifest, and passes sending for each part
	pages     *semaphore.Weighted
	searches  *semaphore.Weighted // of history, old trees and the trash
	sessions  *semaphore.Weighted
	pushes    gate                // the large frames of those
	adding    *semaphore.Weighted // tokens and keys, one at a time so that a burst keeps their bounds
}

func (s *Server) newUserLoad() *userLoad {
	l := s.limits
	return &userLoad{
		share:     s.fair.NewShare(),
		requests:  semaphore.NewWeighted(l.RequestsPerUser),
		bodies:    newGate(l.BodiesPerUser, int64(l.BodyBytesPerUser)),
		downloads: semaphore.NewWeighted(queuedPerDownload * l.DownloadsPerUser),
		sending:   newGate(l.DownloadsPerUser, largeDownloadBytes),
		filesIn:   newGate(l.BodiesPerUser, largeFileBytes),
		filesOut:  semaphore.NewWeighted(queuedPerDownload * l.DownloadsPerUser),
		pages:     semaphore.NewWeighted(pageSlots),
		searches:  semaphore.NewWeighted(searchSlots),
		sessions:  semaphore.NewWeighted(l.SessionsPerUser),
		pushes:    newGate(pushSlots, largeFileBytes),
		adding:    semaphore.NewWeighted(1),
	}
}

// tooMany refuses what does not wait its turn.
func tooMany(retryAfter time.Duration, format string, limit int64) error {
	refusal := api.Errorf(api.CodeRateLimited, format, limit)
	refusal.RetryAfter = retryAfter
	return refusal
}

// await takes a turn, which the caller releases.
func (c *call) await(turns *semaphore.Weighted) error {
	defer c.watchdog.pause()()
	return turns.Acquire(c.ctx, 1)
}

// pace has a body that has proved large give way to other accounts' saves.
func (c *call) pace(moved int64) {
	if moved > smallBytes && c.load != nil {
		c.load.share.GiveWay()
	}
}

// pass waits until a gate has room for size bytes.
func (c *call) pass(g gate, size int64) (leave func(), err error) {
	defer c.watchdog.pause()()
	return g.enter(c.ctx, size)
}

type spaceLoad struct {
	// committing queues this process's commits, which would otherwise keep spoiling
	// each other's reads. Only the store's own check makes a commit safe.
	committing *semaphore.Weighted
	// markedBurst is the name of the last burst's checkpoint. It is used only in that turn.
	markedBurst string
	polls       *semaphore.Weighted
	previews    previewBoard
}

func (s *Server) newSpaceLoad() *spaceLoad {
	return &spaceLoad{committing: semaphore.NewWeighted(1), polls: semaphore.NewWeighted(s.limits.PollsPerSpace)}
}

// gate bounds transfers in number and in bytes. Small ones have slots of their own,
// so that they never wait behind large ones.
type gate struct {
	small, large *semaphore.Weighted
	slots, bytes int64
}

func newGate(slots, largeBytes int64) gate {
	return gate{small: semaphore.NewWeighted(slots), large: semaphore.NewWeighted(largeBytes), slots: slots, bytes: largeBytes}
}

// enter waits its turn for size bytes. What is larger than the whole gate goes alone.
func (g gate) enter(ctx context.Context, size int64) (leave func(), err error) {
	lane, weight := g.small, int64(1)
	if size > smallBytes {
		lane, weight = g.large, min(max(size, g.bytes/g.slots), g.bytes)
	}
	if err := lane.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { lane.Release(weight) }, nil
}

// registry makes a value for each key on first use. It grows only with the accounts.
type registry[K comparable, V any] struct {
	create func() *V
	values sync.Map
}

func (r *registry[K, V]) get(key K) *V {
	value, ok := r.values.Load(key)
	if !ok {
		value, _ = r.values.LoadOrStore(key, r.create())
	}
	return value.(*V)
}
