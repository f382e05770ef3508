package replica

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// spacePatience bounds a question that holds up the engine's round.
const spacePatience = 5 * time.Second

const (
	becauseReader    = "this account may only read the space for now; it syncs by itself once it may write"
	becauseOverLimit = "so much has been recorded offline that no more is; it syncs by itself once the server is reached"
)

func (r *Replica) overLimit(v view) bool {
	return v.offline != nil && (v.full || !v.stale.IsZero() && !r.config.Now().Before(v.stale))
}

// barred returns the refusal that every change gets for now, or nil.
func (r *Replica) barred() *api.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.view.reader:
		return &api.Error{Code: api.CodeForbidden, ReadOnly: true, Message: becauseReader}
	case r.overLimit(r.view):
		r.view.missed = true
		return &api.Error{Code: api.CodeForbidden, ReadOnly: true, Message: becauseOverLimit}
	}
	return nil
}

// Space implements [engine.Remote]. Without the server, it repeats the last answer.
func (r *Replica) Space(ctx context.Context) (api.Space, error) {
	var fresh api.Space
	err := r.look().offline
	if err == nil {
		patient, cancel := context.WithTimeout(ctx, spacePatience)
		defer cancel()
		fresh, err = r.config.Server.Space(patient)
	}
	r.mu.Lock()
	if err == nil {
		r.space = fresh
	} else {
		r.space.Damaged, r.view.missed = false, true
	}
	space := r.space
	r.mu.Unlock()

	// The session has the last word on who may write, since it is what tells of a change.
	space.Scope, space.ReadOnly = core.ScopeWrite, false
	if refusal := r.barred(); refusal != nil {
		space.ReadOnly, space.ReadOnlyBecause = true, refusal.Message
	}
	return space, ctx.Err()
}

// renew has the engine ask again about what it was refused.
func (s *store) renew() {
	s.Renewed = s.nextSeq()
	s.advance(s.Renewed, s.config.NewID())
}

// resume follows the end of an outage.
func (r *Replica) resume(ctx context.Context) error {
	var missed bool
	r.update(func(v *view) {
		missed, v.missed, v.offline, v.stuck, v.nextTry = v.missed, false, nil, nil, time.Time{}
	})
	if !missed {
		return nil
	}
	err := r.with(ctx, flushed, func(s *store) error {
		s.renew()
		return nil
	})
	if err != nil {
		r.update(func(v *view) { v.missed = true })
	}
	return err
}
