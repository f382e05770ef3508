package sim

import (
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
			chunks, err := manifest.Decode(a.readBlob(core.BlobManifest, content))
			must(err)
			for _, chunk := range chunks {
				a.readBlob(core.BlobChunk, chunk.ID)
			}
		}
	}
}

// readBlob finds a blob without the server's help.
func (a *admin) readBlob(kind core.BlobKind, id core.BlobID) []byte {
	entries, err := a.host.meta.FindBlobs(a.ctx, a.host.space.ID, kind, []core.BlobID{id})
	if err != nil || len(entries) != 1 {
		fail("a kept version has lost its %s: %v", kind, err)
	}
	entry := entries[0]
	stored := make([]byte, entry.Length)
	must(a.host.blobs.Get(a.ctx, packKey(entry.Pack), entry.Offset, stored))
	if core.HashBlob(stored[1:]) != id {
		fail("a kept version's %s has other bytes", kind)
	}
	return stored[1:]
}

func packKey(pack core.PackID) core.Key {
	id := pack.String()
	return core.Key("packs/" + id[len(id)-2:] + "/" + id)
}
