package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// ledger is the oracle: it knows every content that a user wrote, and which of
// them a user then replaced or deleted. All the others are owed.
type ledger struct {
	entries    map[string]*entry
	byManifest map[core.BlobID]*entry
	deletes    int // of files, on the server
	breach     error
	// commits is all that the server has stored, and has not lost by going back in time.
	commits  []core.ChangeSet
	versions map[core.VersionID]*entry
	// misled holds the machines that have not listed the server since it went back.
	misled map[*machine]bool

	live                bool
	lines, deletedLines map[string]bool
}

type entry struct {
	content string
	// written means that a user has saved it, and recorded that a replica has taken it in.
	written, recorded bool
	// merged means that no user was the first to write it, though one may have copied it.
	merged bool
	// stored means that one of the commits has it.
	stored bool
	// takenOff means that an agent has removed a copy, trusting the server.
	takenOff bool
	// movedOn names the machines whose user has taken a copy from its path.
	movedOn   map[string]bool
	destroyed bool
	replaced  bool        // by a user of a live space, who may have kept some of its lines
	node      core.NodeID // the first that had it on the server, if any
	// unfinishedUntil is set while its writer has more to write, and is when it may go up all the same.
	unfinishedUntil time.Time
}

func newLedger(live bool) *ledger {
	return &ledger{
		live: live, lines: map[string]bool{}, deletedLines: map[string]bool{},
		entries: map[string]*entry{}, byManifest: map[core.BlobID]*entry{},
		versions: map[core.VersionID]*entry{}, misled: map[*machine]bool{},
	}
}

func manifestOf(content string) core.BlobID {
	var m manifest.Manifest
	for data := []byte(content); len(data) > 0; {
		n := chunker.Cut(data)
		m, data = append(m, manifest.Chunk{ID: core.HashBlob(data[:n]), Size: uint32(n)}), data[n:]
	}
	return core.HashBlob(m.Encode())
}

func (l *ledger) wrote(content string) *entry {
	e := l.entry(content)
	e.written = true
	l.noteLines(content)
	return e
}

func (l *ledger) entry(content string) *entry {
	if l.entries[content] == nil {
		l.entries[content] = &entry{content: content, movedOn: map[string]bool{}}
		l.byManifest[manifestOf(content)] = l.entries[content]
	}
	return l.entries[content]
}

// watching runs a user's action, and notes the contents that it took from the machine.
func (l *ledger) watching(m *machine, action func()) {
	if l.live {
		before := m.contents()
		for _, content := range before {
			e := l.entry(content) // a merge may be on no other machine
			e.merged = e.merged || !e.written
		}
		for _, content := range l.vanishing(m, action) {
			l.entry(content).replaced = true
		}
		l.replace(before, m.contents())
		return
	}
	for _, content := range l.vanishing(m, action) {
		l.wrote(content).destroyed = true
	}
}

// cutPower excuses what a user had not flushed and the server never had.
func (l *ledger) cutPower(m *machine) {
	gone := l.vanishing(m, m.cutPower)
	// A write into a new file that had just landed goes with the name, which nobody had flushed.
	for _, item := range m.disk.Snapshot() {
		if _, displaced := m.takenOut[item.Path]; !displaced && names.IsWithin(item.Path, names.Drafts) {
			gone = append(gone, item.Content)
		}
	}
	for _, content := range gone {
		if e := l.entries[content]; e != nil && e.written && e.node.IsZero() {
			e.destroyed = true
		}
	}
}

func (l *ledger) vanishing(m *machine, action func()) (gone []string) {
	copies, before, after := map[string]int{}, m.disk.Snapshot(), map[core.Path]string{}
	action()
	for _, item := range m.disk.Snapshot() {
		copies[item.Content]--
		after[item.Path] = item.Content
	}
	for _, item := range before {
		copies[item.Content]++
		if e := l.entries[item.Content]; e != nil && after[item.Path] != item.Content {
			e.movedOn[m.name] = true
		}
	}
	for content, fewer := range copies {
		if fewer > 0 {
			gone = append(gone, content)
		}
	}
	return gone
}

func (l *ledger) onCommit(change core.ChangeSet) {
	l.commits = append(l.commits, change)
	l.noteStored(change)
	for _, node := range change.Nodes {
		id := node.Version.Manifest
		switch e := l.byManifest[id]; {
		case node.Kind == core.KindDir:
		case node.Deleted:
			l.deletes++
		case id == manifestOf(""), !slices.Contains(change.Manifests, id):
		case e == nil:
			l.breach = fmt.Errorf("commit %d holds bytes that nobody wrote", change.Seq)
		case time.Now().Before(e.unfinishedUntil):
			l.breach = fmt.Errorf("commit %d holds a file that is still being written", change.Seq)
		case e.node.IsZero():
			e.node = node.ID
		}
	}
}

