package api

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// MaxPreviewChunks is the most chunks in one [Preview].
const MaxPreviewChunks = 64

// Preview is the body of POST /previews. It tells other devices of a part of a file
// that is on its way up, so that they can fetch that part before the commit.
// It is only a hint: it may be lost, and the commit may never come.
type Preview struct {
	Upload
	Offset int64             `json:"offset"`
	Chunks manifest.Manifest `json:"chunks"` // which the space has, from Offset on
}

// Upload is one try at sending a file.
type Upload struct {
	Node    core.NodeID    `json:"node"`
	Parent  core.NodeID    `json:"parent"`
	Base    core.VersionID `json:"base,omitzero"` // the version that it is to follow
	Size    int64          `json:"size"`
	ModTime int64          `json:"mtime_ns"`
}

// End returns the offset after the last chunk.
func (p Preview) End() int64 { return p.Offset + p.Chunks.Size() }

// Check refuses a preview that no file could have.
func (p Preview) Check() error {
	if p.Node.IsZero() || len(p.Chunks) == 0 || len(p.Chunks) > MaxPreviewChunks {
		return Errorf(CodeInvalid, "a preview needs a node, and from 1 to %d chunks", MaxPreviewChunks)
	}
	for _, chunk := range p.Chunks {
		if chunk.Size == 0 || chunk.Size > chunker.MaxSize {
			return Errorf(CodeInvalid, "a chunk has from 1 to %d bytes, not %d", chunker.MaxSize, chunk.Size)
		}
	}
	if p.Size > manifest.MaxFileSize || p.Offset < 0 || p.Offset > p.Size || p.End() > p.Size {
		return Errorf(CodeInvalid, "a preview's chunks must lie within its size, which is at most %d", int64(manifest.MaxFileSize))
	}
	return nil
}
