package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/progress"
)

// File is a version that cannot be read.
type File struct {
	User     string         `json:"user,omitempty"`
	Space    string         `json:"space,omitempty"` // a live one, in place of User
	Path     string         `json:"path"`            // where the file is now, or last was
	Version  core.VersionID `json:"version"`
	Time     time.Time      `json:"time"`
	Standing Standing       `json:"standing"`
}

// Standing is what a version is to its file.
type Standing string

// The standings.
const (
	Current Standing = "current"
	Old     Standing = "old"
	Trashed Standing = "trashed" // the last version of a deleted file
)

func compareKey(state core.Node, key core.StateKey) int {
	return state.StateKey().Compare(key)
}

// checkVersions names each version whose manifest, or a chunk of that, is damaged or not indexed.
func (s *space) checkVersions(ctx context.Context) error {
	s.meter.Begin("Checking the history of "+s.title(), 0, progress.Records)
	var after core.StateKey
	var latest core.VersionID
	for {
		page, err := s.meta.ListHistory(ctx, s.id, after, core.MaxRecords)
		if err != nil || len(page) == 0 {
			return err
		}
		var doubtful []core.Node
		for _, state := range page {
			if state.Kind != core.KindFile || state.Version.ID == latest { // A move repeats the version.
				continue
			}
			latest = state.Version.ID
			s.report.Versions++
			if s.isDoubtful(state.Version.Manifest) {
				doubtful = append(doubtful, state)
			}
		}
		if err := s.judge(ctx, after, doubtful); err != nil {
			return err
		}
		after = page[len(page)-1].StateKey()
		s.meter.Advance(int64(len(page)))
	}
}

func (s *space) isDoubtful(manifest core.BlobID) bool {
	return s.inDoubt(core.BlobManifest, manifest) || len(s.doubts[manifest]) > 0
}

// judge reports those of the states, which follow after, that are still kept and cannot be read.
func (s *space) judge(ctx context.Context, after core.StateKey, states []core.Node) error {
	states, lackChunks, err := s.unreadableOf(ctx, states)
	if err != nil {
		return err
	}
	// The blobs of a state that has been thinned since are rightly gone.
	if states, err = s.stillKept(ctx, after, states); err != nil || len(states) == 0 {
		return err
	}
	// A chunk with no entry cannot be flagged. An agent that sends its manifest is asked for it.
	var incomplete []core.BlobEntry
	for _, state := range states {
		if manifest, lacks := lackChunks[state.Version.Manifest]; lacks {
			incomplete = append(incomplete, manifest)
		}
	}
	if err := s.flag(ctx, incomplete, true); err != nil {
		return err
	}
	return s.name(ctx, states)
}

// unreadableOf asks the index again about doubtful states. It also returns their manifests that list a chunk with no entry.
func (s *space) unreadableOf(ctx context.Context, states []core.Node) (_ []core.Node, lackChunks map[core.BlobID]core.BlobEntry, _ error) {
	var manifestIDs, chunkIDs []core.BlobID
	for _, state := range states {
		manifestIDs = append(manifestIDs, state.Version.Manifest)
		chunkIDs = append(chunkIDs, s.doubts[state.Version.Manifest]...)
	}
	manifests, err := s.find(ctx, core.BlobManifest, manifestIDs)
	if err != nil {
		return nil, nil, err
	}
	chunks, err := s.find(ctx, core.BlobChunk, chunkIDs)
	if err != nil {
		return nil, nil, err
	}
	absent := func(id core.BlobID) bool { return chunks[id].ID != id }
	states = slices.DeleteFunc(states, func(state core.Node) bool {
		manifest, indexed := manifests[state.Version.Manifest]
		return indexed && !manifest.Damaged &&
			!slices.ContainsFunc(s.doubts[manifest.ID], func(id core.BlobID) bool { return absent(id) || chunks[id].Damaged })
	})
	maps.DeleteFunc(manifests, func(id core.BlobID, _ core.BlobEntry) bool { return !slices.ContainsFunc(s.doubts[id], absent) })
	return states, manifests, nil
}

func (s *space) stillKept(ctx context.Context, after core.StateKey, states []core.Node) (kept []core.Node, _ error) {
	for len(states) > 0 {
		page, err := s.meta.ListHistory(ctx, s.id, after, core.MaxRecords)
		if err != nil || len(page) == 0 {
			return kept, err
		}
		after = page[len(page)-1].StateKey()
		for ; len(states) > 0 && compareKey(states[0], after) <= 0; states = states[1:] {
			if _, found := slices.BinarySearchFunc(page, states[0].StateKey(), compareKey); found {
				kept = append(kept, states[0])
			}
		}
	}
	return kept, nil
}

func (s *space) name(ctx context.Context, states []core.Node) error {
	var query core.TreeQuery
	for _, state := range states {
		query.Nodes = append(query.Nodes, state.ID)
	}
	view, err := s.meta.ReadTree(ctx, s.id, query)
	if err != nil {
		return fmt.Errorf("find the damaged files: %w", err)
	}
	nodes := map[core.NodeID]core.Node{}
	for _, node := range view.Nodes {
		nodes[node.ID] = node.Node
	}
	for _, state := range states {
		file := File{User: s.owner, Space: s.liveName, Version: state.Version.ID, Time: state.Changed, Standing: Current}
		// Deleted folders may form a loop.
		node, found := nodes[state.ID]
		for depth := 0; found && depth <= core.MaxDepth; depth++ {
			if file.Path = path.Join(node.Name, file.Path); node.Deleted {
				file.Standing = Trashed
			}
			node, found = nodes[node.Parent]
		}
		if nodes[state.ID].Version.ID != state.Version.ID {
			file.Standing = Old
		}
		file.Path = cmp.Or(file.Path, state.Name)
		s.report.Files = append(s.report.Files, file)
	}
	return nil
}
