package replica

import (
	"context"
	"fmt"
)

// Verdict is what was found to agree with the server.
type Verdict struct {
	// Ops are all that the space has, and OwnOps those that were checked against the ledger too.
	Ops, OwnOps int64
	// Blobs were hashed again. Damaged ones were dropped, to be fetched when they are needed.
	Blobs, Damaged int
}

// Verify compares digests with the server, and then checks the file against what is in memory,
// the ledger and its own hashes. A mismatch that a fresh base does not mend is [ErrDiverged].
func (r *Replica) Verify(ctx context.Context) (v Verdict, _ error) {
	if err := r.Flush(ctx); err != nil {
		return v, err
	}
	var blobs []entry
	err := r.with(ctx, lazily, func(s *store) error {
		stored := s.confirmed()
		digest := stored.Sums().Digest()
		if !s.agrees(digest) || !s.matchesLedger(stored) {
			return fmt.Errorf("%w: its ops are not those that the server and the ledger vouch for", ErrDamaged)
		}
		for _, sum := range digest {
			v.Ops += sum.Count
		}
		v.OwnOps, blobs = digest[s.ID].Count, s.entries(`TRUE`)
		return nil
	})
	for err == nil && len(blobs) > 0 {
		batch := firstBatch(blobs, batchBytes)
		blobs = blobs[len(batch):]
		err = r.with(ctx, lazily, func(s *store) error {
			for _, listed := range batch {
				e, cached := s.entry(listed.id)
				if !cached {
					continue
				}
				v.Blobs++
				if _, intact := s.bytes(e); !intact {
					v.Damaged, s.Stocked = v.Damaged+1, 0
				}
			}
			return nil
		})
	}
	return v, err
}
