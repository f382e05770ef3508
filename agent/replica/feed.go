package replica

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

var (
	errNoBase    = api.Errorf(api.CodeUnavailable, "the space has not been fetched from the server yet")
	errOtherFeed = &api.Error{Code: api.CodeResyncRequired, Diverged: true, Message: "the replica's history has changed"}
)

func (s *store) nextSeq() int64 { return s.Head.Seq + 1 }

func (s *store) advance(seq int64, id core.CommitID) {
	s.Head.Seq, s.Head.Commit = seq, id
	s.exec(`INSERT INTO feed VALUES (?, ?)`, seq, id[:])
}

// find returns zero for a commit that the feed lacks.
func (s *store) find(id core.CommitID) (seq int64) {
	return s.number(`SELECT seq FROM feed WHERE id = ?`, id[:])
}

// newEpoch has the engine compare every file, and delete none.
func (s *store) newEpoch() {
	s.exec(`DELETE FROM feed`)
	s.exec(`DELETE FROM withdrawals`)
	s.Head.Epoch = s.config.NewID()
	s.renew()
}

// Tree implements [engine.Remote].
func (r *Replica) Tree(ctx context.Context) (tree engine.Changes, err error) {
	err = r.with(ctx, lazily, func(s *store) error {
		if !s.hasBase() {
			return errNoBase
		}
		tree.Head, tree.Renewed = s.Head, true
		for _, row := range s.rows(`NOT deleted`) {
			node := s.node(row)
			if row.passed == 0 || row.passed > s.heard {
				// This tells the engine that its own file does not follow from it. The epoch alone
				// would not if it stayed the same, as when this file was put back from a copy.
				node.Changed, node.Version.Epoch = r.config.Now(), s.Head.Epoch
			}
			tree.Nodes = append(tree.Nodes, node)
		}
		return nil
	})
	return tree, err
}

// Changes implements [engine.Remote].
func (r *Replica) Changes(ctx context.Context, since int64, known core.CommitID, wait bool) (changes engine.Changes, err error) {
	if _, err := r.await(ctx, func(v view) bool { return !wait || v.head.Seq != since || v.head.Commit != known }); err != nil {
		return changes, err
	}
	err = r.with(ctx, lazily, func(s *store) error {
		if !s.hasBase() {
			return errNoBase
		}
		if !wait {
			s.heard = since
		}
		if s.find(known) == 0 || since < s.number(`SELECT min(seq) FROM feed`) {
			return errOtherFeed
		}
		changes.Head, changes.Renewed = s.Head, s.Renewed > since
		for _, row := range s.rows(`seq > ?`, since) {
			changes.Nodes = append(changes.Nodes, s.node(row))
		}
		if s.Withdrew > since {
			for _, text := range s.column(`SELECT json FROM withdrawals WHERE seq > ? ORDER BY seq`, since) {
				changes.Withdrawals = append(changes.Withdrawals, decodeJSON[[]engine.Withdrawal](s.file, text)...)
			}
		}
		return nil
	})
	return changes, err
}
