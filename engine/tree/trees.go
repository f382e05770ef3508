// Package tree holds the three trees that the engine works from, keyed by node
// ID: the server as last seen, this disk as last seen, and what both last agreed on.
//
// Every change puts its node on the agenda and marks its row unsaved, so the
// work that follows is the size of the change and not of the trees.
package tree

import (
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// Trees is all that the matcher and the planner know. It belongs to one goroutine.
type Trees struct {
	Root core.NodeID

	Remote Table[Node]
	Synced Table[Node]
	Local  Table[Local]
	Traces Table[Trace]
	// Guarded holds the deletions that wait for approval.
	Guarded Table[struct{}]
	Choices Table[Choice]

	// Agenda holds the nodes that may need a step.
	Agenda Set
	// Settling holds the nodes that changed here too lately to act on.
	Settling map[core.NodeID]bool
	// Refused holds the revision against which the server refused a node's edit.
	Refused map[core.NodeID]core.VersionID
	// Needed holds the cloud-only folders that are to be made, as the way to something else.
	Needed map[core.NodeID]bool
	// PassedOver holds the server's nodes that the ignore rules keep off this disk, and
	// those below them. They may be many and never come, so they stay off the agenda.
	PassedOver map[core.NodeID]bool

	stirred     Set // their choice may have changed
	reweighed   Set // what they hold has changed
	remoteNames folders
	localNames  folders
	vacated     map[core.Place]core.NodeID
	localFiles  map[core.FileID]core.NodeID
	hardLinks   map[core.FileID]map[core.NodeID]struct{} // only for an ID that several entries have had
	tracedFiles map[core.FileID]core.NodeID
	lostFiles   []core.FileID // left the local tree since the last save
	unknown     map[Reason]map[core.NodeID]struct{}
	conflicts   map[core.NodeID]struct{}
	localRules  ruleFiles
	remoteRules ruleFiles
	unpinned    map[core.NodeID]struct{}
	ruleChanges int
	syncedFiles int
	unsentFiles int
	remoteBytes int64
	journals    int // on either side
}

// Rows are the stored form of the trees, whole or in part.
type Rows struct {
	Remote, Synced []Row[Node]
	Local          []Row[Local]
	Traces         []Row[Trace]
	Guarded        []Row[struct{}]
	Choices        []Row[Choice]
}

// New returns the trees that rows describe.
func New(root core.NodeID, rows Rows) *Trees {
	t := &Trees{
		Root:        root,
		Settling:    map[core.NodeID]bool{},
		Refused:     map[core.NodeID]core.VersionID{},
		Needed:      map[core.NodeID]bool{},
		PassedOver:  map[core.NodeID]bool{},
		localRules:  ruleFiles{},
		remoteRules: ruleFiles{},
		unpinned:    map[core.NodeID]struct{}{},
		remoteNames: newFolders(),
		localNames:  newFolders(),
		vacated:     map[core.Place]core.NodeID{},
		localFiles:  map[core.FileID]core.NodeID{},
		hardLinks:   map[core.FileID]map[core.NodeID]struct{}{},
		tracedFiles: map[core.FileID]core.NodeID{},
		unknown:     map[Reason]map[core.NodeID]struct{}{},
		conflicts:   map[core.NodeID]struct{}{},
	}
	t.Remote = newTable(t.remoteChanged)
	t.Synced = newTable(t.syncedChanged)
	t.Local = newTable(t.localChanged)
	t.Traces = newTable(t.traceChanged)
	t.Guarded = newTable(func(id core.NodeID, _, _ *struct{}) { t.Agenda.Add(id) })
	t.Choices = newTable(t.choiceChanged)

	t.Remote.load(rows.Remote)
	t.Synced.load(rows.Synced)
	t.Traces.load(rows.Traces)
	t.Local.load(rows.Local)
	t.Guarded.load(rows.Guarded)
	t.Choices.load(rows.Choices)
	return t
}

// Unsaved returns the rows that changed since [Trees.MarkSaved], and the files
// that have left the disk since then.
func (t *Trees) Unsaved() (Rows, []core.FileID) {
	rows := Rows{
		Remote: t.Remote.unsavedRows(), Synced: t.Synced.unsavedRows(), Local: t.Local.unsavedRows(),
		Traces: t.Traces.unsavedRows(), Guarded: t.Guarded.unsavedRows(), Choices: t.Choices.unsavedRows(),
	}
	t.lostFiles = slices.DeleteFunc(t.lostFiles, func(file core.FileID) bool {
		_, back := t.localFiles[file]
		return back
	})
	return rows, t.lostFiles
}

// MarkSaved notes that all which [Trees.Unsaved] returned is stored.
func (t *Trees) MarkSaved() {
	t.Remote.unsaved, t.Synced.unsaved, t.Local.unsaved = Set{}, Set{}, Set{}
	t.Traces.unsaved, t.Guarded.unsaved, t.Choices.unsaved = Set{}, Set{}, Set{}
	t.lostFiles = nil
}

// AgreementUnsaved reports whether anything is unsaved that a scan could not learn again.
func (t *Trees) AgreementUnsaved() bool {
	return t.Remote.unsaved.Len()+t.Synced.unsaved.Len()+t.Guarded.unsaved.Len()+t.Choices.unsaved.Len() > 0
}

// SightingsUnsaved reports whether anything that the scans found is unsaved.
func (t *Trees) SightingsUnsaved() bool { return t.Local.unsaved.Len()+t.Traces.unsaved.Len() > 0 }

// SyncedFiles counts the files in the synced tree.
func (t *Trees) SyncedFiles() int { return t.syncedFiles }

// UnsentFiles counts the files here whose content is not known to be on the server.
func (t *Trees) UnsentFiles() int { return t.unsentFiles }

func unsent(local *Local, synced *Node) int {
	if local == nil || local.Dir() || local.Unknown != Known || synced != nil && synced.Manifest == local.Manifest {
		return 0
	}
	return 1
}

// RemoteBytes adds up the sizes of the files in the remote tree.
func (t *Trees) RemoteBytes() int64 { return t.remoteBytes }

// HasJournals reports whether either side has any name like that of a database's journal.
func (t *Trees) HasJournals() bool { return t.journals > 0 }

func (t *Trees) move(index folders, id core.NodeID, from, to *core.Place) {
	index.move(id, from, to)
	t.journals += journalsAt(to) - journalsAt(from)
}

func journalsAt(place *core.Place) int {
	if place == nil || names.Database(place.Name) == place.Name {
		return 0
	}
	return 1
}

func (t *Trees) remoteChanged(id core.NodeID, before, after *Node) {
	t.Agenda.Add(id)
	t.move(t.remoteNames, id, before.place(), after.place())
	if before != nil {
		t.remoteBytes -= before.Size
		t.remoteRules.remove(id, before.Place)
	}
	if after != nil {
		t.remoteBytes += after.Size
		t.remoteRules.add(id, after.Place)
	}
	if t.Choices.Len() == 0 || before == nil || after != nil && before.Place == after.Place {
		return
	}
	if t.reweighed.Add(before.Parent); after != nil && before.Parent != after.Parent {
		t.stirred.Add(id)
	}
}

func (t *Trees) syncedChanged(id core.NodeID, before, after *Node) {
	t.Agenda.Add(id)
	local := t.Local.Get(id)
	t.unsentFiles += unsent(local, after) - unsent(local, before)
	if before != nil && !before.Dir {
		t.syncedFiles--
	}
	if after != nil && !after.Dir {
		t.syncedFiles++
	}
}

func (t *Trees) localChanged(id core.NodeID, before, after *Local) {
	t.Agenda.Add(id)
	t.move(t.localNames, id, before.place(), after.place())
	shifted := before == nil || after == nil || before.Place != after.Place || before.Unknown != after.Unknown
	if shifted && t.Choices.Len() > 0 {
		t.reweighAround(id, before, after)
	}
	holdsRules := before != nil && names.IsRules(before.Name) || after != nil && names.IsRules(after.Name)
	if holdsRules && (shifted || before.Stat != after.Stat) {
		t.ruleChanges++
	}
	synced := t.Synced.Get(id)
	t.unsentFiles += unsent(after, synced) - unsent(before, synced)
	if before != nil {
		t.unindexFile(before.Stat.ID, id)
		delete(t.unknown[before.Unknown], id)
		delete(t.conflicts, id)
		t.localRules.remove(id, before.Place)
		if !before.Dir() && (after == nil || after.Stat.ID != before.Stat.ID) {
			t.lostFiles = append(t.lostFiles, before.Stat.ID)
		}
	}
	if after == nil {
		return
	}
	t.indexFile(after.Stat.ID, id)
	delete(t.PassedOver, id)
	delete(t.vacated, after.Place)
	if names.IsConflict(after.Name) {
		t.conflicts[id] = struct{}{}
	}
	if after.Stat.Type == core.TypeFile && after.Unknown == Known {
		t.localRules.add(id, after.Place)
	}
	if after.Unknown != Known {
		if t.unknown[after.Unknown] == nil {
			t.unknown[after.Unknown] = map[core.NodeID]struct{}{}
		}
		t.unknown[after.Unknown][id] = struct{}{}
	}
}

func (t *Trees) indexFile(file core.FileID, id core.NodeID) {
	if other, taken := t.localFiles[file]; taken && t.hardLinks[file] == nil {
		t.hardLinks[file] = map[core.NodeID]struct{}{other: {}}
	}
	if t.localFiles[file] = id; t.hardLinks[file] != nil {
		t.hardLinks[file][id] = struct{}{}
	}
}

func (t *Trees) unindexFile(file core.FileID, id core.NodeID) {
	deleteIf(t.localFiles, file, id)
	if delete(t.hardLinks[file], id); len(t.hardLinks[file]) == 0 {
		delete(t.hardLinks, file)
	}
}

func (t *Trees) traceChanged(id core.NodeID, before, after *Trace) {
	t.Agenda.Add(id)
	if before != nil {
		deleteIf(t.tracedFiles, before.Last.Stat.ID, id)
		for _, place := range before.Left {
			deleteIf(t.vacated, place, id)
		}
	}
	if after != nil {
		t.tracedFiles[after.Last.Stat.ID] = id
		for _, place := range after.Left {
			if len(t.LocalAt(place)) == 0 {
				t.vacated[place] = id
			}
		}
	}
}

func deleteIf[K comparable](index map[K]core.NodeID, key K, id core.NodeID) {
	if index[key] == id {
		delete(index, key)
	}
}
