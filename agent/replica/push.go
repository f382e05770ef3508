package replica

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

const (
	// A push ends with the commit that takes it past either of these.
	pushOps   = api.MaxCommitOps
	pushBytes = 2 << 20
	// maxPushBytes cuts even a commit, to leave room in the frame for blobs.
	maxPushBytes = oplog.MaxFrameBytes - 2*oplog.InlineBytes - oplog.MaxOpBytes
)

// parcel is one push.
type parcel struct {
	ops    [][]byte
	last   core.OpID
	blobs  []entry // that the server may lack, manifests last
	inline []core.Blob
}

// push sends the outbox, one parcel at a time.
func (c *session) push(ctx context.Context) error {
	thorough, asOne := false, false
	for waits := 0; ; {
		v, err := c.await(ctx, func(v view) bool { return v.level && v.outbox > 0 && !v.held })
		if err != nil {
			return err
		}
		refusal := &oplog.Frame{Reason: oplog.ReasonReadOnly, Message: becauseReader}
		if !v.reader {
			if refusal, err = c.offer(ctx, thorough, asOne); err != nil {
				return err
			}
		}
		switch {
		case refusal == nil:
		case refusal.Reason == oplog.ReasonMissingBlob && !thorough:
			thorough = true
			continue
		case !slices.Contains([]oplog.Reason{oplog.ReasonInvalid, oplog.ReasonReadOnly, oplog.ReasonMissingBlob, oplog.ReasonQuota}, refusal.Reason):
			return c.dismissed(ctx, *refusal)
		default:
			if err = c.withdraw(ctx, *refusal); errors.Is(err, errWorthWaiting) {
				if asOne { // or else a later change may yet make the room
					c.waitForRoom(ctx, refusal.Message, v.outbox, waits)
					waits++
				}
				asOne = true
				continue
			} else if err == nil && refusal.Reason == oplog.ReasonReadOnly && !v.reader {
				return &mending{why: refusal.Message} // a new Welcome says what may be done
			}
		}
		if err == nil && waits > 0 {
			err = c.resume(ctx)
		}
		if thorough, asOne, waits = false, false, 0; err != nil {
			return err
		}
	}
}

// waitForRoom ends early if the outbox is no longer the one that was offered, since that may be by a delete.
func (c *session) waitForRoom(ctx context.Context, why string, offered, waits int) {
	delay := min(firstRetry<<min(waits, 10), lastRetry)
	c.update(func(v *view) {
		if v.outbox == offered {
			v.stuck, v.nextTry = api.Errorf(api.CodeQuotaExceeded, "%s", why), c.config.Now().Add(delay)
		}
	})
	ctx, cancel := context.WithTimeout(ctx, delay)
	defer cancel()
	_, _ = c.await(ctx, func(v view) bool { return v.outbox != offered }) // the next push meets any failure
}

