package blobs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// follow deals with a run that could not be read: its pack may have been repacked meanwhile.
func (d *Download) follow(ctx context.Context, r run, cause error, use func(core.Blob) error) error {
	if ctx.Err() != nil || errors.Is(cause, core.ErrUnavailable) {
		return fmt.Errorf("read %s: %w", PackKey(r[0].Pack), cause)
	}
	var moved, stayed []core.BlobEntry
	for _, kind := range Kinds {
		var ids []core.BlobID
		for _, entry := range r {
			if entry.Kind == kind {
				ids = append(ids, entry.ID)
			}
		}
		found, err := d.store.find(ctx, d.space, kind, ids)
		if err != nil {
			return err
		}
		for _, id := range absent(ids, found) {
			if err := d.gone(kind, id); err != nil {
				return err
			}
		}
		for _, entry := range found {
			if entry.Pack == r[0].Pack {
				stayed = append(stayed, entry)
			} else {
				moved = append(moved, entry)
			}
		}
	}
	if len(stayed) > 0 {
		return d.explain(ctx, stayed, cause)
	}
	again, err := d.store.plan(d.space, moved, d.gone)
	if err != nil {
		return err
	}
	again.Unchecked = d.Unchecked
	return again.Each(ctx, use)
}

// explain tells a pack that is gone or cut short from a store that is failing.
func (d *Download) explain(ctx context.Context, entries []core.BlobEntry, cause error) error {
	if err := d.store.mark.CheckBackend(ctx, d.store.backend); err != nil {
		return err
	}
	if errors.Is(cause, core.ErrNotFound) {
		return d.flag(ctx, entries, 0, errors.New("the pack is gone"))
	}
	key := PackKey(entries[0].Pack)
	for object, err := range d.store.backend.List(ctx, key) {
		if err != nil {
			break
		}
		lost := slices.DeleteFunc(entries, func(entry core.BlobEntry) bool { return entry.Offset+entry.Length <= object.Size })
		if len(lost) > 0 {
			return d.flag(ctx, lost, object.Size, errors.New("the pack is cut short"))
		}
		break
	}
	return fmt.Errorf("read %s: %w", key, cause)
}
