package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/engine"
)

func (c *Client) idRequest(route string, ids api.IDList) request {
	r := jsonRequest(route, ids)
	r.known = *c.known.Load()
	return r
}

// Missing implements [engine.Remote].
func (c *Client) Missing(ctx context.Context, chunks []core.BlobID) (missing []core.BlobID, err error) {
	for len(chunks) > 0 {
		count := min(len(chunks), int(c.askLimit.Load()))
		answer, err := callJSON[api.Missing](ctx, c, c.idRequest("/v1/chunks/missing", api.IDList{IDs: chunks[:count]}))
		switch {
		case api.CodeOf(err) == api.CodeTooLarge && count > 1:
			c.askLimit.Store(int64(count / 2))
		case err != nil:
			return nil, err
		default:
			missing, chunks = append(missing, answer.Missing...), chunks[count:]
		}
	}
	return missing, nil
}

// Upload implements [engine.Remote]. Behind a proxy that refuses a batch for its
// size, it sends smaller ones from then on.
func (c *Client) Upload(ctx context.Context, blobs []core.Blob) error {
	for len(blobs) > 0 {
		count, size := c.nextBatch(blobs)
		err := c.limit.up.pass(ctx, func(ctx context.Context, t *turn) error {
			if err := t.claim(size); err != nil {
				return err
			}
			return c.call(ctx, c.batchRequest(blobs[:count], size), nil)
		})
		switch {
		case api.CodeOf(err) == api.CodeTooLarge && count > 1:
			c.batchLimit.Store(min(c.batchLimit.Load(), size/2))
		case err != nil:
			return err
		default:
			blobs = blobs[count:]
		}
	}
	return nil
}

// nextBatch says how many of the blobs go in one request: always at least one.
func (c *Client) nextBatch(blobs []core.Blob) (count int, size int64) {
	for _, blob := range blobs[:min(len(blobs), api.MaxIDs)] {
		framed := int64(api.FrameHeaderSize + len(blob.Data))
		if count > 0 && size+framed > c.batchLimit.Load() {
			break
		}
		count, size = count+1, size+framed
	}
	return count, size
}

func (c *Client) batchRequest(blobs []core.Blob, size int64) request {
	r := request{method: http.MethodPost, route: "/v1/batch", contentType: api.BatchContentType, known: *c.known.Load()}
	if size > api.MaxBatchBytes { // only the manifest of a huge file can be
		r.method, r.route, r.contentType = http.MethodPut, "/v1/manifests/"+blobs[0].ID.String(), "application/octet-stream"
		r.body = [][]byte{blobs[0].Data}
		return r
	}
	headers := make([]byte, 0, api.FrameHeaderSize*len(blobs))
	for _, blob := range blobs {
		headers = api.FrameHeader{Kind: blob.Kind, ID: blob.ID, Length: uint32(len(blob.Data))}.Append(headers)
		r.body = append(r.body, headers[len(headers)-api.FrameHeaderSize:], blob.Data)
	}
	return r
}

// Preview implements [engine.Remote].
func (c *Client) Preview(ctx context.Context, preview api.Preview) error {
	return c.call(ctx, jsonRequest("/v1/previews", preview), nil)
}

// Download implements [engine.Remote]. An answer that is cut short is followed up
// for as long as that brings more. If the server cut it at a damaged blob, it then says so.
func (c *Client) Download(ctx context.Context, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) error {
	for part := range slices.Chunk(ids, api.MaxIDs) {
		for wanted := (api.IDList{IDs: part, Unchecked: true}); len(wanted.IDs) > 0; {
			got := make(map[core.BlobID]bool, len(wanted.IDs))
			err := c.limit.down.pass(ctx, func(ctx context.Context, t *turn) error {
				r := c.idRequest("/v1/"+kind.String()+"s/download", wanted)
				r.turn = t
				err := c.call(ctx, r, func(body io.Reader) error {
					return readFrames(body, kind, func(blob core.Blob) error {
						err := each(blob)
						got[blob.ID] = got[blob.ID] || err == nil
						return err
					})
				})
				if errors.Is(err, errOutOfTurn) && len(got) > 0 {
					return io.ErrUnexpectedEOF // only the rest is asked for again
				}
				return err
			})
			if err == nil {
				break
			}
			rest := slices.DeleteFunc(slices.Clone(wanted.IDs), func(id core.BlobID) bool { return got[id] })
			cut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
			if wanted.Unchecked && errors.Is(err, engine.ErrDamagedData) && len(rest) > 0 {
				wanted.Unchecked = false // so that the server finds out if the damage is its own
			} else if !cut || len(rest) == len(wanted.IDs) {
				return err
			}
			wanted.IDs = rest
		}
	}
	return nil
}

type frameReader struct {
	*bufio.Reader
	data []byte
}

var frameReaders = sync.Pool{New: func() any { return &frameReader{Reader: bufio.NewReaderSize(nil, 64<<10)} }}

func readFrames(body io.Reader, kind core.BlobKind, each func(core.Blob) error) error {
	r := frameReaders.Get().(*frameReader)
	defer frameReaders.Put(r)
	r.Reset(body)
	defer r.Reset(nil)
	limit := uint32(chunker.MaxSize)
	if kind == core.BlobManifest {
		limit = manifest.MaxEncodedSize
	}
	for {
		var raw [api.FrameHeaderSize]byte
		if _, err := io.ReadFull(r, raw[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		header := api.ParseFrameHeader(raw)
		if header.Kind != kind || header.Length > limit {
			return fmt.Errorf("%w: a frame is not a %s", engine.ErrDamagedData, kind)
		}
		r.data = slices.Grow(r.data[:0], int(header.Length))[:header.Length]
		if _, err := io.ReadFull(r, r.data); err != nil {
			return fmt.Errorf("the download was cut short: %w", err)
		}
		if err := each(core.Blob{Kind: kind, ID: header.ID, Data: r.data}); err != nil {
			return err
		}
	}
}
