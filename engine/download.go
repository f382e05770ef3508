package engine

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/transfer"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// rootDrafts is where downloads are put together. Each volume mounted in the
// folder has its own, since a rename cannot cross volumes.
const rootDrafts core.Path = names.Drafts

// download is a version that is whole and durable in a draft.
type download struct {
	path    core.Path
	stat    core.Stat
	content tree.Content
	chunks  manifest.Manifest
}

// draftPath returns where the draft goes for a node in the folder parent. It is
// named for the node, so a download that is cut short is found again.
func (e *Engine) draftPath(id, parent core.NodeID) core.Path {
	return e.draftFolder(parent).Join(id.String())
}

func (e *Engine) draftFolder(parent core.NodeID) core.Path {
	for above, local := range e.trees.LastSeen(parent) {
		if local.Stat.Mount {
			return e.trees.LocalPath(above).Join(string(rootDrafts))
		}
	}
	return rootDrafts
}

// makeDraftFolder never makes the root's private folder, whose absence means that the drive is gone.
func (e *Engine) makeDraftFolder(folder core.Path) error {
	private, _ := folder.Split()
	for _, path := range []core.Path{private, folder} {
		if path == names.Private {
			continue
		}
		if err := e.Disk.Mkdir(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// downloaded reports whether the server's version of a node is ready to land.
func (e *Engine) downloaded(id core.NodeID) bool {
	d, ready := e.transfers.ready[id]
	return ready && d.content == e.trees.Remote.Get(id).Content && d.path == e.draftPath(id, e.landingFolder(id))
}

func (e *Engine) landingFolder(id core.NodeID) core.NodeID {
	if local := e.trees.Local.Get(id); local != nil {
		return local.Parent
	}
	return e.trees.Remote.Get(id).Parent
}

func (t *transfers) discard(id core.NodeID) {
	delete(t.receipts, id)
	if d, ready := t.ready[id]; ready {
		folder, _ := d.path.Split()
		t.draftFolders[folder] = true
		delete(t.ready, id)
	}
}

// download fetches manifests, finds what this disk already has of them, and fetches the rest.
func (e *Engine) download(s *shipment) {
	ids := s.ids
	contents := make([]tree.Content, len(ids))
	var wanted []core.BlobID
	targets := make([]transfer.Target, len(ids))
	folders := map[core.Path]bool{}
	for i, id := range ids {
		remote := e.trees.Remote.Get(id)
		contents[i] = remote.Content
		targets[i] = transfer.Target{Draft: e.draftPath(id, e.landingFolder(id)), ModTime: remote.ModTime, Exec: remote.Exec}
		previewed := false
		if a := e.transfers.arrivalOf(id); a != nil {
			targets[i].Manifest, previewed = a.early.Manifest(remote.Manifest)
		}
		if !previewed {
			wanted = append(wanted, remote.Manifest)
		}
		// Where read-only protects a file, its download lands only once that is cleared.
		if local := e.trees.Local.Get(id); local != nil && !e.traits.ProtectsReadOnly {
			targets[i].Perm = local.Stat.Perm
		}
		e.transfers.discard(id)
		folder, _ := targets[i].Draft.Split()
		folders[folder], e.transfers.draftFolders[folder] = true, true
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		_ = e.makeDraftFolder(folder) // each draft in it will fail, and say why
	}
	e.jobs.spawn(func(ctx context.Context) func() error {
		manifests, err := s.Manifests(s.ctx, wanted)
		return func() error {
			if err != nil {
				return e.endJob(s, err)
			}
			for i := range targets {
				if m, fetched := manifests[contents[i].Manifest]; fetched {
					targets[i].Manifest = m
				}
			}
			spots, err := e.findChunks(ctx, targets)
			if err != nil {
				return e.endJob(s, err)
			}
			e.assemble(s, contents, targets, spots)
			return nil
		}
	})
}

func (e *Engine) findChunks(ctx context.Context, targets []transfer.Target) (map[core.BlobID]transfer.Spot, error) {
	var chunks []core.BlobID
	for _, target := range targets {
		for _, chunk := range target.Manifest {
			chunks = append(chunks, chunk.ID)
		}
	}
	found, err := e.State.FindChunks(ctx, chunks)
	spots := make(map[core.BlobID]transfer.Spot, len(found))
	for chunk, spot := range found {
		if id, present := e.trees.LocalFile(spot.File); present {
			spots[chunk] = transfer.Spot{Path: e.trees.LocalPath(id), Offset: spot.Offset}
		}
	}
	return spots, err
}

func (e *Engine) assemble(s *shipment, contents []tree.Content, targets []transfer.Target, spots map[core.BlobID]transfer.Spot) {
	ids := s.ids
	for i, id := range ids {
		targets[i].Early = e.adoptArrival(id, targets[i].Draft)
	}
	e.jobs.spawn(func(context.Context) func() error {
		results, err := s.Assemble(s.ctx, targets, spots)
		return func() error {
			for i, made := range results {
				if made.Err == nil {
					e.transfers.ready[ids[i]] = download{targets[i].Draft, made.Stat, contents[i], targets[i].Manifest}
					continue
				}
				e.stumble(ids[i], made.Err)
				if errors.Is(made.Err, core.ErrNoSpace) {
					_ = e.Disk.Remove(targets[i].Draft) // the room matters more than resuming
				}
			}
			return e.endJob(s, err)
		}
	})
}

// awaitsDraft reports whether the server has content for a node that has yet to land.
func (e *Engine) awaitsDraft(id core.NodeID) bool {
	remote, synced := e.trees.Remote.Get(id), e.trees.Synced.Get(id)
	return remote != nil && (synced == nil || synced.Content != remote.Content) && !e.staysAway(id)
}

// sweepDrafts removes the drafts that no node is waiting for. It must run with no
// transfer under way and nothing in holding.
func (e *Engine) sweepDrafts() {
	for _, folder := range slices.Sorted(maps.Keys(e.transfers.draftFolders)) {
		entries, _ := e.Disk.List(folder) // what cannot be swept only takes room
		kept := false
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name, junkSuffix) {
				kept = e.Disk.Remove(folder.Join(entry.Name)) != nil || kept
				continue
			}
			var id core.NodeID
			if id.UnmarshalText([]byte(entry.Name)) != nil {
				continue // not a draft
			}
			if e.awaitsDraft(id) || e.transfers.arrivalOf(id) != nil {
				kept = true
				continue
			}
			delete(e.transfers.ready, id)
			_ = e.Disk.Remove(folder.Join(entry.Name))
		}
		if !kept {
			delete(e.transfers.draftFolders, folder)
		}
	}
}
