package live

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// Blame tells who wrote a node as a commit left it: each line of a text, and the ops of anything.
// It leaves the answer's Version to the caller.
func (h *Host) Blame(ctx context.Context, space core.Space, seq int64, id core.NodeID) (blame api.Blame, err error) {
	var n oplog.Node
	err = h.view(ctx, space, seq, func(state *oplog.State) {
		n, _ = state.Node(id)
		blame.Entry = entryOf(state, id)
	})
	if err != nil {
		return blame, err
	}
	story := &story{Host: h, space: space.ID, texts: newTexts(ctx, h.Blobs, space.ID), ops: map[core.OpID]told{}}
	if err := story.read(ctx, n, seq); err != nil {
		return blame, err
	}
	for _, op := range slices.Backward(story.order[max(len(story.order)-api.MaxPageEvents, 0):]) {
		blame.History = append(blame.History, api.Deed{Op: op})
	}
	if c := n.Revision.Content; c != nil && c.Size <= weave.MaxBytes && (!c.Seed.IsZero() || MergesOf(space).Match(n.Name)) {
		if blame.Lines, err = story.lines(ctx, n.Revision); err != nil {
			return blame, err
		}
	}
	return blame, story.sign(ctx, &blame)
}

// story is the ops of one node.
type story struct {
	*Host
	space core.SpaceID
	texts *texts
	ops   map[core.OpID]told
	order []core.OpID
}

// told is what a story keeps of an op. Weaves are large, so those that matter are read again.
type told struct {
	kind           oplog.Kind
	seq            int64
	device         core.DeviceID
	supersedes     []core.OpID
	manifest, seed core.BlobID
}

func (s *story) read(ctx context.Context, n oplog.Node, seq int64) error {
	if n.Revision.Content != nil { // The heads of a conflict copy are ops on its original.
		head, err := s.op(ctx, n.Revision.Heads[0])
		if err != nil {
			return err
		}
		n.ID = head.Node
	}
	return eachOp(0, seq, nodeLog(ctx, s.Meta, s.space, n.ID), func(logged core.LoggedOp) error {
		op, err := oplog.Decode(logged.Data)
		t := told{kind: op.Kind, seq: logged.Seq, device: logged.Device, supersedes: op.Contents}
		if op.Content != nil {
			t.manifest, t.seed = op.Content.Manifest, op.Content.Seed
		}
		s.ops[op.ID], s.order = t, append(s.order, op.ID)
		return err
	})
}

func (s *story) op(ctx context.Context, id core.OpID) (oplog.Op, error) {
	found, err := s.Meta.FindOps(ctx, s.space, []core.OpID{id})
	if err != nil {
		return oplog.Op{}, err
	}
	if len(found) == 0 {
		return oplog.Op{}, fmt.Errorf("the log of space %s lacks op %s", s.space, id)
	}
	return oplog.Decode(found[0].Data)
}

// line is the one that follows index others which op wrote. A zero op stands for the seed.
type line struct {
	op    core.OpID
	index int
}

// lines has none if the revision is no text.
func (s *story) lines(ctx context.Context, revision oplog.Revision) ([]api.BlamedLines, error) {
	data, err := s.texts.Read(revision.Manifest)
	if err != nil || !weave.IsText(data) {
		return nil, err
	}
	lines, head, text := visible(weave.Seed(data).Weave), revision.Heads[0], revision.Weave
	for len(text) > 0 {
		// Each line that has no author yet is one of this text, and then perhaps one of its seed.
		named := visible(text)
		for i, l := range lines {
			if l.op.IsZero() && l.index < len(named) {
				lines[i] = named[l.index]
			}
		}
		if head, text, err = s.seedOf(ctx, head); err != nil {
			return nil, err
		}
	}
	blamed := []api.BlamedLines{}
	for i, l := range lines {
		if _, known := s.ops[l.op]; !known {
			l.op = head
		}
		if last := len(blamed) - 1; last >= 0 && blamed[last].Op == l.op {
			blamed[last].Count++
		} else {
			blamed = append(blamed, api.BlamedLines{Line: i + 1, Count: 1, Deed: api.Deed{Op: l.op}})
		}
	}
	return blamed, nil
}

