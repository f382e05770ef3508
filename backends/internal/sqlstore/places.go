package sqlstore

import (
	"cmp"
	"context"

	"github.com/craft-cloud/craft-cloud/core"
)

// stillHolds says that a row named state is its node's newest as of the commit $2. As a
// subquery of one value it is a single search, where a join might read all of the space.
const stillHolds = `state.seq = (
	SELECT seq FROM history WHERE space = $1 AND id = state.id AND seq <= $2 ORDER BY seq DESC LIMIT 1)`

// lastAtPlace finds the last live state that a place had seen by the commit $2. A place
// holds one node at a time, so any node that was there earlier had left by then.
const lastAtPlace = `FROM history
	WHERE space = $1 AND parent = folder AND name = called AND NOT deleted AND seq <= $2 ORDER BY seq DESC LIMIT 1`

var selectNamedAt = newSplitBatch(`
	WITH asked (folder, called) AS (VALUES {(?, ?)})
	SELECT `+nodeColumns+` FROM asked CROSS JOIN history AS state
	WHERE space = $1 AND (id, seq) = (SELECT id, seq `+lastAtPlace+`) AND `+stillHolds, `
	WITH asked (folder, called) AS (VALUES {(?, ?)})
	SELECT `+nodeColumns+` FROM asked, LATERAL (SELECT * `+lastAtPlace+`) AS state WHERE `+stillHolds)

const selectChildrenAt = `
	SELECT ` + nodeColumns + ` FROM history AS state
	WHERE space = $1 AND parent = $3 AND name > $4 AND NOT deleted AND seq <= $2 AND ` + stillHolds + `
	ORDER BY name LIMIT CAST($5 AS BIGINT)`

func (s *Store) NodesNamed(ctx context.Context, space core.SpaceID, seq int64, places []core.Place) ([]core.Node, error) {
	places = distinct(places, func(a, b core.Place) int { return cmp.Or(a.Parent.Compare(b.Parent), cmp.Compare(a.Name, b.Name)) })
	addPlace := func(values args, p *core.Place) args { return append(values, p.Parent[:], p.Name) }
	return fetchOfSpace(ctx, s, space, "find nodes by their past names", func(tx txn, states *[]core.Node) error {
		var state core.Node
		return inBatches(tx, selectNamedAt, args{space[:], seq}, places, addPlace,
			tx.scanning(nodeFields(&state), func() { *states = append(*states, state) }))
	})
}

func (s *Store) ChildrenAt(ctx context.Context, space core.SpaceID, seq int64, folder core.NodeID, after string, limit int) ([]core.Node, error) {
	return fetchOfSpace(ctx, s, space, "list a folder's past children", func(tx txn, states *[]core.Node) error {
		return collect(tx, selectChildrenAt, args{space[:], seq, folder[:], after, max(limit, 0)}, nodeFields, states)
	})
}
