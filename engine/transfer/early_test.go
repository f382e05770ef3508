package transfer_test

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// A later preview must never write over what an earlier one is remembered to have put there.
func TestPreviewsThatOverlapAreRefused(t *testing.T) {
	early := transfer.NewEarly("draft", 30)
	for _, step := range []struct {
		offset int64
		size   uint32
		want   bool
	}{{10, 10, true}, {10, 10, false}, {5, 6, false}, {19, 2, false}, {0, 30, false}, {20, 11, false}, {20, 10, true}, {0, 10, true}} {
		preview := api.Preview{Upload: api.Upload{Node: core.NodeID{1}, Size: 99}, Offset: step.offset, Chunks: manifest.Manifest{{Size: step.size}}}
		if got := early.Take(preview); got != step.want {
			t.Errorf("%d bytes at %d: got %v", step.size, step.offset, got)
		}
	}
	whole := manifest.Manifest{{Size: 10}, {Size: 10}, {Size: 10}}
	if _, found := early.Manifest(core.HashBlob(whole.Encode())); !found {
		t.Error("the previews did not spell out their manifest")
	}
	if _, found := early.Manifest(core.HashBlob(whole[1:].Encode())); found {
		t.Error("the previews passed for another manifest")
	}
}
