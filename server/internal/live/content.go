package live

import (
	"bytes"
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/core/weave"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// storeInline checks and stores a push's blobs as any upload.
func (s *space) storeInline(ctx context.Context, blobs []core.Blob) error {
	if len(blobs) == 0 {
		return nil
	}
	var batch []byte
	for _, blob := range blobs {
		batch = api.FrameHeader{Kind: blob.Kind, ID: blob.ID, Length: uint32(len(blob.Data))}.Append(batch)
		batch = append(batch, blob.Data...)
	}
	return s.Blobs.PutBatch(ctx, s.id, bytes.NewReader(batch), int64(len(batch)))
}

// checkWeaves makes sure that each edit of a text describes its bytes, or nobody could merge it.
func checkWeaves(ops []oplog.Op, texts *texts) error {
	for _, op := range ops {
		if op.Kind != oplog.EditText {
			continue
		}
		data, err := texts.Read(op.Content.Manifest)
		switch {
		case isLost(err):
			return missingContent(op)
		case err != nil:
			return err
		case !weave.IsText(data) || weave.Text{Weave: op.Content.Weave, Data: data}.Check() != nil:
			return refuse(oplog.ReasonInvalid, op.ID, "op %s: %v", op.ID, weave.ErrMismatch)
		}
	}
	return nil
}

func missingContent(op oplog.Op) error {
	return refuse(oplog.ReasonMissingBlob, op.ID, "this space has no file %s, so nothing was changed; upload it first", op.Content.Manifest)
}

func manifestsOf(ops []oplog.Op) (ids []core.BlobID) {
	for _, op := range ops {
		if op.Content != nil {
			ids = append(ids, op.Content.Manifest)
		}
	}
	return ids
}

func distinctBlobs(ids []core.BlobID) []core.BlobID {
	slices.SortFunc(ids, core.BlobID.Compare)
	return slices.Compact(ids)
}

// fileSizes returns the size of each of the files whose manifest the space has intact.
func fileSizes(ctx context.Context, index core.BlobIndex, space core.SpaceID, manifests []core.BlobID) (map[core.BlobID]int64, error) {
	sizes := map[core.BlobID]int64{}
	for batch := range slices.Chunk(distinctBlobs(manifests), core.MaxRecords) {
		found, err := index.FindBlobs(ctx, space, core.BlobManifest, batch)
		if err != nil {
			return nil, err
		}
		for _, entry := range found {
			if !entry.Damaged {
				sizes[entry.ID] = entry.Size
			}
		}
	}
	return sizes, nil
}

func (d *draft) checkContents(ctx context.Context, ops []oplog.Op) error {
	sizes, err := fileSizes(ctx, d.Meta, d.id, manifestsOf(ops))
	if err != nil {
		return err
	}
	for _, op := range ops {
		if op.Content == nil {
			continue
		}
		switch size, stored := sizes[op.Content.Manifest]; {
		case !stored:
			return missingContent(op)
		case size != op.Content.Size:
			return refuse(oplog.ReasonInvalid, op.ID, "op %s gives its file a size of %d bytes, but it has %d", op.ID, op.Content.Size, size)
		}
	}
	return nil
}

// checkArrivals makes sure of the content that the tree comes to show without any op bringing it,
// as when a move revives a file. It returns all that the commit must keep from being collected.
func (d *draft) checkArrivals(ctx context.Context, ops []oplog.Op, edits []commit.Edit) ([]core.BlobID, error) {
	claims := manifestsOf(ops)
	brought := map[core.BlobID]bool{}
	for _, id := range claims {
		brought[id] = true
	}
	var arrivals []core.BlobID
	files := map[core.BlobID]core.NodeID{}
	for _, edit := range edits {
		was, is := edit.Before, edit.After
		var needs []core.BlobID
		switch {
		case is.Kind != core.KindFile || is.Deleted:
		case was.Deleted || was.ID.IsZero():
			_, needs = d.replica.Heads(is.ID)
			needs = append(needs, is.Version.Manifest)
		case was.Version.Manifest != is.Version.Manifest:
			needs = []core.BlobID{is.Version.Manifest}
		}
		for _, id := range needs {
			if !brought[id] {
				arrivals, files[id] = append(arrivals, id), is.ID
			}
		}
	}
	sizes, err := fileSizes(ctx, d.Meta, d.id, slices.Clone(arrivals))
	if err != nil {
		return nil, err
	}
	for _, id := range arrivals {
		if _, stored := sizes[id]; !stored {
			blamed := ops[max(slices.IndexFunc(ops, func(op oplog.Op) bool { return op.Node == files[id] }), 0)]
			return nil, refuse(oplog.ReasonMissingBlob, blamed.ID,
				"this would bring back %.300q, whose content the space no longer has, so nothing was changed; upload the file again", d.replica.Path(files[id]))
		}
	}
	return append(claims, arrivals...), nil
}
