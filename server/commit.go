package server

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// A commit that loses a race to another process is judged again, after a random
// pause whose bound doubles each time.
const (
	commitAttempts = 12
	firstPause     = time.Millisecond
)

func (s *Server) commit(c *call) error {
	body, leave, err := s.admit(c, api.MaxJSONBytes)
	if err != nil {
		return err
	}
	defer leave()
	sent, err := decodeCommit(body)
	if err != nil {
		return err
	}
	if err := commit.Check(sent.Ops); err != nil {
		return err
	}
	id := orNewID(sent.ID)
	position, err := inTurn(s, c, func() (core.Position, error) {
		return s.tryCommit(c.ctx, c.space.ID, commit.Request{Stamp: c.stamp(id), Ops: sent.Ops})
	})
	if err != nil {
		return err
	}
	s.trail.Owe()
	return c.sendJSON(http.StatusOK, position)
}

func orNewID(id core.CommitID) core.CommitID {
	if id.IsZero() {
		return core.NewID[core.CommitID]()
	}
	return id
}

func (c *call) stamp(id core.CommitID) commit.Stamp {
	return commit.Stamp{ID: id, Device: c.device.ID, Now: time.Now()}
}

func decodeCommit(b *body) (api.Commit, error) {
	text, err := b.readJSON()
	if err != nil {
		return api.Commit{}, err
	}
	if plain, ok := decodePlainly[api.Commit](text); ok && len(plain.Ops) <= api.MaxCommitOps {
		return plain, nil
	}
	sent := struct {
		ID  core.CommitID `json:"id"`
		Ops list[api.Op]  `json:"ops"`
	}{Ops: list[api.Op]{field: "ops", limit: api.MaxCommitOps}}
	err = unmarshal(text, &sent)
	return api.Commit{ID: sent.ID, Ops: sent.Ops.items}, err
}

// inTurn waits for the space's turn to commit, and tries until the result is not stale.
func inTurn[T any](s *Server, c *call, try func() (T, error)) (none T, err error) {
	turn := s.spaces.get(c.space.ID).committing
	if err := turn.Acquire(c.ctx, 1); err != nil {
		return none, err
	}
	defer turn.Release(1)
	return untilFresh(c.ctx, try)
}

func untilFresh[T any](ctx context.Context, try func() (T, error)) (none T, err error) {
	for attempt := range commitAttempts {
		result, err := try()
		if !errors.Is(err, core.ErrStale) {
			return result, err
		}
		select {
		case <-time.After(rand.N(firstPause << attempt)):
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
	return none, &api.Error{
		Code:       api.CodeUnavailable,
		Message:    "the space is changing too fast to take this request; send it again",
		RetryAfter: time.Second,
	}
}

func (s *Server) tryCommit(ctx context.Context, space core.SpaceID, request commit.Request) (core.Position, error) {
	view, err := s.readTree(ctx, space, request.Ops)
	if err != nil {
		return core.Position{}, err
	}
	// Asked after the read, so that a commit never conflicts with its own first try.
	if first, err := s.meta.FindCommit(ctx, space, request.ID); !errors.Is(err, core.ErrNotFound) {
		return first, err
	}
	manifests, err := s.meta.FindBlobs(ctx, space, core.BlobManifest, commit.Manifests(request.Ops))
	if err != nil {
		return core.Position{}, err
	}
	if err := s.recallRun(ctx, &request, &view); err != nil {
		return core.Position{}, err
	}
	change, conflicts := commit.Decide(request, view, manifests)
	if conflicts != nil {
		refusal := api.Errorf(api.CodeConflict, "%d of %d operations do not fit the tree as it is now, so none was applied", len(conflicts), len(request.Ops))
		refusal.Conflicts = conflicts
		return core.Position{}, refusal
	}
	if err := commit.CheckQuota(view.Space, change.Tally); err != nil {
		return core.Position{}, err
	}
	if err := s.meta.Apply(ctx, space, change); err != nil {
		return core.Position{}, err
	}
	s.markBurst(ctx, view.Space, change)
	return positionOf(change), nil
}

func positionOf(change core.ChangeSet) core.Position {
	return core.Position{Epoch: change.Epoch, Seq: change.Seq, Commit: change.Commit, Time: change.Time}
}

func (s *Server) readTree(ctx context.Context, space core.SpaceID, ops []api.Op) (core.TreeView, error) {
	query := commit.Query(ops)
	for {
		view, err := s.meta.ReadTree(ctx, space, query)
		if err != nil || !commit.Widen(&query, view) {
			return view, err
		}
	}
}
