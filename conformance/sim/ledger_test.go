package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

// ledger is the oracle: it knows every content that a user wrote, and which of
// them a user then replaced or deleted. All the others are owed.
type ledger struct {
	entries    map[string]*entry
	byManifest map[core.BlobID]*entry
	deletes    int // of files, on the server
	breach     error
}

type entry struct {
	destroyed bool
	node      core.NodeID // the first that had it on the server, if any
	// unfinishedUntil is set while its writer has more to write, and is when it may go up all the same.
	unfinishedUntil time.Time
}

func newLedger() *ledger {
	return &ledger{entries: map[string]*entry{}, byManifest: map[core.BlobID]*entry{}}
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
	if l.entries[content] == nil {
		l.entries[content] = &entry{}
		l.byManifest[manifestOf(content)] = l.entries[content]
	}
	return l.entries[content]
}

// watching runs a user's action, and notes the contents that it took from the machine.
func (l *ledger) watching(m *machine, action func()) {
	for _, content := range vanishing(m, action) {
		l.wrote(content).destroyed = true
	}
}

// cutPower excuses what a user had not flushed and the server never had.
func (l *ledger) cutPower(m *machine) {
	for _, content := range vanishing(m, m.cutPower) {
		if e := l.entries[content]; e != nil && e.node.IsZero() {
			e.destroyed = true
		}
	}
}

func vanishing(m *machine, action func()) (gone []string) {
	copies := map[string]int{}
	for _, item := range m.disk.Snapshot() {
		copies[item.Content]++
	}
	action()
	for _, item := range m.disk.Snapshot() {
		copies[item.Content]--
	}
	for content, fewer := range copies {
		if fewer > 0 {
			gone = append(gone, content)
		}
	}
	return gone
}

func (l *ledger) onCommit(change core.ChangeSet) {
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

// check demands every content that is owed.
func (l *ledger) check(m *machine) {
	must(l.breach)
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
