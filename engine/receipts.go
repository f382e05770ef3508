package engine

import (
	"context"
	"errors"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/plan"
)

var errNotWholeThere = errors.New("the server lacks a part of it")

// needsReceipt reports whether a step would take a file off this disk before the
// server has confirmed that it holds every byte. That a commit was accepted
// once does not prove it.
func (e *Engine) needsReceipt(step plan.Step) bool {
	if step.Op != plan.Evict {
		return false
	}
	local := e.trees.Local.Get(step.Node)
	return !local.Dir() && e.transfers.receipts[step.Node] != local.Manifest
}

// askForReceipts has the files that the server lacks a part of sent again.
func (e *Engine) askForReceipts(s *shipment) {
	contents := make([]core.BlobID, len(s.ids))
	for i, id := range s.ids {
		contents[i] = e.trees.Local.Get(id).Manifest
	}
	seen := e.journal.Seen
	e.jobs.spawn(func(context.Context) func() error {
		var partial map[core.BlobID]bool
		err := e.Remote.Delivered(s.ctx, seen.Seq)
		if err == nil {
			partial, err = s.Partial(s.ctx, contents)
		}
		if code := api.CodeOf(err); len(contents) == 1 && (code == api.CodeNotFound || code == api.CodeInternal) {
			partial, err = map[core.BlobID]bool{contents[0]: true}, nil
		}
		return func() error {
			for i, id := range s.ids {
				switch {
				case err != nil, seen.Epoch != e.journal.Seen.Epoch:
				case partial[contents[i]]:
					e.markUnread(id)
					e.tryAfresh(id, errNotWholeThere)
				default:
					e.transfers.receipts[id] = contents[i]
				}
			}
			return e.endJob(s, err)
		}
	})
}
