package api_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// The codes are spelt out because other programs match on them.
func TestEachCodeHasItsStatus(t *testing.T) {
	for code, want := range map[api.Code]int{
		"invalid": 400, "unauthorized": 401, "forbidden": 403, "not_found": 404, "timeout": 408,
		"conflict": 409, "missing_chunks": 409, "username_taken": 409, "resync_required": 410,
		"too_large": 413, "rate_limited": 429, "internal": 500, "unavailable": 503, "quota_exceeded": 507,
		"from_a_later_release": 500,
	} {
		if got := code.Status(); got != want {
			t.Errorf("%s has status %d, want %d", code, got, want)
		}
	}
}

func TestCodeOfSeesThroughWrapping(t *testing.T) {
	err := fmt.Errorf("upload: %w", api.Errorf(api.CodeTooLarge, "over %d MiB", 32))
	if api.CodeOf(err) != api.CodeTooLarge || err.Error() != "upload: over 32 MiB (too_large)" {
		t.Errorf("%q has the code %q", err, api.CodeOf(err))
	}
	for _, other := range []error{nil, errors.New("too_large")} {
		if code := api.CodeOf(other); code != "" {
			t.Errorf("%v has the code %q", other, code)
		}
	}
}
