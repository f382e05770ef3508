package backup

import (
	"context"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

var errOlderDatabase = errors.New("it holds a backup with changes that this database does not know, which a new backup would destroy; " +
	"`restore` from it, or name a new folder")

// Head is a space's newest commit.
type Head struct {
	Space  core.SpaceID  `json:"space"`
	Seq    int64         `json:"seq"`
	Commit core.CommitID `json:"commit,omitzero"`
}

func (b *Backup) noteHeads(part core.Records) {
	b.Generation = max(b.Generation, part.Generation)
	for _, space := range part.Spaces {
		b.Heads = append(b.Heads, Head{space.ID, space.Head.Seq, space.Head.Commit})
	}
}

// checkKnownTo refuses a database that is older than the backup, or has gone another way.
func (b *Backup) checkKnownTo(ctx context.Context, meta core.MetaStore) error {
	if generation, err := meta.Generation(ctx); err != nil {
		return err
	} else if generation < b.Generation {
		return errOlderDatabase
	}
	for _, head := range b.Heads {
		if known, err := head.isKnownTo(ctx, meta); err != nil {
			return err
		} else if !known {
			return errOlderDatabase
		}
	}
	return nil
}

func (h Head) isKnownTo(ctx context.Context, meta core.MetaStore) (bool, error) {
	space, err := meta.Space(ctx, h.Space)
	if errors.Is(err, core.ErrNotFound) {
		return false, nil
	}
	if err != nil || h.Seq == 0 || space.Head.Commit == h.Commit {
		return true, err
	}
	if _, err := meta.FindCommit(ctx, h.Space, h.Commit); !errors.Is(err, core.ErrNotFound) {
		return true, err
	}
	// A removed space's commits are gone, and only the head tells how far it had come.
	users, err := meta.Users(ctx)
	return space.Head.Seq > h.Seq && !space.Live() && !slices.ContainsFunc(users, func(u core.User) bool { return u.Space == h.Space }), err
}
