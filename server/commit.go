package server

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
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
	if c.space.Live() {
		return api.Errorf(api.CodeInvalid, "%s is a live space, which takes ops and not commits; use POST ops", c.space.Name)
	}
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
	if err := c.await(turn); err != nil {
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
	change, conflicts, err := s.decide(ctx, request, view)
	if err != nil {
		return core.Position{}, err
	}
	if conflicts != nil {
		refusal := api.Errorf(api.CodeConflict, "%d of %d operations do not fit the tree as it is now, so none was applied", len(conflicts), len(request.Ops))
		refusal.Conflicts = conflicts
		return core.Position{}, refusal
	}
	return positionOf(change), s.apply(ctx, view.Space, change)
}

// decide reads what else the rules need beside the tree, and asks them.
func (s *Server) decide(ctx context.Context, request commit.Request, view core.TreeView) (core.ChangeSet, []api.Conflict, error) {
	manifests, err := s.meta.FindBlobs(ctx, view.Space.ID, core.BlobManifest, commit.Manifests(request.Ops))
	if err != nil {
		return core.ChangeSet{}, nil, err
	}
	if err := s.recallRun(ctx, &request, &view); err != nil {
		return core.ChangeSet{}, nil, err
	}
	change, conflicts := commit.Decide(request, view, manifests)
	return change, conflicts, nil
}

// apply stores the commit that follows a space's head, if its quota allows.
func (s *Server) apply(ctx context.Context, space core.Space, change core.ChangeSet) error {
	if err := commit.CheckQuota(space, change.Tally); err != nil {
		return err
	}
	if err := s.meta.Apply(ctx, space.ID, change); err != nil {
		return err
	}
	s.markBurst(ctx, space, change)
	return nil
}

func positionOf(change core.ChangeSet) core.Position {
	return core.Position{Epoch: change.Epoch, Seq: change.Seq, Commit: change.Commit, Time: change.Time}
}

// readTree reads for as many operations at a time as an agent may send, and is core.ErrStale
// if the space moves in between.
func (s *Server) readTree(ctx context.Context, space core.SpaceID, ops []api.Op) (core.TreeView, error) {
	first := min(len(ops), api.MaxCommitOps)
	view, err := s.readBatch(ctx, space, ops[:first])
	if err != nil {
		return view, err
	}
	for batch := range slices.Chunk(ops[first:], api.MaxCommitOps) {
		more, err := s.readBatch(ctx, space, batch)
		if err != nil {
			return view, err
		}
		if !sameHead(view.Space, more.Space) {
			return view, core.ErrStale
		}
		commit.Merge(&view, more)
	}
	return view, nil
}

func sameHead(a, b core.Space) bool { return a.Head.Seq == b.Head.Seq && a.Head.Epoch == b.Head.Epoch }

func (s *Server) readBatch(ctx context.Context, space core.SpaceID, ops []api.Op) (core.TreeView, error) {
	query := commit.Query(ops)
	for {
		view, err := s.meta.ReadTree(ctx, space, query)
		if err != nil || !commit.Widen(&query, view) {
			return view, err
		}
	}
}
