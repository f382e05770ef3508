package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// cache is a space as this process last saw it.
type cache struct {
	replica *oplog.Replica // nil until it is loaded
	head    core.Position
	digest  oplog.Digest // nil until it is asked for
	owners  map[core.ReplicaID]core.UserID
	// sinceBase counts the ops since the base at baseSeq, or since the last try to cut one.
	sinceBase int
	baseSeq   int64
	// doubtUntil is how long a commit on head, whose answer was lost, may yet be stored.
	doubtUntil time.Time
}

func samePosition(a, b core.Position) bool {
	return a.Epoch == b.Epoch && a.Seq == b.Seq && a.Commit == b.Commit
}

// atHead runs look in the space's turn, with the cache at the store's head.
func (s *space) atHead(ctx context.Context, look func()) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if _, err := s.refresh(core.WithoutTurns(ctx)); err != nil {
		return err
	}
	look()
	return nil
}

// refresh brings the cache to the store's head, and returns the space as it is there.
func (s *space) refresh(ctx context.Context) (core.Space, error) {
	now, err := s.Meta.Space(ctx, s.id)
	if err != nil {
		return now, err
	}
	if now.Base.Seq != s.baseSeq {
		s.baseSeq, s.sinceBase = now.Base.Seq, 0
	}
	if s.replica != nil && samePosition(s.head, now.Head) {
		return now, nil
	}
	if s.replica != nil && s.head.Epoch == now.Head.Epoch && s.head.Seq < now.Head.Seq {
		err := s.catchUp(ctx, now.Head)
		if _, foreign := errors.AsType[*logError](err); !foreign && !errors.Is(err, errOtherHistory) {
			return now, err
		}
	}
	return now, s.reload(ctx, now)
}

var errOtherHistory = errors.New("the ops in the log do not lead to the head's commit")

func checkHead(replica *oplog.Replica, head core.Position) error {
	if head.Seq > 0 && replica.Frontier().Commit() != head.Commit {
		return errOtherHistory
	}
	return nil
}

func (s *space) catchUp(ctx context.Context, head core.Position) error {
	replica, news := s.replica, stretch{from: s.head.Seq, at: head}
	s.replica = nil // It is of no use part of the way.
	err := replay(ctx, s.Meta, s.Blobs, s.id, replica, s.head.Seq, head.Seq, func(op core.LoggedOp) { news.add(op.Data) })
	if err != nil {
		return err
	}
	if err := checkHead(replica, head); err != nil {
		return err
	}
	s.replica = replica
	s.advance(news)
	return nil
}

func (s *space) reload(ctx context.Context, now core.Space) error {
	s.replica = nil
	replica, replayed, err := load(ctx, s.Meta, s.Blobs, now, now.Head.Seq)
	if err != nil {
		return err
	}
	if err := checkHead(replica, now.Head); err != nil {
		return fmt.Errorf("load space %s: %w", s.id, err)
	}
	s.cache = cache{
		replica: replica, head: now.Head, owners: map[core.ReplicaID]core.UserID{},
		sinceBase: replayed, baseSeq: now.Base.Seq, doubtUntil: s.doubtUntil,
	}
	s.feed.restart(now.Head)
	return nil
}

// advance notes durable commits that the replica has taken in, and passes them on.
func (s *space) advance(news stretch) {
	s.head, s.digest, s.doubtUntil = news.at, nil, time.Time{}
	s.sinceBase += news.count
	s.feed.publish(news)
}