func visible(w weave.Weave) (lines []line) {
	for _, run := range w {
		for i := 0; i < run.Count && run.Visible(); i++ {
			lines = append(lines, line{run.Op, run.Start + i})
		}
	}
	return lines
}

// seedOf goes back from an edit to the revision that became its seed, and returns one of that
// revision's heads. It has no weave if it was saved whole, or was a merge that cannot be made again.
func (s *story) seedOf(ctx context.Context, edit core.OpID) (head core.OpID, _ weave.Weave, _ error) {
	seed := s.ops[edit].seed
	sameSeed := func(id core.OpID) bool { return s.ops[id].seed == seed }
	for !seed.IsZero() && slices.ContainsFunc(s.ops[edit].supersedes, sameSeed) {
		edit = s.ops[edit].supersedes[slices.IndexFunc(s.ops[edit].supersedes, sameSeed)]
	}
	heads := slices.DeleteFunc(slices.Clone(s.ops[edit].supersedes), func(id core.OpID) bool { return s.ops[id].manifest.IsZero() })
	if seed.IsZero() || len(heads) == 0 {
		return edit, nil, nil
	}
	if i := slices.IndexFunc(heads, func(id core.OpID) bool { return s.ops[id].manifest == seed }); i >= 0 {
		op, err := s.op(ctx, heads[i])
		if err != nil {
			return head, nil, err
		}
		return op.ID, op.Content.Weave, nil
	}
	saved := make([]weave.Text, len(heads))
	for i, id := range heads {
		op, err := s.op(ctx, id)
		if err != nil {
			return head, nil, err
		}
		saved[i].Weave = op.Content.Weave
		if saved[i].Data, err = s.texts.Read(op.Content.Manifest); err != nil {
			return heads[0], nil, s.texts.outage
		}
	}
	merged, _, _ := weave.Merge(saved) // Texts that do not merge give no weave.
	return heads[0], merged.Weave, nil
}

// sign fills in the deeds of a blame, which have only their ops.
func (s *story) sign(ctx context.Context, blame *api.Blame) error {
	var deeds []*api.Deed
	for i := range blame.History {
		deeds = append(deeds, &blame.History[i])
	}
	for i := range blame.Lines {
		deeds = append(deeds, &blame.Lines[i].Deed)
	}
	users, devices, commits := map[core.ReplicaID]string{}, map[core.DeviceID]string{}, map[int64]core.CommitRecord{}
	for _, deed := range deeds {
		users[deed.Op.Replica], devices[s.ops[deed.Op].device] = "", ""
	}
	if err := s.nameUsers(ctx, users); err != nil {
		return err
	}
	for batch := range slices.Chunk(slices.SortedFunc(maps.Keys(devices), core.DeviceID.Compare), core.MaxRecords) {
		named, err := s.Meta.DeviceNames(ctx, batch)
		if err != nil {
			return err
		}
		maps.Copy(devices, named)
	}
	for _, deed := range deeds {
		op := s.ops[deed.Op]
		if _, read := commits[op.seq]; !read {
			record, err := commitAt(ctx, s.Meta, s.space, op.seq)
			if err != nil {
				return err
			}
			commits[op.seq] = record
		}
		deed.Kind, deed.User, deed.Device, deed.Time = op.kind.String(), users[deed.Op.Replica], devices[op.device], commits[op.seq].Time
	}
	return nil
}

func (s *story) nameUsers(ctx context.Context, of map[core.ReplicaID]string) error {
	users, err := s.Meta.Users(ctx)
	if err != nil {
		return err
	}
	names := make(map[core.UserID]string, len(users))
	for _, user := range users {
		names[user.ID] = user.Name
	}
	for batch := range slices.Chunk(slices.SortedFunc(maps.Keys(of), core.ReplicaID.Compare), core.MaxRecords) {
		replicas, err := s.Meta.Replicas(ctx, s.space, batch)
		if err != nil {
			return err
		}
		for _, replica := range replicas {
			of[replica.ID] = names[replica.User]
		}
	}
	return nil
}
