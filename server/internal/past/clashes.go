package past

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// PageClashes is [Reader.Conflicts] for a space whose names do not tell them. List returns all that
// a commit left, always in one order.
func (r Reader) PageClashes(ctx context.Context, q Query, list func(seq int64) ([]api.Clash, error)) (api.Clashes, error) {
	s, c, err := r.begin(ctx, "conflicts", q)
	if err != nil {
		return api.Clashes{}, err
	}
	within, err := CleanPath(q.Path)
	if err != nil {
		return api.Clashes{}, err
	}
	all, err := list(s.seq)
	page := api.Clashes{Listing: api.Listing{Version: s.Version}, Conflicts: []api.Clash{}}
	for i, clash := range all {
		if int64(i) < c.After.Seq || !names.IsWithin(clash.Path, within) {
			continue
		}
		if len(page.Conflicts) == q.Limit {
			c.After = core.Cursor{Seq: int64(i)}
			page.Next = c.String()
			break
		}
		page.Conflicts = append(page.Conflicts, clash)
	}
	return page, s.Vouch(ctx, err)
}
