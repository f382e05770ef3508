package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server"
)

// checkHistory demands that what must be kept is, and that the tree at every kept
// commit is exact, with all of its content readable.
func (a *admin) checkHistory() {
	meta, space := a.host.meta, a.host.space.ID
	records, err := meta.ListCommits(a.ctx, space, 0, core.MaxRecords)
	must(err)
	checkpoints, err := meta.Checkpoints(a.ctx, space)
	must(err)
	if len(records) != len(a.ledger.commits) {
		fail("the server lists %d commits of %d", len(records), len(a.ledger.commits))
	}
	tree, read := map[core.NodeID]core.Node{}, map[core.BlobID]bool{}
	for i, record := range records {
		for _, node := range a.ledger.commits[i].Nodes {
			tree[node.ID] = node.Node
		}
		if !record.Thinned {
			a.checkTree(record.Seq, tree, read)
			continue
		}
		named := slices.ContainsFunc(checkpoints, func(c core.Checkpoint) bool { return c.Seq == record.Seq })
		if named || i == len(records)-1 || time.Since(records[i+1].Time) < a.options.Retention.All-time.Millisecond {
			fail("commit %d was thinned too soon", record.Seq)
		}
	}
	if report, err := server.Verify(a.ctx, meta, a.host.blobs); err != nil || report.Damaged > 0 || len(report.Files) > 0 {
		fail("verify found %+v, %v", report, err)
	}
}

func (a *admin) checkTree(seq int64, want map[core.NodeID]core.Node, read map[core.BlobID]bool) {
	nodes, err := a.host.meta.NodesAt(a.ctx, a.host.space.ID, seq, slices.Collect(maps.Keys(want)))
	must(err)
	kept := map[core.NodeID]core.Node{}
	for _, node := range nodes {
		kept[node.ID] = node
	}
	for id, node := range want {
		got, has := kept[id]
		if node.Deleted && has && !got.Deleted || !node.Deleted && (got.Seq != node.Seq || got.Version != node.Version) {
			fail("at commit %d the server has %+v, not %+v", seq, got, node)
		}
		if content := got.Version.Manifest; !content.IsZero() && !read[content] {
			read[content] = true
			_, err := a.host.readFile(content)
			must(err)
		}
	}
}

// readFile finds a content without the server's help.
func (h *host) readFile(content core.BlobID) (string, error) {
	encoded, err := h.readBlob(core.BlobManifest, content)
	if err != nil {
		return "", err
	}
	chunks, err := manifest.Decode(encoded)
	var text []byte
	for i := 0; err == nil && i < len(chunks); i++ {
		var data []byte
		data, err = h.readBlob(core.BlobChunk, chunks[i].ID)
		text = append(text, data...)
	}
	return string(text), err
}

func (h *host) readBlob(kind core.BlobKind, id core.BlobID) ([]byte, error) {
	entries, err := h.meta.FindBlobs(h.w.ctx, h.space.ID, kind, []core.BlobID{id})
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 {
		return nil, fmt.Errorf("a kept version has lost its %s", kind)
	}
	entry := entries[0]
	stored := make([]byte, entry.Length)
	if err := h.blobs.Get(h.w.ctx, packKey(entry.Pack), entry.Offset, stored); err != nil {
		return nil, err
	}
	if core.HashBlob(stored[1:]) != id {
		return nil, fmt.Errorf("a kept version's %s has other bytes", kind)
	}
	return stored[1:], nil
}

func packKey(pack core.PackID) core.Key {
	id := pack.String()
	return core.Key("packs/" + id[len(id)-2:] + "/" + id)
}
