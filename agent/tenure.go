package agent

import (
	"context"
	"io"
)

// tenure keeps the home's lock from one step of a call to the next.
type tenure struct{ held io.Closer }

type tenureKey struct{}

// KeepingLock is for one call. Once that has taken the home's lock it keeps it until
// release, so that an agent which is starting cannot come between its steps.
func KeepingLock(ctx context.Context) (_ context.Context, release func()) {
	t := &tenure{}
	return context.WithValue(ctx, tenureKey{}, t), func() {
		if t.held != nil {
			_ = t.held.Close() // so does the end of the process
		}
	}
}

// lock makes this process the only agent that works from the home.
func (h Home) lock(ctx context.Context) (io.Closer, error) {
	t, keeping := ctx.Value(tenureKey{}).(*tenure)
	if keeping && t.held != nil {
		return io.NopCloser(nil), nil
	}
	lock, err := h.awaitLock(ctx)
	if err != nil || !keeping {
		return lock, err
	}
	t.held = lock
	return io.NopCloser(nil), nil
}
