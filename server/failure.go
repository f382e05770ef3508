package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
)

// fail answers with an error. What is not meant for the client goes to the log.
func (s *Server) fail(c *call, err error) {
	log := s.log.With("method", c.r.Method, "path", c.r.URL.EscapedPath(), "user", c.user.Name)
	err = s.blame(c.ctx, err)
	refusal, meant := errors.AsType[*api.Error](err)
	silent := errors.Is(context.Cause(c.ctx), errStoreSilent)
	switch {
	case meant:
		log.Debug("refused", "error", err)
	case silent:
		s.outages.note(log, fmt.Errorf("%w: %w", errStoreSilent, err))
		refusal = refusalFor(errStoreSilent)
	case c.gone || c.ctx.Err() != nil:
		log.Debug("the client went away", "error", err)
		refusal = api.Errorf(api.CodeUnavailable, "the request was cancelled; try again")
	case errors.Is(err, core.ErrUnavailable) || errors.Is(err, core.ErrNoSpace):
		s.outages.note(log, err)
		refusal = refusalFor(err)
	default:
		log.Error("request failed", "error", err)
		refusal = refusalFor(err)
	}
	if c.status != 0 {
		return // The body is short of its length, so net/http breaks the connection.
	}
	if refusal.RetryAfter > 0 {
		c.w.Header().Set("Retry-After", strconv.Itoa(int(refusal.RetryAfter.Seconds())))
	}
	if refusal.Code == api.CodeUnauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = c.sendJSON(refusal.Code.Status(), refusal) // There is nobody left to tell.
}

func refusalFor(err error) *api.Error {
	if damage, ok := errors.AsType[*blobs.DamageError](err); ok {
		return api.Errorf(api.CodeInternal, "the server's copy of %s %s is damaged or lost; tell its admin", damage.Entry.Kind, damage.Entry.ID)
	}
	if errors.Is(err, core.ErrNoSpace) {
		return api.Errorf(api.CodeUnavailable, "the server has no storage space left; ask its admin to make room")
	}
	if errors.Is(err, core.ErrUnavailable) {
		refusal := api.Errorf(api.CodeUnavailable, "the server cannot reach its storage for now; try again")
		refusal.RetryAfter = time.Second
		return refusal
	}
	return api.Errorf(api.CodeInternal, "the server failed; its log says why")
}

// blame returns the stores' own fault in place of a verdict that rests on them. A
// database that was replaced knows no device, and a blob store that was has no pack.
func (s *Server) blame(ctx context.Context, err error) error {
	if _, damaged := errors.AsType[*blobs.DamageError](err); damaged {
		return cmp.Or(s.blobs.Check(ctx), err)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code.Status() == http.StatusUnauthorized {
		return cmp.Or(s.mark.CheckIndex(ctx, s.meta), err)
	}
	return err
}