// offer pushes the start of the outbox. It returns the refusal, or nil once the ops have come back.
func (c *session) offer(ctx context.Context, thorough, asOne bool) (*oplog.Frame, error) {
	var p parcel
	if err := c.with(ctx, lazily, func(s *store) error { p = s.pack(thorough, asOne); return nil }); err != nil || len(p.ops) == 0 {
		return nil, err
	}
	switch err := c.sendAhead(ctx, p); api.CodeOf(err) {
	case api.CodeQuotaExceeded:
		refusal, _ := errors.AsType[*api.Error](err)
		return &oplog.Frame{Reason: oplog.ReasonQuota, Message: refusal.Message}, nil
	case api.CodeMissingChunks, api.CodeForbidden: // the answer to the push says which op that concerns
	default:
		if err != nil {
			return nil, err
		}
	}
	if err := c.write(ctx, oplog.Frame{Kind: oplog.Push, Ops: p.ops, Blobs: p.inline}); err != nil {
		return nil, err
	}
	silence := time.NewTimer(c.patience)
	defer silence.Stop()
	for {
		v, next := c.watch()
		if v.outbox == 0 || v.firstOut.Counter > p.last.Counter {
			return nil, nil
		}
		select {
		case <-next:
		case refusal := <-c.refusals:
			return &refusal, nil
		case <-silence.C:
			return nil, errSilent
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// pack takes whole commits. Unless they go asOne, it stops before a file's second
// change, so that each of its versions has a place of its own in the server's history.
// To be thorough, it lists those blobs too that the server is believed to have.
func (s *store) pack(thorough, asOne bool) parcel {
	var p parcel
	saved, listed := map[core.NodeID]bool{}, map[core.BlobID]bool{}
	size := 0
	for rest := s.outbox; len(rest) > 0 && len(p.ops) < pushOps && size < pushBytes; {
		commit := rest[:commitLength(rest)]
		if rest = rest[len(commit):]; !asOne && slices.ContainsFunc(commit, func(u unsent) bool { return saved[u.Node] && u.Kind != oplog.Move }) {
			break
		}
		for _, u := range commit {
			if len(p.ops) == oplog.MaxFrameOps || size > maxPushBytes {
				break
			}
			data := u.Encode()
			if p.ops, p.last, size = append(p.ops, data), u.ID, size+len(data); u.Content == nil {
				continue
			}
			saved[u.Node] = true
			parts, _ := s.content(u.Content.Manifest)
			for _, e := range parts {
				if (thorough || e.origin != fromServer) && !listed[e.id] {
					p.blobs, listed[e.id] = append(p.blobs, e), true
				}
			}
		}
	}
	slices.SortStableFunc(p.blobs, func(a, b entry) int { return int(a.kind) - int(b.kind) })
	if fitting := firstBatch(p.blobs, oplog.InlineBytes); len(fitting) == len(p.blobs) && sizeOf(fitting) <= oplog.InlineBytes {
		p.inline, p.blobs = s.blobs(p.blobs), nil
	}
	return p
}

func commitLength(outbox []unsent) int {
	if n := slices.IndexFunc(outbox, func(u unsent) bool { return u.seq != outbox[0].seq }); n >= 0 {
		return n
	}
	return len(outbox)
}

func sizeOf(entries []entry) (size int64) {
	for _, e := range entries {
		size += e.size
	}
	return size
}

// firstBatch ends with the blob that reaches the limit.
func firstBatch(entries []entry, limit int64) []entry {
	n := 0
	for ; n < min(len(entries), api.MaxIDs) && limit > 0; n++ {
		limit -= entries[n].size
	}
	return entries[:n]
}

// blobs passes over those that have left the cache, or are damaged.
func (s *store) blobs(entries []entry) (blobs []core.Blob) {
	for _, e := range entries {
		if data, cached := s.get(e.id); cached {
			blobs = append(blobs, core.Blob{Kind: e.kind, ID: e.id, Data: data})
		}
	}
	return blobs
}

// sendAhead uploads the content that is too much to travel with its ops.
func (r *Replica) sendAhead(ctx context.Context, p parcel) error {
	for rest := p.blobs; len(rest) > 0; {
		batch := firstBatch(rest, batchBytes)
		rest = rest[len(batch):]
		var blobs []core.Blob
		err := r.with(ctx, lazily, func(s *store) error { blobs = s.blobs(batch); return nil })
		if err == nil {
			err = r.uploadLacking(ctx, blobs)
		}
		if err == nil {
			err = r.keep(ctx, fromServer, blobs) // so that a session which is cut short has not sent them in vain
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendOrphans uploads the chunks that no op is taking along. The engine offers a file
// again if the server lacks a part of it, and commits nothing if the file is unchanged.
func (r *Replica) sendOrphans(ctx context.Context) {
	var p parcel
	err := r.with(ctx, lazily, func(s *store) error {
		p.blobs = s.entries(`origin = ? AND kind = ?`, onlyHere, core.BlobChunk)
		return nil
	})
	if err == nil {
		_ = r.sendAhead(ctx, p) // the engine's next question finds what is still missing
	}
}

// uploadLacking asks first, since all of a file that was saved offline is in the cache, however little of it is new.
func (r *Replica) uploadLacking(ctx context.Context, blobs []core.Blob) error {
	var chunks []core.BlobID
	for _, blob := range blobs {
		if blob.Kind == core.BlobChunk {
			chunks = append(chunks, blob.ID)
		}
	}
	missing, err := r.config.Server.Missing(ctx, chunks)
	if err != nil {
		return err
	}
	lacks := map[core.BlobID]bool{}
	for _, id := range missing {
		lacks[id] = true
	}
	return r.config.Server.Upload(ctx, slices.DeleteFunc(slices.Clone(blobs), func(blob core.Blob) bool { return blob.Kind == core.BlobChunk && !lacks[blob.ID] }))
}
