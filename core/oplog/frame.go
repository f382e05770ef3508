package oplog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Conn carries the frames of one session, each whole and in order. One goroutine may read while another writes.
type Conn interface {
	Read(ctx context.Context) ([]byte, error)
	Write(ctx context.Context, frame []byte) error
	Close() error
}

// The limits on a frame.
const (
	MaxFrameBytes = 16 << 20
	MaxFrameOps   = 10_000
	// InlineBytes is the most content that travels in a frame, beside its ops.
	InlineBytes   = 1<<20 + 4<<10
	maxFrameBlobs = 10_000
	frameFormat   = 1
)

// FrameKind says what a frame is for. The numbers are sent.
type FrameKind uint8

// The frames, with the fields that each uses.
const (
	// Hello opens a session: Replica, and At for the last commit that the client has taken in.
	Hello FrameKind = 1
	// Welcome answers it, and comes again if Scope or Merges change. At is the head.
	Welcome FrameKind = 2
	// Push offers Ops, with Blobs that they need. All are committed or none, and the
	// client sends no other until Committed has brought them back, or Refused has come.
	Push FrameKind = 3
	// Committed forwards the Ops of the durable commits up to At, in order, perhaps with
	// Blobs. With More, the next Committed goes on with the same commit.
	Committed FrameKind = 4
	// Refused answers a Push: Reason, Message, and the first Op that was at fault.
	Refused FrameKind = 5
	// AskDigest has the server send Digested.
	AskDigest FrameKind = 6
	// Digested follows the Committed for At: the Digest of all ops up to there.
	Digested FrameKind = 7
	// Bye ends a session: Reason, Message.
	Bye FrameKind = 8
	// Ping is answered with Pong, by either side.
	Ping FrameKind = 9
	Pong FrameKind = 10
)

// Reason is stable, for programs to match.
type Reason string

// Why a Push is refused, or a session ends.
const (
	ReasonInvalid     Reason = "invalid"
	ReasonReadOnly    Reason = "read_only"
	ReasonMissingBlob Reason = "missing_blob"
	ReasonQuota       Reason = "quota_exceeded"
	// ReasonUnavailable says nothing against the ops. Send them again later.
	ReasonUnavailable Reason = "unavailable"
	// ReasonDuplicate means that the server has another op with that ID, so the replica has been copied.
	ReasonDuplicate Reason = "duplicate_replica"
	ReasonUnbound   Reason = "unbound_replica"
	ReasonForeign   Reason = "foreign_replica"
	ReasonRevoked   Reason = "revoked"
	// ReasonDiverged means that the server lacks the client's commit, as after a restore.
	ReasonDiverged Reason = "diverged"
	// ReasonBehind means that a new base is less to fetch than the ops.
	ReasonBehind Reason = "behind"
)

// Frame is one message of a session.
type Frame struct {
	Kind    FrameKind
	Replica core.ReplicaID
	At      core.Position
	Scope   core.Scope
	Merges  Merges
	Ops     [][]byte // encoded
	Blobs   []core.Blob
	More    bool
	Digest  Digest
	Op      core.OpID
	Reason  Reason
	Message string
}

// Encode writes every field, since an empty one takes a byte or so.
func (f *Frame) Encode() []byte {
	w := newWriter(frameFormat)
	w.number(int64(f.Kind))
	w.replica(f.Replica)
	w.position(f.At)
	w.text(string(f.Scope))
	w.count(len(f.Merges))
	for _, pattern := range f.Merges {
		w.text(pattern)
	}
	w.count(len(f.Ops))
	for _, op := range f.Ops {
		w.bytes(op)
	}
	w.count(len(f.Blobs))
	for _, blob := range f.Blobs {
		w.number(int64(blob.Kind))
		w.raw(blob.ID[:])
		w.bytes(blob.Data)
	}
	w.flag(f.More)
	w.count(len(f.Digest))
	for _, author := range slices.SortedFunc(maps.Keys(f.Digest), core.ReplicaID.Compare) {
		sum := f.Digest[author]
		w.replica(author)
		w.number(sum.Count)
		w.raw(sum.Hash[:])
	}
	w.opID(f.Op)
	w.text(string(f.Reason))
	w.text(f.Message)
	return w.data
}

// DecodeFrame reads a frame, whose Ops and Blobs are then parts of data. It checks neither.
func DecodeFrame(data []byte) (f Frame, err error) {
	if len(data) > MaxFrameBytes {
		return f, fmt.Errorf("a frame is over %d bytes", MaxFrameBytes)
	}
	r := newReader(data, frameFormat)
	f.Kind, f.Replica, f.At, f.Scope = FrameKind(r.atMost(int(Pong))), r.replica(), r.position(), core.Scope(r.text())
	for range r.few(maxMerges, "patterns") {
		f.Merges = append(f.Merges, r.text())
	}
	for range r.few(MaxFrameOps, "ops") {
		f.Ops = append(f.Ops, r.bytes())
	}
	for range r.few(maxFrameBlobs, "blobs") {
		blob := core.Blob{Kind: core.BlobKind(r.atMost(int(core.BlobManifest)))}
		r.raw(blob.ID[:])
		blob.Data = r.bytes()
		f.Blobs = append(f.Blobs, blob)
	}
	f.More, f.Digest = r.flag(), Digest{}
	for range r.count(len(Hash{})) {
		author, sum := r.replica(), Checksum{Count: r.number()}
		r.raw(sum.Hash[:])
		f.Digest[author] = sum
	}
	f.Op, f.Reason, f.Message = r.opID(), Reason(r.text()), r.text()
	if f.Kind < Hello {
		r.fail()
	}
	if err := r.end(); err != nil {
		return Frame{}, fmt.Errorf("read a frame: %w", err)
	}
	return f, nil
}

func (w *writer) position(at core.Position) {
	w.raw(at.Epoch[:])
	w.number(at.Seq)
	w.raw(at.Commit[:])
	if w.flag(!at.Time.IsZero()); !at.Time.IsZero() {
		w.number(at.Time.UnixMicro())
	}
}

func (r *reader) position() (at core.Position) {
	r.raw(at.Epoch[:])
	at.Seq = r.number()
	if r.raw(at.Commit[:]); r.flag() {
		at.Time = time.UnixMicro(r.number()).UTC()
	}
	return at
}
