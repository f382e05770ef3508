package poll

import (
	"context"
	"hash/maphash"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// folder is what a folder held when it could last be listed.
type folder struct {
	entries    []entry // sorted by name
	unreadable bool
}

// entry keeps digests in place of a [core.Stat], since there may be millions.
type entry struct {
	name     string
	identity uint64 // differs if another entry has taken the name
	state    uint64 // differs if this one has changed
	below    *folder
}

var seed = maphash.MakeSeed()

func newEntry(listed core.Entry) entry {
	stat := listed.Stat
	if stat.Type == core.TypeDir {
		stat.ModTime, stat.ChangeTime = 0, 0 // they move with its entries, which speak for themselves
	}
	return entry{
		name:     listed.Name,
		identity: maphash.Comparable(seed, core.Stat{ID: stat.ID, Type: stat.Type, Mount: stat.Mount}),
		state:    maphash.Comparable(seed, stat),
	}
}

func ignore(core.Hint) {}

// refresh brings f and all below it up to date, and tells of each difference.
func (f *folder) refresh(ctx context.Context, disk core.Fs, path core.Path, tell func(core.Hint)) {
	if ctx.Err() != nil {
		return
	}
	listing, err := disk.List(path)
	if unreadable := err != nil; unreadable != f.unreadable {
		f.unreadable = unreadable
		tell(core.Hint{Path: path, Kind: core.HintLost})
	}
	if f.unreadable {
		return
	}
	old := f.entries
	f.entries = make([]entry, 0, len(listing))
	for _, listed := range listing {
		if listed.Name == names.Private {
			continue
		}
		for ; len(old) > 0 && old[0].name < listed.Name; old = old[1:] {
			tell(core.Hint{Path: path.Join(old[0].name)})
		}
		var before entry
		if len(old) > 0 && old[0].name == listed.Name {
			before, old = old[0], old[1:]
		}
		f.entries = append(f.entries, follow(ctx, disk, path, before, listed, tell))
	}
	for _, gone := range old {
		tell(core.Hint{Path: path.Join(gone.name)})
	}
}

// follow compares an entry of dir with what had its name before, which may be the zero entry.
func follow(ctx context.Context, disk core.Fs, dir core.Path, before entry, listed core.Entry, tell func(core.Hint)) entry {
	now := newEntry(listed)
	switch {
	case before.name == "" || now.identity != before.identity:
		tell(core.Hint{Path: dir.Join(now.name), Kind: core.HintAppeared})
		before.below, tell = nil, ignore // that hint covers all below
	case now.state != before.state:
		tell(core.Hint{Path: dir.Join(now.name)})
	}
	if listed.Type == core.TypeDir {
		if now.below = before.below; now.below == nil {
			now.below = &folder{}
		}
		now.below.refresh(ctx, disk, dir.Join(now.name), tell)
	}
	return now
}
