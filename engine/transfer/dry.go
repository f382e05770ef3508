package transfer

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// Dry returns the lane as one whose Send reads and hashes, and lets nothing leave the disk.
func (l *Lane) Dry() *Lane {
	dry := *l
	dry.store = sink{l.store}
	return &dry
}

type sink struct{ Store }

func (sink) Missing(context.Context, []core.BlobID) ([]core.BlobID, error) { return nil, nil }
func (sink) Upload(context.Context, []core.Blob) error                     { return nil }
func (sink) Preview(context.Context, api.Preview) error                    { return nil }
