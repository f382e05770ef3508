package past

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// A version's ID is hex: one digit that counts the digits of the commit's Seq, that Seq, and a
// hash of the space and the commit. So it needs no index, and one from another space or from a
// lost history is unknown. A short ID is its start.
const (
	versionDigits   = 32
	shortDigits     = 8
	shortHashDigits = 4
)

// VersionOf names what a commit left.
func VersionOf(space core.SpaceID, seq int64, commit core.CommitID) api.SpaceVersion {
	number := strconv.FormatInt(seq, 16)
	id := fmt.Sprintf("%x%s%x", len(number), number, blake3.Sum256(slices.Concat(space[:], commit[:])))
	return api.SpaceVersion(id[:versionDigits])
}

func (r Reader) versionOf(record core.CommitRecord) api.SpaceVersion {
	return VersionOf(r.space.ID, record.Seq, record.ID)
}

// seqOf reads the Seq in a full or short ID.
func seqOf(id string) (seq int64, isID bool) {
	if len(id) < shortDigits {
		return 0, false
	}
	digits, err := strconv.ParseUint(id[:1], 16, 4)
	if err != nil || len(id) < 1+int(digits)+shortHashDigits {
		return 0, false
	}
	number, err := strconv.ParseUint(id[1:1+digits], 16, 63)
	return int64(number), err == nil
}

// Head returns the version at which the space was read.
func (r Reader) Head() Snapshot {
	return r.snapshot(core.CommitRecord{ID: r.space.Head.Commit, Seq: r.space.Head.Seq})
}

// At returns the version that a name stands for: head, a full ID, a checkpoint or a short ID,
// tried in that order.
func (r Reader) At(ctx context.Context, name string) (Snapshot, error) {
	if name == api.Head {
		return r.Head(), nil
	}
	record, found, err := r.commitByID(ctx, strings.ToLower(name))
	if err != nil {
		return Snapshot{}, err
	}
	if !found || len(name) < versionDigits {
		switch named, err := r.commitAtCheckpoint(ctx, name); {
		case err == nil:
			record, found = named, true
		case api.CodeOf(err) == "":
			return Snapshot{}, err
		}
	}
	switch {
	case !found:
		return Snapshot{}, api.Errorf(api.CodeNotFound, "this space has no version or checkpoint %.120q; status gives its newest version", name)
	case record.Thinned:
		return Snapshot{}, thinned(r.versionOf(record))
	}
	return r.snapshot(record), nil
}

func (r Reader) commitByID(ctx context.Context, id string) (record core.CommitRecord, found bool, err error) {
	seq, isID := seqOf(id)
	if !isID {
		return record, false, nil
	}
	if record, err = r.commit(ctx, seq); errors.Is(err, core.ErrStale) {
		return record, false, nil
	}
	return record, strings.HasPrefix(string(r.versionOf(record)), id), err
}

func thinned(version api.SpaceVersion) error {
	return api.Errorf(api.CodeResyncRequired, "version %s is no longer kept; use a later one, and make a checkpoint of any that must last", version)
}

// Versioned gives checkpoints their versions.
func (r Reader) Versioned(ctx context.Context, checkpoints ...core.Checkpoint) ([]api.VersionedCheckpoint, error) {
	versioned := make([]api.VersionedCheckpoint, len(checkpoints))
	for i, checkpoint := range checkpoints {
		record, err := r.commit(ctx, checkpoint.Seq)
		if err != nil {
			return nil, err
		}
		versioned[i] = api.VersionedCheckpoint{Checkpoint: checkpoint, Version: r.versionOf(record)}
	}
	return versioned, nil
}
