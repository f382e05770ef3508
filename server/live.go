package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/past"
)

// Every replica that writes adds to each base and digest for good, so an account may enrol only so many.
const (
	enrolments      = 500
	enrolmentWindow = time.Hour
)

// liveRoutes are those that only a live space has.
func (s *Server) liveRoutes() map[string]methods {
	return map[string]methods{
		"replicas": {"POST": reads(onlyLive(s.enrol))},
		"base":     {"GET": reads(onlyLive(s.sendBase))},
		"log":      {"GET": reads(onlyLive(s.sendLog))},
		"live":     {"GET": reads(onlyLive(s.openSocket))},
		"blame":    {"GET": reads(onlyLive(s.blameFile))},
	}
}

var errNotLive = api.Errorf(api.CodeNotFound, "only a live space has this route, and this is a personal one; name a live space in /api/v1/spaces/NAME/")

func onlyLive(handle handler) handler {
	return func(c *call) error {
		if !c.space.Live() {
			return errNotLive
		}
		return handle(c)
	}
}

func (s *Server) newHost() *live.Host {
	return live.NewHost(live.Config{
		Meta: s.meta, Blobs: s.blobs, Log: s.log, Record: s.recordDerived,
		Apply: func(ctx context.Context, space core.Space, change core.ChangeSet) error {
			defer s.trail.Owe()
			return s.apply(ctx, space, change)
		},
		Failed: func(err error) {
			if errors.Is(err, core.ErrUnavailable) || errors.Is(err, core.ErrNoSpace) {
				s.outages.note(s.log, err)
			} else {
				s.log.Error("a live session failed", "error", err)
			}
		},
	})
}

// recordDerived counts what ops have done to a tree as the updates of a personal space are counted.
func (s *Server) recordDerived(ctx context.Context, stamp commit.Stamp, space core.Space, edits []commit.Edit) (core.ChangeSet, error) {
	request, view := commit.Request{Stamp: stamp}, core.TreeView{Space: space}
	for _, edit := range edits {
		if edit.Overwrites() {
			request.Ops = append(request.Ops, api.Op{Kind: api.OpUpdate, Node: edit.Before.ID, Base: edit.Before.Version.ID})
			view.Nodes = append(view.Nodes, core.SlottedNode{Node: *edit.Before})
		}
	}
	err := s.recallRun(ctx, &request, &view)
	return commit.RecordInRun(request, view.Space, edits), err
}

func (s *Server) enrol(c *call) error {
	now := time.Now()
	count, err := s.meta.AddCount(c.ctx, "enrol "+c.user.ID.String(), 1, now, enrolmentWindow)
	if err != nil {
		return err
	}
	if count.Value > enrolments {
		refusal := api.Errorf(api.CodeRateLimited, "this account has enrolled %d replicas within an hour; keep one for each folder, or try again later", enrolments)
		refusal.RetryAfter = max(count.Expires.Sub(now), time.Second)
		return refusal
	}
	replica := core.Replica{ID: core.NewID[core.ReplicaID](), Space: c.space.ID, User: c.user.ID, Device: c.device.ID, Created: now}
	if err := s.meta.Enrol(c.ctx, replica); err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, api.Enrolled{Replica: replica.ID})
}

func (s *Server) sendBase(c *call) error {
	if err := c.await(c.load.searches); err != nil {
		return err
	}
	defer c.load.searches.Release(1)
	defer s.rest.postpone()
	snapshot, at, err := s.snapshotInTurn(c)
	if err != nil {
		return err
	}
	position, err := json.Marshal(at)
	if err != nil {
		return err
	}
	c.w.Header().Set(api.HeaderBasePosition, string(position))
	c.describe("application/octet-stream", int64(len(snapshot)))
	_, err = c.Write(snapshot)
	return err
}

// snapshotInTurn counts as one call of the account's, since every member's commits wait for it.
func (s *Server) snapshotInTurn(c *call) ([]byte, core.Position, error) {
	done, err := c.load.share.Searches.Take(c.ctx, false)
	if err != nil {
		return nil, core.Position{}, err
	}
	defer done()
	return s.live.Snapshot(c.ctx, c.space.ID)
}

func (s *Server) sendLog(c *call) error {
	values, err := parseQuery(c.r.URL.RawQuery)
	if err != nil {
		return err
	}
	seq, badSeq := strconv.ParseUint(cmp.Or(values.Get("after_seq"), "0"), 10, 63)
	index, badIndex := strconv.ParseUint(cmp.Or(values.Get("after_index"), strconv.Itoa(math.MaxInt32)), 10, 31)
	if badSeq != nil || badIndex != nil {
		return api.Errorf(api.CodeInvalid, "after_seq and after_index must be whole numbers from 0 up, as the last op of a page has them")
	}
	return search(s, c, func(past.Reader) (api.LogPage, error) {
		ops, err := s.meta.ListOps(c.ctx, c.space.ID, core.OpCursor{Seq: int64(seq), Index: int(index)}, core.MaxRecords)
		page := api.LogPage{Ops: make([]api.LoggedOp, len(ops))}
		for i, op := range ops {
			page.Ops[i] = api.LoggedOp{Seq: op.Seq, Index: op.Index, Data: op.Data}
		}
		return page, err
	})
}

func (s *Server) conflicts(c *call) error {
	if !c.space.Live() {
		return paged(s, api.MaxPageEntries, past.Reader.Conflicts)(c)
	}
	return paged(s, api.MaxPageEntries, func(r past.Reader, ctx context.Context, q past.Query) (api.Clashes, error) {
		return r.PageClashes(ctx, q, func(seq int64) ([]api.Clash, error) { return s.live.Conflicts(ctx, c.space, seq) })
	})(c)
}

func (s *Server) blameFile(c *call) error {
	q, err := c.pageQuery(api.MaxPageEvents)
	if err != nil {
		return err
	}
	return search(s, c, func(r past.Reader) (api.Blame, error) {
		at, err := r.At(c.ctx, q.Version)
		if err != nil {
			return api.Blame{}, err
		}
		item, err := at.Find(c.ctx, q.Path)
		if err == nil && item.ID == c.space.Root {
			err = api.Errorf(api.CodeInvalid, "blame needs path, that of a file or folder")
		}
		var blame api.Blame
		if err == nil {
			blame, err = s.live.Blame(c.ctx, c.space, at.Seq(), item.ID)
		}
		blame.Version = at.Version
		return blame, at.Vouch(c.ctx, err)
	})
}
