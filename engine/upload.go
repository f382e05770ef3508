package engine

import (
	"context"
	"errors"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
)

// upload reads files, and sends what the server lacks of them.
func (e *Engine) upload(s *shipment) {
	t, ids, started := e.trees, s.ids, e.Now()
	sources := make([]transfer.Source, len(ids))
	for i, id := range ids {
		sources[i] = transfer.Source{Path: t.LocalPath(id), Stat: t.Local.Get(id).Stat, DespiteWriter: e.despiteWriter(id, started), Preview: e.previewOf(id)}
		if remote := t.Remote.Get(id); remote != nil && e.problems.freshTries[id] == 0 {
			sources[i].Known = remote.Manifest
		}
	}
	lane := s.Lane
	if e.restraint != "" {
		lane = lane.Dry()
	}
	e.jobs.spawn(func(context.Context) func() error {
		results, err := lane.Send(s.ctx, sources)
		return func() error {
			if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Storage != nil && len(ids) == 1 {
				e.turnAway(ids[0], shortage{storage: true, refused: sources[0].Stat, room: refusal.Storage.Limit, unmeasured: true})
				e.tryAfresh(ids[0], err)
			}
			if err != nil {
				return e.endJob(s, err)
			}
			for i, sent := range results {
				id, source := ids[i], sources[i]
				switch local := t.Local.Get(id); {
				case local == nil || local.Stat != source.Stat: // it has changed again
				case sent.Err != nil:
					e.stumble(id, sent.Err, source.Path)
				default:
					t.Local.Put(id, e.withContent(id, *local, sent.ID, started))
					e.unsaved.files = append(e.unsaved.files, FileChunks{source.Stat.ID, sent.Manifest})
					e.problems.clear(id)
				}
			}
			return e.endJob(s, nil)
		}
	})
}
