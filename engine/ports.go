package engine

import (
	"context"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/engine/plan"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// Remote is the engine's only way to a space. It is safe for concurrent use.
// A refusal is an *api.Error.
//
// The argument known is the newest commit that the engine has heard of. If the
// space lacks it, the call fails with api.CodeResyncRequired and Diverged.
type Remote interface {
	transfer.Store
	// Tree returns the whole tree.
	Tree(ctx context.Context) (Changes, error)
	// Changes returns all that changed after since, even a folder that was deleted and
	// stands as it did. With wait, it may first wait a while for there to be something.
	Changes(ctx context.Context, since int64, known core.CommitID, wait bool) (Changes, error)
	// Commit submits operations, which are accepted or refused as one. It is safe
	// to repeat. If the remote merges them with other work, the result is a later change.
	Commit(ctx context.Context, commit api.Commit, known core.CommitID) (core.Position, error)
	// Delivered returns once the server has every commit that was accepted, and fails if one was withdrawn after seen.
	Delivered(ctx context.Context, seen int64) error
	// Space tells of the space's limits, of a burst of overwrites, and whether anything is damaged.
	Space(ctx context.Context) (api.Space, error)
	// Damaged returns the page of lost blobs that follows after. Uploading one repairs it.
	Damaged(ctx context.Context, kind core.BlobKind, after core.BlobID) (api.Damaged, error)
}

// Changes bring a tree to Head when applied in order. A node may come more than once.
type Changes struct {
	Head  core.Position
	Nodes []core.Node
	// Previews tell of other devices' uploads. Only a wait brings any, and each comes once.
	Previews []api.Preview
	// Withdrawals are in order. The remote accepts no commit from an engine that has yet to hear one.
	Withdrawals []Withdrawal
	// Renewed means that Space may have a new answer, and that what failed with [ErrAway] may work.
	Renewed bool
}

// State keeps what the engine knows between runs. One goroutine uses it.
type State interface {
	Load(ctx context.Context) (tree.Rows, Journal, error)
	// Save stores an update whole or not at all, and durably.
	Save(ctx context.Context, update Update) error
	// FindChunks says where on this disk those of the chunks were seen that were.
	// An answer may be out of date, or wrong.
	FindChunks(ctx context.Context, ids []core.BlobID) (map[core.BlobID]ChunkSpot, error)
}

// Update is what changed since the last Save.
type Update struct {
	Rows    tree.Rows
	Journal Journal
	// Files tells which chunks some files hold, in place of what was known of them.
	// They apply in order.
	Files []FileChunks
}

// FileChunks lists the chunks of a file on this disk. One that is gone has none.
type FileChunks struct {
	File   core.FileID
	Chunks manifest.Manifest
}

// ChunkSpot is where a file held a chunk.
type ChunkSpot struct {
	File   core.FileID
	Offset int64
}

// Journal is where the engine stands, and what it was about to do.
type Journal struct {
	// Seen is where the remote tree stands. It is zero until the first listing.
	Seen core.Position `json:"seen"`
	// Known is the newest commit heard of. It is ahead of Seen after one's own commit.
	Known core.CommitID `json:"known,omitzero"`
	// Stamp is the number that the folder carried when this was saved, or zero
	// if nothing has been agreed with it.
	Stamp uint64 `json:"stamp"`
	// Burst is as the server last told it, so that it can be reported offline too.
	Burst *Burst `json:"burst,omitempty"`

	Commit   *PendingCommit `json:"commit,omitempty"`
	Removals []Removal      `json:"removals,omitempty"`
}

// PendingCommit is a commit that may have been sent, and whose answer is not recorded.
type PendingCommit struct {
	ID  core.CommitID     `json:"id"`
	Ops []plan.Submission `json:"ops"`
}

// Removal is a file that may have been taken from its path, to be deleted or
// replaced. It is taken into the agent's own folder and checked there, so that a
// save in the last instant is never destroyed.
type Removal struct {
	Node core.NodeID `json:"node"`
	Old  core.Stat   `json:"old"` // the file that may be destroyed
	// Draft is where a replacement is, or would be. The file is exchanged with it, or else put beside it.
	Draft core.Path `json:"draft"`

	// For a replacement: the download, and what it is.
	New    core.Stat  `json:"new,omitzero"`
	Landed *tree.Node `json:"landed,omitempty"`
	// Chunks are set if New is so fresh that a save into the download would not show in it.
	Chunks manifest.Manifest `json:"chunks,omitempty"`
}
