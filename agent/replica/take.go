package replica

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// take takes in whole commits of the server's.
func (r *Replica) take(ctx context.Context, frame oplog.Frame) error {
	ops := make([]oplog.Op, len(frame.Ops))
	v, d := r.look(), lazily // an acknowledgement that is lost comes again
	for i, data := range frame.Ops {
		var err error
		if ops[i], err = oplog.Decode(data); err != nil {
			return err
		}
		if ops[i].ID.Replica != v.firstOut.Replica || ops[i].ID.Counter < v.firstOut.Counter {
			d = flushed
		}
	}
	blobs := slices.DeleteFunc(frame.Blobs, func(blob core.Blob) bool { return core.HashBlob(blob.Data) != blob.ID })
	return r.with(ctx, d, func(s *store) (refusal error) {
		s.put(fromServer, blobs...)
		news, deleted := false, map[core.NodeID]bool{}
		for i := 0; i < len(ops) && refusal == nil; i++ {
			var applied bool
			applied, refusal = s.take(ops[i], frame.Ops[i])
			if news = news || applied; applied && ops[i].Kind == oplog.Delete {
				deleted[ops[i].Node] = true
			}
		}
		if s.forgetDelivered(); news {
			s.tell(s.retelling(deleted, s.differences()))
		}
		if refusal == nil {
			s.At = frame.At // or else the commits come again, and what was taken of them is passed over
		}
		if len(s.unread) > 0 || s.overfull() {
			r.untidy.raise()
		}
		return refusal
	})
}

// take reports whether the op is new here.
func (s *store) take(op oplog.Op, data []byte) (applied bool, err error) {
	if op.ID.Replica == s.ID {
		var written oplog.Hash
		s.row(`SELECT hash FROM ledger WHERE replica = ? AND counter = ?`, []any{s.ID[:], op.ID.Counter}, fixed(written[:]))
		if written != oplog.HashOf(data) {
			return false, errCopied
		}
	}
	if len(s.outbox) > 0 && s.outbox[0].ID == op.ID {
		s.acknowledge()
	} else if err := s.ops.Apply(op); errors.Is(err, oplog.ErrKnown) {
		return false, nil
	} else if applied = err == nil; !applied {
		return false, err
	}
	if applied && op.ID.Replica == s.ID {
		s.setWithdrawn(op.ID, false) // an earlier push of it got through after all
	}
	s.exec(`INSERT INTO recent VALUES (NULL, ?)`, data)
	return applied, nil
}

func (s *store) setWithdrawn(id core.OpID, withdrawn bool) {
	s.exec(`UPDATE ledger SET withdrawn = ? WHERE replica = ? AND counter = ?`, withdrawn, id.Replica[:], id.Counter)
}

// acknowledge takes the first op out of the outbox.
func (s *store) acknowledge() {
	u := s.outbox[0]
	if u.ID.Counter <= s.opening {
		s.belated++
	}
	s.exec(`DELETE FROM outbox WHERE counter = ?`, u.ID.Counter)
	if s.outbox = s.outbox[1:]; u.Content == nil {
		return
	}
	parts, _ := s.content(u.Content.Manifest)
	for _, e := range parts {
		if e.origin != fromServer {
			s.mark(e, fromServer)
		}
	}
}

// forgetDelivered drops the commits that have no op left in the outbox.
func (s *store) forgetDelivered() {
	first := s.nextSeq()
	if len(s.outbox) > 0 {
		first = s.outbox[0].seq
	} else {
		s.outbox = nil
	}
	s.exec(`DELETE FROM submitted WHERE seq < ?`, first)
}
