package oplog

import (
	"cmp"
	"errors"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

// Revision is a content that a file shows, and the heads that it stands for.
// A save that was made from it supersedes those, and no others.
type Revision struct {
	*Content
	Heads []core.OpID
	// Overlap means that it was merged from edits to the same lines.
	Overlap bool
}

func (r Revision) latest() core.OpID { return r.Heads[len(r.Heads)-1] }

// Renamed is as [Op.Renamed].
func (r Revision) Renamed(rename func(core.OpID) core.OpID) Revision {
	return Revision{r.renamed(rename), renameAll(r.Heads, rename), r.Overlap}
}

// Encode returns the stored form.
func (r Revision) Encode() []byte {
	w := newWriter(opFormat)
	w.revision(r)
	return w.data
}

// DecodeRevision reads that.
func DecodeRevision(data []byte) (Revision, error) {
	r := newReader(data, opFormat)
	revision := r.revision()
	return revision, r.end()
}

func (w *writer) revision(r Revision) {
	if w.flag(r.Content != nil); r.Content != nil {
		w.content(r.Content)
	}
	w.opIDs(r.Heads)
	w.flag(r.Overlap)
}

func (r *reader) revision() (revision Revision) {
	if r.flag() {
		revision.Content = r.content()
	}
	revision.Heads, revision.Overlap = r.opIDs(), r.flag()
	return revision
}

// groups parts a file's heads into those that show as one: texts of one seed, and equal bytes.
func (h *heads) groups() [][]contentHead {
	var groups [][]contentHead
	bySeed := map[core.BlobID]int{}
	for _, head := range h.contents {
		if i, found := bySeed[head.Seed]; found && !head.Seed.IsZero() && len(groups[i]) < weave.MaxTexts {
			groups[i] = append(groups[i], head)
		} else {
			bySeed[head.Seed], groups = len(groups), append(groups, []contentHead{head})
		}
	}
	return joinEqual(groups)
}

// joinEqual makes one of the groups that have nothing but the same bytes.
func joinEqual(groups [][]contentHead) (joined [][]contentHead) {
	byBytes := map[core.BlobID]int{}
	for _, group := range groups {
		i, found := byBytes[group[0].Manifest]
		switch {
		case !sameBytes(group):
			joined = append(joined, group)
		case found:
			joined[i] = append(joined[i], group...)
		default:
			byBytes[group[0].Manifest], joined = len(joined), append(joined, group)
		}
	}
	for _, group := range joined {
		slices.SortFunc(group, func(a, b contentHead) int { return a.op.Compare(b.op) })
	}
	return joined
}

func sameBytes(group []contentHead) bool {
	return !slices.ContainsFunc(group, func(head contentHead) bool { return head.Manifest != group[0].Manifest })
}

// revisions returns what a file shows: its conflict copies, and last itself.
func (h *heads) revisions(texts Texts) (all []Revision, err error) {
	known := h.merges
	h.merges = nil
	for _, group := range h.groups() {
		latest, ids := group[len(group)-1], idsOf(group)
		if sameBytes(group) {
			all = append(all, Revision{Content: latest.Content, Heads: ids})
			continue
		}
		var merged Revision
		var failure error
		if i := slices.IndexFunc(known, func(r Revision) bool { return slices.Equal(r.Heads, ids) }); i >= 0 {
			merged = known[i]
		} else if merged, failure = merge(h.id, group, texts); failure != nil {
			all, err = append(all, latest.alone()), cmp.Or(err, failure)
			continue
		}
		if h.merges = append(h.merges, merged); merged.Content != nil {
			all = append(all, merged)
			continue
		}
		for _, head := range group {
			all = append(all, head.alone())
		}
	}
	slices.SortFunc(all, func(a, b Revision) int { return a.latest().Compare(b.latest()) })
	return all, err
}

func (head contentHead) alone() Revision {
	return Revision{Content: head.Content, Heads: []core.OpID{head.op}}
}

// merge gives no Content if the heads can never be merged: one is not what it claims, or together they are too long.
func merge(node core.NodeID, group []contentHead, texts Texts) (revision Revision, err error) {
	revision.Heads = idsOf(group)
	content, saved := *group[len(group)-1].Content, make([]weave.Text, len(group))
	for i, head := range group {
		data, err := texts.Read(head.Manifest)
		if err != nil {
			return Revision{}, err
		}
		saved[i], content.ModTime = weave.Text{Weave: head.Weave, Data: data}, max(content.ModTime, head.ModTime)
		if !weave.IsText(data) || errors.Is(saved[i].Check(), weave.ErrMismatch) {
			return revision, nil
		}
	}
	merged, overlap, err := weave.Merge(saved)
	if err != nil || len(merged.Data) > weave.MaxBytes {
		return revision, err
	}
	content.Version = derive[core.VersionID]("merge", node[:], Frontier(revision.Heads).Encode())
	content.Size, content.Weave = int64(len(merged.Data)), merged.Weave
	content.Manifest, err = texts.Write(merged.Data)
	revision.Content, revision.Overlap = &content, overlap
	return revision, err
}
