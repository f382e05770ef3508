package cli

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/server/internal/collect"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

// startPatience is how long a start waits for the list of a blob store that gives no cause for doubt.
const startPatience = 3 * time.Second

// reconcileAtStart flags what the blob store lacks, since either store may have been put back
// from a copy. Unless the database is behind, a long list is finished in the background.
func reconcileAtStart(ctx context.Context, pair *stores.Pair, log hclog.Logger, background *sync.WaitGroup) error {
	behind, err := collect.IsBehind(ctx, pair.Meta, pair.Blobs)
	if err != nil {
		return err
	}
	if behind {
		log.Warn("the database is an older copy, so gc will refuse it; if it is to stay, run `gc --adopt` and `verify`")
		return reconcile(ctx, pair, log)
	}
	done := make(chan struct{})
	background.Go(func() {
		defer close(done)
		if err := reconcile(ctx, pair, log); err != nil && ctx.Err() == nil {
			log.Error("cannot check the database against the blob store; the daily gc tries again", "error", err)
		}
	})
	select {
	case <-done:
	case <-time.After(startPatience):
	}
	return nil
}

func reconcile(ctx context.Context, pair *stores.Pair, log hclog.Logger) error {
	lost, err := collect.Reconcile(ctx, pair.Meta, pair.Blobs, pair.Mark)
	warnOfLost(log, lost)
	return err
}

func warnOfLost(log hclog.Logger, packs int) {
	if packs > 0 {
		log.Warn("packs are gone or cut short, and flagged for agents to send again; `verify` names the files", "packs_lost", packs)
	}
}
