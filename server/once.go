package server

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// receiptFormat is part of each receipt's key, so a release that stores another answer finds none of these.
const receiptFormat = "craft-cloud receipt 1\x00"

// once makes a write that has an Idempotency-Key happen only once. The zero value is for a write without.
type once struct {
	store   core.Trees
	space   core.SpaceID
	key     core.ReceiptKey
	request [32]byte
}

func (s *Server) onceFor(c *call, canonical api.Write) (once, error) {
	keys := c.r.Header.Values(api.HeaderIdempotencyKey)
	switch {
	case len(keys) == 0:
		return once{}, nil
	case len(keys) > 1 || keys[0] == "" || len(keys[0]) > api.MaxKeyBytes:
		return once{}, api.Errorf(api.CodeInvalid, "send one %s, of 1 to %d bytes", api.HeaderIdempotencyKey, api.MaxKeyBytes)
	}
	request, err := json.Marshal(canonical)
	key := slices.Concat([]byte(receiptFormat), c.device.ID[:], []byte(keys[0]))
	return once{store: s.meta, space: c.space.ID, key: blake3.Sum256(key), request: blake3.Sum256(request)}, err
}

// do answers as the first try did, or else writes. It asks again after a failure, as a first try
// that was still under way may be its cause.
func (o once) do(ctx context.Context, write func() (api.Written, error)) (api.Written, error) {
	if first, err := o.recall(ctx); !errors.Is(err, core.ErrNotFound) {
		return first, err
	}
	written, failure := write()
	if failure != nil {
		if first, err := o.recall(ctx); !errors.Is(err, core.ErrNotFound) {
			return first, err
		}
	}
	return written, failure
}

// recall returns the first try's answer, or core.ErrNotFound if none has been committed.
func (o once) recall(ctx context.Context) (first api.Written, _ error) {
	if o.store == nil {
		return first, core.ErrNotFound
	}
	receipt, err := o.store.FindReceipt(ctx, o.space, o.key, time.Now())
	switch {
	case err != nil:
		return first, err
	case receipt.Request != o.request:
		return first, api.Errorf(api.CodeConflict, "this %s was used for another request, so nothing was changed; give each write a key of its own", api.HeaderIdempotencyKey)
	}
	err = json.Unmarshal(receipt.Answer, &first)
	return first, err
}

// receipt is what goes into the write's commit.
func (o once) receipt(written api.Written, now time.Time) (*core.Receipt, error) {
	if o.store == nil {
		return nil, nil
	}
	answer, err := json.Marshal(written)
	return &core.Receipt{Key: o.key, Request: o.request, Answer: answer, Expires: now.Add(api.KeyLife)}, err
}
