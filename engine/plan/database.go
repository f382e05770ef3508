package plan

import (
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine/tree"
)

// part is the files that have one of a database's names, here and on the server.
// They need not be the same node.
type part struct{ here, there sides }

// database is a SQLite file and then its journals. They are one document.
type database [len(names.DatabaseSuffixes)]part

// databaseAt returns the database that a file at place is a part of. There is
// none without a journal, or while a part has yet to be moved.
func (p planner) databaseAt(place core.Place) (d database, found bool) {
	if !p.HasJournals() {
		return d, false
	}
	name := names.Database(place.Name)
	for i, suffix := range names.DatabaseSuffixes {
		place.Name = name + suffix
		if id, local := p.LocalNamed(place); local != nil && !local.Dir() && !p.IsIgnored(id) {
			d[i].here, found = p.sides(id), found || i > 0 && local.Stat.Size > 0
		}
		if id, taken := p.RemoteAt(place); taken && !p.PassedOver[id] && !p.IsIgnored(id) && !p.Remote.Get(id).Dir && p.Remote.Get(id).Place == place {
			d[i].there, found = p.sides(id), found || i > 0 && p.Remote.Get(id).Size > 0
		}
		for _, n := range []sides{d[i].here, d[i].there} {
			if n.local != nil && n.remote != nil && n.local.Place != n.remote.Place {
				return d, false
			}
		}
	}
	here, there := d[0].here.local, d[0].there.remote
	return d, found && (here != nil && names.MayBeDatabase(here.Stat.Size) || there != nil && names.MayBeDatabase(there.Size))
}

// changed reports which sides have changed the part, unless both did so alike.
func (pt part) changed() (here, there bool) {
	var local, base, remote core.BlobID
	if pt.there.remote != nil {
		remote = pt.there.remote.Manifest
	}
	for _, synced := range []*tree.Node{pt.there.synced, pt.here.synced} {
		if synced != nil {
			base = synced.Manifest
		}
	}
	if pt.here.local != nil {
		if local = pt.here.local.Manifest; local.IsZero() {
			return true, remote != base
		}
	}
	return local != remote && local != base, local != remote && remote != base
}

// decideDatabase keeps both versions of a database whole if each side has changed
// some part of it, even if no single file is in conflict.
func (p planner) decideDatabase(n sides) (step Step, contested bool) {
	var place core.Place
	switch {
	case n.local != nil && !n.local.Dir():
		place = n.local.Place
	case n.local == nil && !n.remote.Dir:
		place = n.remote.Place
	default:
		return Step{}, false
	}
	d, found := p.databaseAt(place)
	var here, there bool
	for _, pt := range d {
		h, t := pt.changed()
		here, there = here || h, there || t
	}
	if !found || !here || !there {
		return Step{}, false
	}
	if n.local != nil && n.local.Unread() {
		return Step{Op: Read, Node: n.id}, true
	}
	for _, pt := range d {
		if local := pt.here.local; local != nil && (local.Unread() || !p.vouched(pt.here.id)) || !p.vouchedGone(pt.there.id) {
			return wait(n.id, nobody, Ordinary), true
		}
	}
	return d.fork(), true
}

// fork parts every file here from its node, and then gives them a conflict name.
func (d *database) fork() Step {
	var first core.NodeID
	for _, pt := range d {
		switch {
		case pt.here.local != nil && pt.here.remote != nil:
			return Step{Op: Detach, Node: pt.here.id}
		case pt.here.synced != nil:
			return Step{Op: Forget, Node: pt.here.id}
		case pt.there.synced != nil:
			return Step{Op: Forget, Node: pt.there.id}
		case first == nobody:
			first = pt.here.id
		}
	}
	return Step{Op: AsideLocal, Node: first, Cause: Collision}
}
