package server

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/edits"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

func (s *Server) postOps(c *call) error {
	body, leave, err := s.admit(c, api.MaxWriteBytes)
	if err != nil {
		return err
	}
	defer leave()
	write, err := decodeWrite(body)
	if err != nil {
		return err
	}
	once, err := s.onceFor(c, write)
	if err != nil {
		return err
	}
	written, err := once.do(c.ctx, func() (api.Written, error) { return s.write(c, write, once) })
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, written)
}

func decodeWrite(b *body) (api.Write, error) {
	sent := struct {
		Base string         `json:"base"`
		Ops  list[api.Edit] `json:"ops"`
	}{Ops: list[api.Edit]{field: "ops", limit: api.MaxCommitOps}}
	if err := b.decodeJSON(&sent); err != nil {
		return api.Write{}, err
	}
	write := api.Write{Base: sent.Base, Ops: sent.Ops.items}
	return write, edits.Clean(write)
}

func (s *Server) write(c *call, write api.Write, once once) (api.Written, error) {
	base, err := past.NewReader(s.meta, c.space).At(c.ctx, write.Base)
	if err != nil {
		return api.Written{}, err
	}
	if err := s.storeInline(c, write.Ops); err != nil {
		return api.Written{}, err
	}
	defer s.trail.Owe()
	if c.space.Live() {
		return s.writeLive(c, base, write.Ops, once)
	}
	// Translating in the space's turn keeps it to one large plan in memory.
	return inTurn(s, c, func() (api.Written, error) {
		plan, err := edits.Translate(c.ctx, base, write.Ops, time.Now())
		if err != nil {
			return api.Written{}, err
		}
		return s.tryPlan(c, plan, once)
	})
}

// storeInline gives each edit that brings its content a blob instead.
func (s *Server) storeInline(c *call, all []api.Edit) error {
	var inline []*api.Edit
	var files [][]byte
	for i, edit := range all {
		if edit.Content != nil {
			inline, files = append(inline, &all[i]), append(files, edit.Content)
		}
	}
	manifests, err := s.blobs.PutSmallFiles(c.ctx, c.space.ID, files)
	if err != nil {
		return err
	}
	for i, edit := range inline {
		edit.Blob, edit.Content = manifests[i], nil
	}
	return nil
}

// tryPlan commits a plan on the head as it first reads it, or is core.ErrStale.
func (s *Server) tryPlan(c *call, plan *edits.Plan, once once) (api.Written, error) {
	space, err := s.meta.Space(c.ctx, c.space.ID)
	if err != nil {
		return api.Written{}, err
	}
	// Any first try that this misses has moved the head.
	if first, err := once.recall(c.ctx); !errors.Is(err, core.ErrNotFound) {
		return first, err
	}
	if err := plan.Share(c.ctx, past.NewReader(s.meta, space).Head()); err != nil {
		return api.Written{}, err
	}
	view, err := s.readTree(c.ctx, space.ID, plan.Ops)
	if err != nil {
		return api.Written{}, err
	}
	if !sameHead(view.Space, space) {
		return api.Written{}, core.ErrStale
	}
	stamp := c.stamp(core.NewID[core.CommitID]())
	change, conflicts, err := s.decide(c.ctx, commit.Request{Stamp: stamp, Ops: plan.Ops}, view)
	for err == nil && conflicts != nil {
		if err = plan.Forgive(conflicts); err == nil {
			change, conflicts, err = s.decide(c.ctx, commit.Request{Stamp: stamp, Ops: plan.Ops}, view)
		}
	}
	if err != nil {
		return api.Written{}, err
	}
	written := api.Written{Version: past.VersionOf(space.ID, change.Seq, change.Commit), Nodes: plan.Nodes, Conflicts: []api.Clash{}}
	for i := range plan.Nodes {
		written.Ops = append(written.Ops, fmt.Sprintf("%d@%s", i, change.Commit))
	}
	if change.Receipt, err = once.receipt(written, stamp.Now); err != nil {
		return api.Written{}, err
	}
	return written, s.apply(c.ctx, space, change)
}
