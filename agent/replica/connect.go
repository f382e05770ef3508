package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

const (
	firstRetry = time.Second
	lastRetry  = time.Minute
	// maxMendings is more than one cause can lead to. After so many in a row, the next waits as after a failure.
	maxMendings = 4
)

// ErrDiverged means that the server's digest differed, or never came, twice: the second time with a fresh base.
var ErrDiverged = errors.New("this device and the server do not hold the same changes")

// mending ends a session for something that is put right before the next.
type mending struct {
	why   string
	enrol bool
	base  trust
}

func (m *mending) Error() string { return m.why }

// trust is why a base is fetched, which says how far it is taken to follow from what is here.
type trust int

const (
	baseWillDo trust = iota
	behind           // it holds all that is here
	disputed         // it may hold other ops under the same IDs
	restored         // it has lost some
)

var errCopied = &mending{why: "the server has changes under this replica's ID that were not made here, as when it is a copy", enrol: true}

// connect keeps a session going, until a failure is one that trying again will not mend.
func (r *Replica) connect(ctx context.Context) {
	var due mending
	patience := firstPatience
	for failures, mendings := 0, 0; ; {
		began := time.Now()
		var err error
		if r.config.Vet != nil {
			err = r.config.Vet(ctx)
		}
		if err == nil {
			err = r.mend(ctx, &due)
		}
		if err == nil {
			err = r.converse(ctx, patience)
		}
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errSilent) {
			patience = min(2*patience, lastPatience) // a slow link needs longer for a large frame
		} else {
			patience = firstPatience
		}
		if time.Since(began) > lastRetry {
			failures, mendings = 0, 0
		}
		if m, ok := errors.AsType[*mending](err); ok {
			r.config.Log.Warn("starting the session afresh", "why", m.why)
			due.enrol, due.base = due.enrol || m.enrol, max(due.base, m.base)
			if mendings++; mendings <= maxMendings {
				r.update(func(v *view) { v.level = false })
				continue
			}
		}
		if !r.backOff(ctx, err, failures) {
			return
		}
		failures++
	}
}

// backOff reports whether to try again.
func (r *Replica) backOff(ctx context.Context, failure error, failures int) bool {
	if isLasting(failure) {
		r.update(func(v *view) { v.level, v.offline, v.lasting, v.nextTry = false, failure, failure, time.Time{} })
		return false
	}
	delay := min(firstRetry<<min(failures, 10), lastRetry) / 2
	delay += delay * time.Duration(r.config.NewID()[15]) / 256 // so that a team does not come back at once
	if refusal, ok := errors.AsType[*api.Error](failure); ok {
		delay = max(delay, min(refusal.RetryAfter, lastRetry))
	}
	select {
	case <-r.retry: // it was the try that has just failed that was asked for
	default:
	}
	if r.look().offline == nil {
		r.config.Log.Warn("offline; changes are recorded here, and sent once the server is back", "error", failure)
	}
	r.update(func(v *view) {
		v.level, v.offline, v.stuck, v.nextTry, v.failures = false, failure, nil, r.config.Now().Add(delay), v.failures+1
	})
	select {
	case <-time.After(delay):
	case <-r.retry:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func isLasting(err error) bool {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		code := refusal.Code
		return code == api.CodeUnauthorized || code == api.CodeNotFound || code == api.CodeForbidden && !refusal.ReadOnly
	}
	_, untrusted := errors.AsType[*client.CertificateError](err)
	return untrusted || errors.Is(err, client.ErrIncompatible) ||
		errors.Is(err, ErrDiverged) || errors.Is(err, ErrDamaged) || errors.Is(err, core.ErrNewerFormat)
}

// mend gets the replica the ID and the base that it lacks, or that are due.
func (r *Replica) mend(ctx context.Context, due *mending) error {
	var now standing
	if err := r.with(ctx, lazily, func(s *store) error { now = s.standing; return nil }); err != nil {
		return err
	}
	if due.enrol || now.ID.IsZero() {
		id, err := r.config.Server.Enrol(ctx)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.ReadOnly && r.look().outbox == 0 {
			id, err = core.ReplicaID{}, nil // reading needs none
		}
		if err == nil {
			err = r.with(ctx, flushed, func(s *store) error { s.rename(id); return nil })
		}
		if err != nil {
			return err
		}
		due.enrol = false
	}
	if due.base == baseWillDo && now.hasBase() {
		return nil
	}
	snapshot, at, err := r.config.Server.Base(ctx)
	if err != nil {
		return err
	}
	base, err := oplog.Load(snapshot)
	if err != nil {
		return fmt.Errorf("the server's base cannot be used: %w", err)
	}
	if base.Root() != r.config.Root {
		return api.Errorf(api.CodeNotFound, "the space was removed, and another now has its name")
	}
	if err := r.with(ctx, flushed, func(s *store) error { return s.adopt(base, snapshot, at, due.base) }); err != nil {
		return err
	}
	due.base = baseWillDo
	return nil
}
