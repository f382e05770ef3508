package oplog

import (
	"cmp"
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
	return Revision{new(r.renamed(rename)), renameAll(r.Heads, rename), r.Overlap}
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
	w.content(r.Content)
	w.opIDs(r.Heads)
	w.flag(r.Overlap)
}

func (r *reader) revision() Revision { return Revision{r.content(), r.opIDs(), r.flag()} }

// groups parts a file's heads into those that show as one: texts of one seed, and equal
// bytes. They are in the order of their latest heads.
func (h *heads) groups() (groups [][]contentHead) {
	for _, head := range h.contents {
		if i := slices.IndexFunc(groups, func(g []contentHead) bool { return g[0].Seed == head.Seed }); i >= 0 && !head.Seed.IsZero() {
			groups[i] = append(groups[i], head)
		} else {
			groups = append(groups, []contentHead{head})
		}
	}
	var joined [][]contentHead
	for _, group := range groups {
		if i := slices.IndexFunc(joined, func(g []contentHead) bool { return sameBytes(slices.Concat(g, group)) }); i >= 0 {
			joined[i] = append(joined[i], group...)
			slices.SortFunc(joined[i], func(a, b contentHead) int { return a.op.Compare(b.op) })
		} else {
			joined = append(joined, group)
		}
	}
	slices.SortFunc(joined, func(a, b []contentHead) int { return a[len(a)-1].op.Compare(b[len(b)-1].op) })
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
		revision := Revision{Content: group[len(group)-1].Content, Heads: idsOf(group)}
		if !sameBytes(group) {
			var failure error
			if i := slices.IndexFunc(known, func(r Revision) bool { return slices.Equal(r.Heads, revision.Heads) }); i >= 0 {
				revision = known[i]
			} else if revision, failure = merge(h.id, group, texts); failure != nil {
				err = cmp.Or(err, failure)
				all = append(all, group[len(group)-1].alone())
				continue
			}
			h.merges = append(h.merges, revision)
		}
		all = append(all, revision)
	}
	return all, err
}

func (head contentHead) alone() Revision {
	return Revision{Content: head.Content, Heads: []core.OpID{head.op}}
}

func merge(node core.NodeID, group []contentHead, texts Texts) (Revision, error) {
	content, saved := *group[len(group)-1].Content, make([]weave.Text, len(group))
	for i, head := range group {
		data, err := texts.Read(head.Manifest)
		if err != nil {
			return Revision{}, err
		}
		saved[i], content.ModTime = weave.Text{Weave: head.Weave, Data: data}, max(content.ModTime, head.ModTime)
	}
	merged, overlap, err := weave.Merge(saved)
	if err != nil {
		return Revision{}, err
	}
	ids := idsOf(group)
	content.Version = derive[core.VersionID]("merge", node[:], Frontier(ids).Encode())
	content.Size, content.Weave = int64(len(merged.Data)), merged.Weave
	content.Manifest, err = texts.Write(merged.Data)
	return Revision{&content, ids, overlap}, err
}
