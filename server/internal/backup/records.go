package backup

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// pieceSize is about how much of an export is held at once.
const pieceSize = 4 << 20

// contents is what an export expects of a blob store.
type contents struct {
	spaces []core.Space
	packs  []core.Pack // the indexed ones
	index  packs.Index
}

func (c *contents) add(part core.Records) {
	c.spaces = append(c.spaces, part.Spaces...)
	for _, record := range part.Packs {
		if record.State == core.PackIndexed {
			c.packs = append(c.packs, record.Pack)
		}
	}
	for _, blob := range part.Blobs {
		c.index.Add(blob.BlobEntry)
	}
}

// writeRecords stores an export as the backup's pieces.
func (b *Backup) writeRecords(ctx context.Context, export iter.Seq2[core.Records, error], meter *progress.Meter) (contents, error) {
	c := contents{index: packs.Index{}}
	var buf bytes.Buffer
	zip, err := gzip.NewWriterLevel(&buf, gzip.BestSpeed)
	if err != nil {
		return c, err
	}
	flush := func() error {
		if err := zip.Close(); err != nil {
			return err
		}
		piece := Piece{Hash: core.HashBlob(buf.Bytes()), Size: int64(buf.Len())}
		b.Pieces = append(b.Pieces, piece)
		err := packs.Write(ctx, b.dir, piece.key(), buf.Bytes())
		buf.Reset()
		zip.Reset(&buf)
		return err
	}
	lines := json.NewEncoder(zip)
	for part, err := range export {
		if err == nil {
			err = lines.Encode(part)
		}
		if err == nil && buf.Len() >= pieceSize {
			err = flush()
		}
		if err != nil {
			return c, err
		}
		c.add(part)
		b.noteHeads(part)
		meter.Advance(int64(part.Len()))
	}
	return c, flush()
}

// records yields the export again, as one step of the meter.
func (b *Backup) records(ctx context.Context, meter *progress.Meter, step string) iter.Seq2[core.Records, error] {
	return func(yield func(core.Records, error) bool) {
		var total int64
		for _, piece := range b.Pieces {
			total += piece.Size
		}
		meter.Begin(step, total, progress.Bytes)
		for _, piece := range b.Pieces {
			lines, err := b.openPiece(ctx, piece)
			if err != nil {
				yield(core.Records{}, err)
				return
			}
			for lines.More() {
				var part core.Records
				if err := lines.Decode(&part); !yield(part, err) || err != nil {
					return
				}
			}
			meter.Advance(piece.Size)
		}
	}
}

func (b *Backup) openPiece(ctx context.Context, piece Piece) (*json.Decoder, error) {
	data, err := packs.Fetch(ctx, b.dir, blobs.Mark{}, piece.key(), make([]byte, piece.Size))
	if err != nil {
		return nil, err
	}
	if core.HashBlob(data) != piece.Hash {
		return nil, fmt.Errorf("the backup's file %s is damaged or gone, so it cannot be restored; use another copy, or run `backup` again", piece.key())
	}
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	lines := json.NewDecoder(zip)
	lines.DisallowUnknownFields() // so that a field renamed in core is not silently lost
	return lines, nil
}

func (b *Backup) readContents(ctx context.Context, meter *progress.Meter) (contents, error) {
	c := contents{index: packs.Index{}}
	for part, err := range b.records(ctx, meter, "Reading the backup") {
		if err != nil {
			return c, err
		}
		c.add(part)
	}
	if len(c.spaces) == 0 {
		return c, errors.New("the backup holds no account")
	}
	return c, nil
}