func (l *ledger) noteStored(change core.ChangeSet) {
	for _, op := range change.Ops {
		if e := l.byManifest[op.Manifest]; e != nil {
			e.stored = true
		}
	}
	for _, node := range change.Nodes {
		if e := l.byManifest[node.Version.Manifest]; e != nil {
			e.stored, l.versions[node.Version.ID] = true, e
		}
	}
}

// tree returns the server's live nodes.
func (l *ledger) tree() nodes {
	live := nodes{}
	for _, commit := range l.commits {
		for _, node := range commit.Nodes {
			if live[node.ID] = node.Node; node.Deleted {
				delete(live, node.ID)
			}
		}
	}
	return live
}

func (l *ledger) text(content core.BlobID) string {
	if e := l.byManifest[content]; e != nil {
		return e.content
	}
	return ""
}

// rollBack follows a server that has gone back in time. What only it had is nobody's fault.
func (l *ledger) rollBack(w *world) {
	space, err := w.host.meta.Space(w.ctx, w.host.space.ID)
	must(err)
	for _, e := range l.entries {
		e.stored = false
	}
	l.commits = l.commits[:space.Head.Seq]
	for _, commit := range l.commits {
		l.noteStored(commit)
	}
	onDisk := map[string]bool{}
	for _, m := range w.machines {
		l.misled[m] = true
		for _, item := range m.items() {
			onDisk[item.Content] = true
		}
	}
	for _, e := range l.entries {
		e.destroyed = e.destroyed || e.written && e.takenOff && !e.stored && !onDisk[e.content] && (!l.live || !e.node.IsZero())
	}
}

func (l *ledger) relists(m *machine) { delete(l.misled, m) }

// destroys demands that the server holds whatever an agent takes off its disk.
func (l *ledger) destroys(m *machine, content string) {
	e := l.entry(content)
	switch e.takenOff = true; {
	case content == "", e.stored, e.destroyed, e.replaced, e.merged, l.live && !e.written:
	case l.misled[m] && !e.node.IsZero():
		e.destroyed = true
	case e.recorded:
	default:
		l.breach = fmt.Errorf("%s took %.40q off its disk, and the server does not have it", m.name, content)
	}
}

// submits demands that only what a user has done to a file gets it deleted.
func (l *ledger) submits(m *machine, commit api.Commit) {
	for _, op := range commit.Ops {
		switch e := l.versions[op.Base]; {
		case e == nil, e.content == "":
		case m.resolving:
			e.destroyed = e.destroyed || op.Kind == api.OpUpdate || len(commit.Ops) == 1
			// A live space may refuse the delete, which is then sent again later.
			e.movedOn[m.name] = e.movedOn[m.name] || op.Kind == api.OpDelete
		case op.Kind == api.OpDelete && !e.movedOn[m.name] && !m.keepsAsBackup(e.content):
			l.breach = fmt.Errorf("%s deletes %.40q, which its user has not touched", m.name, e.content)
		}
	}
}

// keepsAsBackup reports whether a content is in a save's backup, which becomes a file of its own when the save ends.
// Any file that the user has renamed becomes such a backup, if another soon takes the name that it left.
func (m *machine) keepsAsBackup(content string) bool {
	return slices.ContainsFunc(m.items(), func(item memfs.Item) bool {
		return item.Content == content && (strings.HasSuffix(string(item.Path), "~") || m.renamed[item.ID])
	})
}

// check demands every content that is owed.
func (l *ledger) check(m *machine) {
	if must(l.breach); l.live {
		l.checkLines(m)
		return
	}
	held := map[string]bool{"": true}
	for _, item := range m.items() {
		held[item.Content] = true
	}
	for _, content := range slices.Sorted(maps.Keys(l.entries)) {
		if !held[content] && !l.entries[content].destroyed {
			fail("%.40q is lost; %s has\n%s", content, m.name, listing(m))
		}
	}
}

func (m *machine) contents() (all []string) {
	for _, item := range m.disk.Snapshot() {
		all = append(all, item.Content)
	}
	return all
}

// listing is a machine's folder as text.
func listing(m *machine) string {
	var text strings.Builder
	for _, item := range m.items() {
		switch text.WriteString(string(item.Path)); {
		case item.Type == core.TypeDir:
			text.WriteString("/")
		case item.Type == core.TypeLink:
			text.WriteString(" ->")
		case item.Content != "":
			text.WriteString(" " + strings.Join(strings.Fields(item.Content), "_"))
		}
		if item.Type == core.TypeFile && item.Exec() {
			text.WriteString(" +x")
		}
		text.WriteString("\n")
	}
	return text.String()
}
