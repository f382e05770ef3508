package metatest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
)

// schema1 has three spaces: one with files, one with a folder, and one with nothing.
// #7 stands for an ID whose first byte is 7, and ##7 for such a hash.
const schema1 = `
	UPDATE blob_store SET id = #9;
	INSERT INTO spaces VALUES (#1, #2, #3, 2, #12, 200, 0), (#4, #2, #3, 0, NULL, 0, 0), (#5, #2, #3, 1, #11, 100, 0);
	INSERT INTO users VALUES (#6, 'ana', 'hash', TRUE, #1, 50);
	INSERT INTO devices VALUES (#7, #6, 'laptop', ##8, 60, 70, NULL);
	INSERT INTO commits VALUES (#1, 1, #11, 100, #7), (#1, 2, #12, 200, #7), (#5, 1, #11, 100, #7);
	INSERT INTO nodes VALUES
		(#1, 1, #21, 100, #2, 'A', 'a', 'file', FALSE, #31, NULL, ##41, 5000000000, 1, FALSE, #7, #3),
		(#1, 1, #22, 100, #2, 'B', 'b', 'file', FALSE, #32, NULL, ##41, 20, 1, FALSE, #7, #3),
		(#1, 2, #23, 200, #2, 'C', 'c', 'file', TRUE, #33, NULL, ##41, 300, 1, FALSE, #7, #3),
		(#5, 1, #24, 100, #2, 'D', 'd', 'dir', FALSE, NULL, NULL, NULL, 0, 0, FALSE, NULL, NULL);
	INSERT INTO history SELECT space, id, seq, changed, parent, name, kind, deleted,
		version, previous, manifest, size, mtime_ns, exec, device, epoch FROM nodes;
	INSERT INTO versions VALUES (#1, #31), (#1, #32), (#1, #33);
	INSERT INTO child_counts VALUES (#1, #2, 2), (#5, #2, 1);
	INSERT INTO packs VALUES (#51, #1, 'indexed', 1000, 80), (#52, #1, 'pending', 30, 90), (#53, #5, 'indexed', 7, 90);
	INSERT INTO blobs VALUES (#1, 2, ##41, #51, 16, 50, 20, 100)`

// FillSchema1 returns statements that fill a database of the first schema.
// The format is how its dialect writes bytes, given their %x.
func FillSchema1(format string) string {
	return regexp.MustCompile(`##?\d+`).ReplaceAllStringFunc(schema1, func(mark string) string {
		id := make([]byte, 16*strings.Count(mark, "#"))
		first, _ := strconv.ParseUint(strings.TrimLeft(mark, "#"), 10, 8) // The pattern admits only digits.
		id[0] = byte(first)
		return fmt.Sprintf(format, id)
	})
}

// WantSchema1Whole checks a store that was opened on what [FillSchema1] wrote.
func WantSchema1Whole(t *testing.T, store core.MetaStore) {
	ctx, space := t.Context(), core.SpaceID{1}
	want := func(got, want any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	var all core.Records
	for part, err := range store.Export(ctx) {
		must(t, err)
		all.Generation += part.Generation
		all.Spaces, all.Users = append(all.Spaces, part.Spaces...), append(all.Users, part.Users...)
		all.Packs, all.Commits = append(all.Packs, part.Packs...), append(all.Commits, part.Commits...)
		all.Nodes, all.History = append(all.Nodes, part.Nodes...), append(all.History, part.History...)
		all.Devices, all.Versions = append(all.Devices, part.Devices...), append(all.Versions, part.Versions...)
	}
	want([]int{len(all.Spaces), len(all.Devices), len(all.Packs), len(all.Commits), len(all.Nodes), len(all.History), len(all.Versions)},
		[]int{3, 1, 3, 3, 4, 4, 3})
	want(all.Generation, int64(0))
	want(all.Users, []core.User{{ID: core.UserID{6}, Name: "ana", PasswordHash: "hash", Admin: true, Space: space, Created: time.UnixMicro(50)}})
	want(all.Commits[0], core.CommitRecord{ID: core.CommitID{11}, Seq: 1, Time: time.UnixMicro(100), Device: core.DeviceID{7}})
	head := core.Position{Epoch: core.Epoch{3}, Seq: 2, Commit: core.CommitID{12}, Time: time.UnixMicro(200)}
	want(all.Spaces[0], core.Space{ID: space, Root: core.NodeID{2}, Head: head, Tally: core.Tally{Files: 2, Bytes: 5_000_000_020}})
	want([]core.Tally{all.Spaces[1].Tally, all.Spaces[2].Tally}, make([]core.Tally, 2))

	for i, bytes := range []int64{1030, 0, 7} {
		stored, err := store.StoredBytes(ctx, all.Spaces[i].ID)
		must(t, err)
		want(stored, bytes)
	}
	trash, err := store.ListNodes(ctx, space, core.NodeQuery{Limit: 10, OnlyDeleted: true})
	must(t, err)
	want(trash.Nodes, []core.Node{all.Nodes[2].Node})
	device, _, err := store.DeviceByToken(ctx, core.TokenHash{8})
	must(t, err)
	want(device.Access, core.Access{})
	children, err := store.ChildrenAt(ctx, space, 2, core.NodeID{2}, "", 10)
	must(t, err)
	want(children, []core.Node{all.Nodes[0].Node, all.Nodes[1].Node})
	manifest := core.BlobEntry{Kind: core.BlobManifest, ID: core.BlobID{41}, Pack: core.PackID{51}, Offset: 16, Length: 50, Size: 20}
	blobs, err := store.ListBlobs(ctx, space, core.BlobQuery{Kind: manifest.Kind, Limit: 10})
	must(t, err)
	want(blobs, []core.BlobRecord{{BlobEntry: manifest, Touched: time.UnixMicro(100)}})

	must(t, store.IndexPack(ctx, core.PackContents{Pack: core.PackID{52}, Store: core.StoreID{9}}))
	must(t, store.Apply(ctx, space, core.ChangeSet{Commit: core.CommitID{13}, Seq: 3, Epoch: head.Epoch, Manifests: []core.BlobID{manifest.ID}}))
}
