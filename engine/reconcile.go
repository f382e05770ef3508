package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// relist replaces the remote tree with a full listing. If the server may have
// gone back in time, what was agreed with it no longer holds.
func (e *Engine) relist(ctx context.Context, wentBack bool) error {
	listing, err := e.Remote.Tree(ctx)
	if err != nil {
		return err
	}
	t, seen := e.trees, e.journal.Seen
	newEpoch := !seen.Epoch.IsZero() && listing.Head.Epoch != seen.Epoch
	listed := make(map[core.NodeID]core.Node, len(listing.Nodes))
	for _, node := range listing.Nodes {
		listed[node.ID] = node
	}
	var ahead []core.NodeID
	for _, id := range t.Remote.IDs() {
		node, found := listed[id]
		if !found {
			listing.Nodes = append(listing.Nodes, core.Node{ID: id, Deleted: true})
			continue
		}
		// This disk had caught up with a later state than the server now has.
		synced := t.Synced.Get(id)
		changedSince := node.Changed.After(seen.Time) || newEpoch && node.Version.Epoch == listing.Head.Epoch
		if !node.Deleted && t.Local.Has(id) && synced != nil && *synced == *t.Remote.Get(id) && !changedSince {
			ahead = append(ahead, id)
		}
	}
	if err := e.updateRemote(listing); err != nil {
		return err
	}
	if wentBack || newEpoch {
		e.Log.Warn("the server's history has changed, as after a restore; comparing every file, and deleting none")
		e.forgetAgreement()
		for _, id := range ahead {
			t.Synced.Set(id, t.Remote.Get(id)) // so what differs here goes up as the next version
		}
	}
	return nil
}

// forgetAgreement empties the synced tree. With nothing agreed, nothing looks
// deleted or out of date, so every file on either side is kept.
func (e *Engine) forgetAgreement() {
	for _, id := range e.trees.Synced.IDs() {
		e.trees.Synced.Delete(id)
	}
	clear(e.trees.Refused)
	e.journal.Commit, e.unsaved.journal = nil, true
}

// stampPath holds a number that rises each time the synced tree is saved. A folder
// or a state that was put back from a copy no longer matches the other.
const stampPath core.Path = names.Private + "/stamp"

// stampFormat starts the file, before the number.
const stampFormat = "CCS1"

func (e *Engine) checkStamp() error {
	stamp, err := e.readStamp()
	if err != nil {
		return fmt.Errorf("read %s: %w", stampPath, err)
	}
	// The folder is stamped first, so a crash can leave it one ahead.
	if saved := e.journal.Stamp; saved == 0 || stamp == saved || stamp == saved+1 {
		return nil
	}
	e.Log.Warn("the folder or the saved state was put back from a copy; comparing every file, and deleting none")
	e.forgetAgreement()
	e.journal.Stamp, e.feed.behind = 0, true
	e.Notice(core.Hint{Kind: core.HintLost})
	return nil
}

// readStamp returns zero if the folder has no stamp that can be read as one.
func (e *Engine) readStamp() (uint64, error) {
	file, err := e.Disk.Open(stampPath)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var data [len(stampFormat) + 8]byte
	if _, err := file.ReadAt(data[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if string(data[:len(stampFormat)]) != stampFormat {
		return 0, nil
	}
	return binary.BigEndian.Uint64(data[len(stampFormat):]), nil
}

func (e *Engine) writeStamp(stamp uint64) error {
	file, err := e.Disk.OpenDraft(stampPath)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(binary.BigEndian.AppendUint64([]byte(stampFormat), stamp), 0)
	return errors.Join(err, file.Close())
}
