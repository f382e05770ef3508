package wire

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/craft-cloud/craft-cloud/core"
)

func TestEveryCallCarriesEveryError(t *testing.T) {
	means := map[error]error{
		errors.New("plain"):                                nil,
		status.Error(codes.NotFound, "no such bucket"):     nil,
		context.DeadlineExceeded:                           core.ErrUnavailable, // the store's own, not the caller's
		errors.Join(core.ErrNotFound, core.ErrUnavailable): core.ErrUnavailable,
	}
	for _, err := range []error{core.ErrNotFound, core.ErrExists, core.ErrStale, core.ErrNoSpace, core.ErrUnavailable, core.ErrNewerFormat} {
		means[fmt.Errorf("wrapped: %w", err)] = err
	}
	store := new(spy)
	client := serveMeta(t, store)
	for _, name := range metaMethods() {
		for sent, want := range means {
			*store = spy{noise: newNoise(1), err: sent}
			_, _, got := callWithNoise(t.Context(), client, name, newNoise(2))
			if got == nil || got.Error() != "plugin: "+Inert(sent.Error()) || !errors.Is(errors.Unwrap(got), want) {
				t.Errorf("%s: %q arrives as %q, meaning %v", name, sent, got, errors.Unwrap(got))
			}
		}
	}
}
