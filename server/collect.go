package server

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/collect"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

type (
	// Retention is how much history is kept. The zero value keeps none.
	Retention = retention.Policy
	// CollectOptions adjust [Collect].
	CollectOptions = collect.Options
	// CollectReport is what [Collect] removed.
	CollectReport = collect.Report
)

// ErrStaleDatabase is how [Collect] refuses a database that is an older copy, or another server's.
var ErrStaleDatabase = collect.ErrStaleDatabase

// Collect applies retention and frees what nothing refers to, as the gc command does.
// It is safe beside servers, backups and other collectors.
func Collect(ctx context.Context, meta core.MetaStore, backend core.BlobBackend, options CollectOptions) (CollectReport, error) {
	return collect.Run(ctx, meta, backend, options)
}
