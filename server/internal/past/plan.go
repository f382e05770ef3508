package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// Plan is what a restore or a rewind changes.
type Plan struct {
	before, after *tree
	// edits are ordered by node. A file that gets other content has the old version that it copies.
	edits  []commit.Edit
	left   int
	target *Target // nil for a restore
}

func newPlan(before, after *tree) (Plan, error) {
	p := Plan{before: before, after: after}
	for id, n := range after.nodes {
		if was := before.node(id); differs(was, n) {
			p.edits = append(p.edits, commit.Edit{Before: was, After: n})
		}
	}
	slices.SortFunc(p.edits, func(a, b commit.Edit) int { return a.After.ID.Compare(b.After.ID) })
	return p, checkSize(len(p.edits))
}

func differs(a, b *core.Node) bool {
	return a.Deleted != b.Deleted || a.Place != b.Place || a.Version.ID != b.Version.ID
}

func checkSize(nodes int) error {
	if nodes > core.MaxChangeNodes {
		return api.Errorf(api.CodeTooLarge, "this would change over %d files and folders, which is the limit for one step; do a folder at a time", core.MaxChangeNodes)
	}
	return nil
}

// IsEmpty reports whether the plan changes nothing.
func (p Plan) IsEmpty() bool { return len(p.edits) == 0 }

// Commit returns the commit that carries out a plan, or says why the space cannot take it.
func (r Reader) Commit(ctx context.Context, p Plan, stamp commit.Stamp) (core.ChangeSet, error) {
	change := commit.Record(stamp, r.space, p.edits)
	for i, edit := range p.edits {
		if v := &change.Nodes[i].Version; v.ID != edit.Before.Version.ID {
			v.ID, v.Previous, v.Device, v.Epoch = core.NewID[core.VersionID](), edit.Before.Version.ID, stamp.Device, change.Epoch
		}
	}
	if p.target != nil {
		// Overwrites that follow a rewind are a new run, with a checkpoint of their own.
		change.Tally = commit.WithoutRun(change.Tally)
	}
	if err := commit.CheckQuota(r.space, change.Tally); err != nil {
		return core.ChangeSet{}, err
	}
	return change, r.checkManifests(ctx, p, change.Manifests)
}

func (r Reader) checkManifests(ctx context.Context, p Plan, manifests []core.BlobID) error {
	for batch := range slices.Chunk(manifests, core.MaxRecords) {
		found, err := r.store.FindBlobs(ctx, r.space.ID, core.BlobManifest, batch)
		if err != nil {
			return err
		}
		intact := make(map[core.BlobID]bool, len(found))
		for _, entry := range found {
			intact[entry.ID] = !entry.Damaged
		}
		for _, id := range batch {
			if !intact[id] {
				edit := p.edits[slices.IndexFunc(p.edits, func(e commit.Edit) bool { return isLive(e.After) && e.After.Version.Manifest == id })]
				return api.Errorf(api.CodeNotFound,
					"the server's copy of that version of %q is damaged or gone, so nothing was changed; choose another version or time, and tell the admin", p.after.path(edit.After))
			}
		}
	}
	return nil
}

// Outcome describes the plan, for a space that stands at head.
func (p Plan) Outcome(head core.Position) api.Outcome {
	outcome := api.Outcome{Head: head, Counts: map[api.ChangeKind]int{}, Changes: []api.Change{}, Left: p.left}
	for _, edit := range p.edits {
		change := p.describe(edit)
		outcome.Counts[change.Kind]++
		if outcome.Changes = append(outcome.Changes, change); len(outcome.Changes) == 2*api.MaxOutcomeChanges {
			outcome.Changes = firstByPath(outcome.Changes)
		}
	}
	outcome.Changes = firstByPath(outcome.Changes)
	if p.target != nil {
		outcome.To, outcome.Inexact, outcome.Plan = p.target.Time, p.target.Inexact, p.digest()
	}
	return outcome
}

func firstByPath(changes []api.Change) []api.Change {
	slices.SortFunc(changes, func(a, b api.Change) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Kind, a.Kind)) })
	return changes[:min(len(changes), api.MaxOutcomeChanges)]
}

func (p Plan) describe(edit commit.Edit) api.Change {
	was, is := edit.Before, edit.After
	if is.Deleted {
		return api.Change{Kind: api.ChangeTrashed, Path: p.before.path(was)}
	}
	change := api.Change{Kind: api.ChangeMoved, Path: p.after.path(is)}
	switch {
	case was.Deleted:
		change.Kind = api.ChangeRestored
	case was.Version.ID != is.Version.ID:
		change.Kind = api.ChangeReverted
	}
	if !was.Deleted && was.Place != is.Place {
		change.From = p.before.path(was)
	}
	return change
}

// digest covers which nodes change and into what. It leaves out what they hold now, or a
// file that is saved all the time would keep a rewind from ever being confirmed.
func (p Plan) digest() string {
	hash := blake3.New()
	for _, edit := range p.edits {
		n := edit.After
		if n.Deleted {
			fmt.Fprintf(hash, "%s\n", n.ID[:])
		} else {
			fmt.Fprintf(hash, "%s+%s%s%s\n", n.ID[:], n.Parent[:], n.Version.Manifest[:], n.Name)
		}
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// Recall returns what a commit changed, for a client that lost the answer. It lacks the nodes
// that have changed again since.
func (r Reader) Recall(ctx context.Context, seq int64) (Plan, error) {
	p := Plan{before: r.treeAt(seq - 1), after: r.treeAt(seq)}
	passed := errors.New("past the commit")
	err := r.scan(ctx, changedAfter(seq-1), func(page []core.Node) error {
		return r.compare(ctx, p.after, p.before, page, func(is, was *core.Node) error {
			if is.Seq > seq {
				return passed
			}
			if was != nil {
				p.edits = append(p.edits, commit.Edit{Before: was, After: is})
			}
			return nil
		})
	})
	if errors.Is(err, passed) {
		return p, nil
	}
	return p, err
}
