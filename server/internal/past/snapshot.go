package past

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
)

// Snapshot is a space at one version. What it reads is exact only if it then passes [Snapshot.Vouch].
type Snapshot struct {
	Version api.SpaceVersion
	seq     int64
	r       Reader
}

func (r Reader) snapshot(record core.CommitRecord) Snapshot {
	return Snapshot{Version: r.versionOf(record), seq: record.Seq, r: r}
}

// Seq is the number of the version's commit.
func (s Snapshot) Seq() int64 { return s.seq }

// Vouch passes on the outcome of reads, unless the version has been thinned under them.
func (s Snapshot) Vouch(ctx context.Context, outcome error) error {
	err := s.r.checkKept(ctx, s.seq)
	if errors.Is(err, core.ErrStale) {
		return thinned(s.Version)
	}
	return cmp.Or(err, outcome)
}

// Item is a node with its path.
type Item struct {
	core.Node
	Path core.Path
}

func (i Item) entry() api.Entry {
	entry := api.Entry{ID: i.ID, Path: i.Path, Kind: i.Kind}
	if i.Kind == core.KindFile {
		v := i.Version
		entry.Size, entry.Blob, entry.ModTime, entry.Exec = v.Size, v.Manifest, time.Unix(0, v.ModTime).UTC(), v.Exec
	}
	return entry
}

// Root returns the folder that holds all else.
func (s Snapshot) Root() Item { return Item{Node: core.Node{ID: s.r.space.Root, Kind: core.KindDir}} }

// Find returns what is at a path.
func (s Snapshot) Find(ctx context.Context, typed core.Path) (Item, error) {
	path, err := CleanPath(typed)
	if err != nil {
		return Item{}, err
	}
	item := s.Root()
	for _, name := range path.Names() {
		place := core.Place{Parent: item.ID, Name: name}
		named, err := s.Named(ctx, place)
		if err != nil {
			return Item{}, err
		}
		n, found := named[place]
		if !found {
			return Item{}, api.Errorf(api.CodeNotFound, "version %s has nothing at %.300q; list its tree to see the paths", s.Version, path)
		}
		item = Item{n, item.Path.Join(n.Name)}
	}
	return item, nil
}

// Node returns a file or folder by its ID.
func (s Snapshot) Node(ctx context.Context, id core.NodeID) (Item, error) {
	t := s.r.treeAt(s.seq)
	if err := s.r.load(ctx, t, id); err != nil {
		return Item{}, err
	}
	n := t.node(id)
	if !isLive(n) {
		return Item{}, api.Errorf(api.CodeNotFound, "version %s has no file or folder %s; list its tree to see the IDs", s.Version, id)
	}
	return Item{*n, t.path(n)}, nil
}

// Named returns the node at each of the places that has one. History knows names only as they
// were spelt, so another spelling finds a node only if it still has that name.
func (s Snapshot) Named(ctx context.Context, places ...core.Place) (map[core.Place]core.Node, error) {
	named := map[core.Place]core.Node{}
	for batch := range slices.Chunk(places, core.MaxRecords) {
		exact, err := s.r.store.NodesNamed(ctx, s.r.space.ID, s.seq, batch)
		if err != nil {
			return nil, err
		}
		for _, n := range exact {
			named[n.Place] = n
		}
		if err := s.addRespelt(ctx, named, batch); err != nil {
			return nil, err
		}
	}
	return named, nil
}

func (s Snapshot) addRespelt(ctx context.Context, named map[core.Place]core.Node, places []core.Place) error {
	var slots []core.Slot
	spellings := map[core.Slot][]core.Place{}
	for _, place := range places {
		if _, found := named[place]; !found {
			slot := commit.SlotOf(place)
			slots, spellings[slot] = append(slots, slot), append(spellings[slot], place)
		}
	}
	holders, err := s.r.holders(ctx, slots...)
	if err != nil {
		return err
	}
	now := make([]core.Node, len(holders))
	for i, holder := range holders {
		now[i] = holder.Node
	}
	then, err := s.States(ctx, now)
	for _, n := range then {
		for _, place := range spellings[commit.SlotOf(n.Place)] {
			named[place] = n
		}
	}
	return err
}

// States returns the states at this version of those nodes that it has, given ones that are no older.
func (s Snapshot) States(ctx context.Context, later []core.Node) (map[core.NodeID]core.Node, error) {
	var states, changed []core.Node
	for _, n := range later {
		if n.Seq <= s.seq {
			states = append(states, n)
		} else if s.seq > 0 {
			changed = append(changed, n)
		}
	}
	for batch := range slices.Chunk(changed, core.MaxRecords) {
		earlier, err := s.r.statesAt(ctx, s.seq, batch)
		if err != nil {
			return nil, err
		}
		states = append(states, earlier...)
	}
	live := make(map[core.NodeID]core.Node, len(states))
	for _, n := range states {
		if !n.Deleted {
			live[n.ID] = n
		}
	}
	return live, nil
}

// Children visits what a folder holds, by the bytes of the names that follow after.
// It reads batch of them at a time.
func (s Snapshot) Children(ctx context.Context, folder core.NodeID, after string, batch int, visit func(core.Node) error) error {
	for {
		page, err := s.r.store.ChildrenAt(ctx, s.r.space.ID, s.seq, folder, after, batch)
		if err != nil {
			return err
		}
		for _, n := range page {
			if err := visit(n); err != nil {
				return err
			}
			after = n.Name
		}
		if len(page) < batch {
			return nil
		}
	}
}
