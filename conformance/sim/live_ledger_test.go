package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// In a live space a save may live on in a merge, so the ledger goes by lines. Most files have just one.

func (l *ledger) noteLines(content string) {
	for line := range strings.FieldsSeq(content) {
		l.lines[line] = true
	}
}

// replace notes that a user has put some contents in the place of others.
func (l *ledger) replace(before, after []string) {
	copies := map[string]int{}
	for line := range strings.FieldsSeq(strings.Join(before, "\n")) {
		copies[line]++
	}
	for line := range strings.FieldsSeq(strings.Join(after, "\n")) {
		copies[line]--
	}
	for line, fewer := range copies {
		if fewer > 0 {
			l.deletedLines[line] = true
		}
	}
}

// proposed notes a content that is not owed until the server has taken it.
func (l *ledger) proposed(content string) {
	l.entry(content)
	l.noteLines(content)
}

// hosted follows a script's write that may have been committed. No disk holds what it wrote.
func (l *ledger) hosted(before, after string) {
	if e := l.entry(after); after == "" || !e.node.IsZero() {
		l.replace([]string{before}, []string{after})
		e.written, e.takenOff = e.stored, true
	}
}

// accepts follows a commit that a replica has made durable.
func (l *ledger) accepts(commit api.Commit) {
	for _, op := range commit.Ops {
		if e := l.byManifest[op.Version.Manifest]; e != nil {
			e.recorded, l.versions[op.Version.ID] = true, e
		}
	}
}

// onOps demands that all that a commit saves or shows is made of lines that somebody wrote.
func (l *ledger) onOps(h *host, change core.ChangeSet) {
	note := func(node core.NodeID, content core.BlobID) {
		if content.IsZero() || content == manifestOf("") {
			return
		}
		e := l.byManifest[content]
		if e == nil {
			text, err := h.readFile(content)
			if err != nil {
				l.breach = err
			}
			e = l.entry(text)
		}
		for line := range strings.FieldsSeq(e.content) {
			if !l.lines[line] {
				l.breach = fmt.Errorf("commit %d holds the line %q, which nobody wrote", change.Seq, line)
			}
		}
		if time.Now().Before(e.unfinishedUntil) {
			l.breach = fmt.Errorf("commit %d holds a file that is still being written", change.Seq)
		} else if e.node.IsZero() {
			e.node = node
		}
	}
	for _, op := range change.Ops {
		note(op.Node, op.Manifest)
	}
	for _, node := range change.Nodes {
		if !node.Deleted {
			note(node.ID, node.Version.Manifest)
		} else if node.Kind == core.KindFile {
			l.deletes++
		}
	}
	l.commits = append(l.commits, change)
	l.noteStored(change)
}

// checkLines demands every line that is owed. It may be in a version that a replica has set aside and told of.
func (l *ledger) checkLines(m *machine) {
	var held []string
	for _, item := range m.items() {
		held = append(held, item.Content)
	}
	for _, other := range m.w.machines {
		held = append(held, other.seat.kept()...)
	}
	for content, e := range l.entries {
		if e.destroyed {
			held = append(held, content)
		}
	}
	held = strings.Fields(strings.Join(held, "\n"))
	for _, content := range slices.Sorted(maps.Keys(l.entries)) {
		for line := range strings.FieldsSeq(content) {
			if l.entries[content].written && !l.deletedLines[line] && !slices.Contains(held, line) {
				fail("the line %s of %.60q is lost; %s has\n%s", line, content, m.name, listing(m))
			}
		}
	}
}

// Read implements oplog.Texts.
func (l *ledger) Read(content core.BlobID) ([]byte, error) { return []byte(l.text(content)), nil }

// Write implements oplog.Texts.
func (l *ledger) Write(text []byte) (core.BlobID, error) { return manifestOf(string(text)), nil }

// checkLog demands that the log, applied from scratch in another order, gives the server's tree, and that each replica has all of it.
func (s *storm) checkLog() {
	meta, space := s.host.meta, s.host.space
	var ops []oplog.Op
	for after := (core.OpCursor{}); ; {
		page, err := meta.ListOps(s.ctx, space.ID, after, core.MaxRecords)
		if must(err); len(page) == 0 {
			break
		}
		for _, logged := range page {
			op, err := oplog.Decode(logged.Data)
			must(err)
			ops, after = append(ops, op), logged.Cursor()
		}
	}
	s.dice.Shuffle(len(ops), func(i, j int) { ops[i], ops[j] = ops[j], ops[i] })
	fresh := oplog.NewReplica(space.Root)
	_, err := fresh.Receive(ops...)
	must(err)
	_, err = fresh.Project(s.ledger)
	must(err)

	stored, err := meta.NodesAt(s.ctx, space.ID, int64(len(s.ledger.commits)), slices.Collect(maps.Keys(s.ledger.tree())))
	must(err)
	if want := len(slices.Collect(fresh.Nodes())); len(stored) != want || len(fresh.Pending()) > 0 {
		fail("the server has %d nodes, and its log gives %d with %d ops left over", len(stored), want, len(fresh.Pending()))
	}
	for _, got := range stored {
		want, found := fresh.Node(got.ID)
		c, v := want.Revision.Content, got.Version
		if !found || want.Deleted || got.Deleted || want.Place != got.Place || want.Dir != (got.Kind == core.KindDir) ||
			!want.Dir && (c.Version != v.ID || c.Manifest != v.Manifest || c.Size != v.Size || c.Exec != v.Exec) {
			fail("the server has %+v, and its log gives %+v with %+v", got, want, c)
		}
	}
	must(s.misselection())
	for _, m := range s.machines {
		m.verify(len(ops))
	}
}

func (m *machine) verify(ops int) {
	answer := make(chan error, 1)
	go func() {
		verdict, err := m.agent.replica.Verify(m.w.ctx)
		if err == nil && (verdict.Ops != int64(ops) || verdict.Damaged > 0) {
			err = fmt.Errorf("it finds %+v, and the log has %d ops", verdict, ops)
		}
		answer <- err
	}()
	if !m.w.runUntil(time.Minute, func() bool { return len(answer) > 0 }) {
		fail("%s's replica never verifies", m.name)
	}
	if err := <-answer; err != nil {
		fail("%s's replica does not verify: %v", m.name, err)
	}
}
