package sim

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine/tree"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// person works at one machine, at random. What they try may fail, as it may for anyone.
type person struct {
	*machine
	ledger  *ledger
	written int
	paged   bool // writes what could be databases
	steers  bool // also pins, unpins, writes ignore rules and answers the agent
	chosen  map[core.Path]tree.Choice
	writers []*writer
	later   []func() // the second halves of slow saves, and mends of what was broken
}

// writer is a program that holds a file open.
type writer struct {
	io.WriteCloser
	file    core.FileID
	content string
	dropped bool // the user has taken the file's name away
}

func (p *person) act() {
	if p.steers && p.w.chance(0.35) {
		p.steer()
		return
	}
	actions := []func(){
		p.create, p.create, p.create, p.edit, p.edit, p.atomicSave, p.atomicSave, p.slowSave, p.copyFile,
		p.move, p.move, p.moveFolder, p.moveFolder, p.mkdir, p.remove, p.removeFolder, p.toggleExec,
		p.startWriting, p.goOnWriting, p.goOnWriting, p.finishLater, p.finishLater, p.lock, p.hideBehindLink, p.litter,
	}
	p.acting(pick(p.w.scheduler, actions...))
}

// acting runs an action, and notes what the user destroyed by it.
func (p *person) acting(action func()) {
	named := slices.DeleteFunc(slices.Clone(p.writers), func(w *writer) bool { return !p.hasName(w) })
	p.ledger.watching(p.machine, action)
	for _, w := range named {
		w.dropped = !p.hasName(w)
	}
}

func (p *person) hasName(w *writer) bool {
	return slices.ContainsFunc(p.disk.Snapshot(), func(item memfs.Item) bool { return item.ID == w.file })
}

func (p *person) did(what string, err error) bool {
	if err == nil {
		p.w.note(p.name, "USER "+strings.TrimSpace(what))
	}
	return err == nil
}

// fresh is a content that nobody has written, mostly of one length so that sizes tell nothing.
func (p *person) fresh() string {
	if p.written++; p.paged {
		return asPage(fmt.Sprintf("%s%03d", p.name, p.written))
	}
	return fmt.Sprintf("%s%03d", p.name, p.written) + strings.Repeat("-", pick(p.w.scheduler, 0, 0, 0, 3))
}

// some returns an entry of a kind, or false.
func (p *person) some(kind core.EntryType) (memfs.Item, bool) {
	var found []memfs.Item
	for _, item := range p.items() {
		if item.Type == kind && !p.isOpen(item) && !isScratch(item.Path) {
			found = append(found, item)
		}
	}
	if len(found) == 0 {
		return memfs.Item{}, false
	}
	return pick(p.w.scheduler, found...), true
}

func (p *person) isOpen(item memfs.Item) bool {
	for _, w := range p.writers {
		if w.file == item.ID {
			return true
		}
	}
	return false
}

func isScratch(path core.Path) bool {
	return strings.HasSuffix(string(path), ".tmp") || strings.HasSuffix(string(path), ".DS_Store")
}

// somewhere returns a path, from so few that machines often choose the same.
func (p *person) somewhere() core.Path {
	var dir memfs.Item
	if p.w.chance(0.6) {
		dir, _ = p.some(core.TypeDir)
	}
	return dir.Path.Join(pick(p.w.scheduler, "a", "b", "c", "d", "e.txt", "f.app", "A", "E.txt", "a-wal"))
}

func (p *person) write(path core.Path, content string) bool {
	if p.isOpen(p.itemAt(path)) {
		return false
	}
	ok := p.did(fmt.Sprintf("write %s %s", path, content), p.user.WriteFile(path, []byte(content)))
	if ok {
		p.ledger.wrote(content)
	}
	return ok
}

func (p *person) rename(from, to core.Path) bool {
	ok := p.did(fmt.Sprintf("rename %s %s", from, to), p.user.Rename(from, to))
	if ok && path.Dir(string(from)) == path.Dir(string(to)) && !isScratch(from) {
		p.renamed[p.itemAt(to).ID] = true
	}
	return ok
}

func (p *person) withFile(action func(memfs.Item)) {
	if file, found := p.some(core.TypeFile); found {
		action(file)
	}
}

func (p *person) withFolder(action func(memfs.Item)) {
	if dir, found := p.some(core.TypeDir); found {
		action(dir)
	}
}

func (p *person) create()   { p.write(p.somewhere(), p.fresh()) }
func (p *person) edit()     { p.withFile(func(f memfs.Item) { p.write(f.Path, p.fresh()) }) }
func (p *person) copyFile() { p.withFile(func(f memfs.Item) { p.write(p.somewhere(), f.Content) }) }
func (p *person) move()     { p.withFile(func(f memfs.Item) { p.rename(f.Path, p.somewhere()) }) }
func (p *person) moveFolder() {
	p.withFolder(func(d memfs.Item) { p.rename(d.Path, p.somewhere()) })
}
func (p *person) remove()       { p.withFile(p.removeItem) }
func (p *person) removeFolder() { p.withFolder(p.removeItem) }

func (p *person) removeItem(item memfs.Item) {
	p.w.note(p.name, "USER remove "+string(item.Path)) // even a failure may remove a part
	_ = p.user.RemoveAll(item.Path)
}

func (p *person) mkdir() {
	path := p.somewhere()
	p.did("mkdir "+string(path), p.user.MkdirAll(path))
}

func (p *person) litter() {
	p.withFolder(func(d memfs.Item) {
		path := d.Path.Join(pick(p.w.scheduler, ".DS_Store", "scratch.tmp"))
		p.did("litter "+string(path), p.user.WriteFile(path, nil))
	})
}

func (p *person) toggleExec() {
	p.withFile(func(f memfs.Item) { p.did("chmod "+string(f.Path), p.user.Chmod(f.Path, f.Perm^0o111)) })
}

func (p *person) atomicSave() {
	p.withFile(func(f memfs.Item) {
		content := p.fresh()
		if p.write(f.Path+".tmp", content) && !p.rename(f.Path+".tmp", f.Path) {
			p.ledger.wrote(content).destroyed = true
		}
	})
}

func (p *person) slowSave() {
	p.withFile(func(f memfs.Item) {
		if p.rename(f.Path, f.Path+"~") {
			p.later = append(p.later, func() { p.write(f.Path, p.fresh()) })
		}
	})
}

func (p *person) startWriting() {
	path := p.somewhere()
	if file, found := p.some(core.TypeFile); found && p.w.chance(0.5) {
		path = file.Path
	}
	if p.isOpen(p.itemAt(path)) {
		return
	}
	if file, err := p.user.OpenWriter(path); p.did("open "+string(path), err) {
		item := p.itemAt(path)
		p.writers = append(p.writers, &writer{WriteCloser: file, file: item.ID, content: item.Content})
		p.append(p.writers[len(p.writers)-1])
	}
}

func (p *person) append(w *writer) {
	more := p.fresh()
	if _, err := io.WriteString(w, more); !p.did("append "+more, err) {
		return
	}
	w.content += more
	e := p.ledger.wrote(w.content)
	if p.disk.Traits().SeesWriters {
		e.unfinishedUntil = time.Now().Add(time.Minute)
	}
	// Where writers do not show, or once a user has deleted the file, later writes go nowhere.
	e.destroyed = w.dropped || !p.disk.Traits().SeesWriters
}

func (p *person) goOnWriting() {
	if len(p.writers) == 0 {
		return
	}
	if p.w.chance(0.5) {
		p.append(p.writers[0])
	} else {
		p.closeWriter()
	}
}

func (p *person) closeWriter() {
	w := p.writers[0]
	p.writers = p.writers[1:]
	p.did("close "+w.content, w.Close())
	p.ledger.wrote(w.content).unfinishedUntil = time.Time{}
}

func (p *person) finishLater() {
	if len(p.later) > 0 {
		next := p.later[0]
		p.later = p.later[1:]
		next()
	}
}

// lock makes a file unreadable or a folder unlistable for a while.
func (p *person) lock() {
	if item, found := p.some(pick(p.w.scheduler, core.TypeFile, core.TypeDir)); found {
		p.did("lock "+string(item.Path), p.user.Chmod(item.Path, item.Perm&^0o444))
		p.later = append(p.later, p.unlock)
	}
}

func (p *person) unlock() {
	for _, item := range p.items() {
		if item.Perm&0o400 == 0 && item.Type != core.TypeLink {
			p.did("unlock "+string(item.Path), p.user.Chmod(item.Path, item.Perm|0o444))
		}
	}
}

// hideBehindLink takes something out of the folder and leaves a link, then puts it back.
func (p *person) hideBehindLink() {
	item, found := p.some(pick(p.w.scheduler, core.TypeFile, core.TypeDir))
	away := core.Path(outside + strings.TrimSpace(p.fresh()))
	if !found || !p.rename(item.Path, away) {
		return
	}
	p.did("link "+string(item.Path), p.user.Symlink(string(away), item.Path))
	p.later = append(p.later, func() { p.bringBack(away) })
}

func (p *person) bringBack(away core.Path) {
	to := core.Path(strings.TrimPrefix(string(away), ".craft-cloud/"))
	for _, link := range p.items() {
		if link.Type == core.TypeLink && link.Content == string(away) && p.user.RemoveAll(link.Path) == nil {
			to = link.Path
		}
	}
	if _, err := p.disk.Stat(away); err == nil && !p.rename(away, to) {
		p.later = append(p.later, func() { p.bringBack(away) })
	}
}

// tidy ends all that was begun, so that nothing is left for the agent to wait on.
func (p *person) tidy() {
	for len(p.writers) > 0 {
		p.closeWriter()
	}
	p.unlock()
	for range 2 * len(p.later) {
		p.acting(p.finishLater)
	}
	for _, item := range p.disk.Snapshot() { // a power cut may have undone a mend
		if strings.HasPrefix(string(item.Path), outside) && len(item.Path.Names()) == 2 {
			p.acting(func() { p.bringBack(item.Path) })
		}
	}
	p.unlock()
	for _, item := range p.items() { // last, since what came back may hold some
		if item.Type == core.TypeLink {
			p.removeItem(item)
		}
	}
}

// dropLitter removes what never syncs, and reports whether there was any.
func (p *person) dropLitter() (found bool) {
	for _, item := range p.items() {
		if isScratch(item.Path) {
			found = true
			p.removeItem(item)
		}
	}
	return found
}

// followAdvice does what status asks for, and reports whether it asked anything.
func (p *person) followAdvice() (asked bool) {
	report := p.activity.Report
	for _, skip := range report.Skipped {
		if strings.Contains(skip.Reason, "only by case") {
			asked = true
			p.rename(skip.Path, skip.Path+core.Path("-"+strings.TrimSpace(p.fresh())))
		}
	}
	if set := cmp.Or(report.PendingDeletes, report.HeldDeletes); set != nil {
		p.w.note(p.name, "USER approve")
		asked = true
		p.approve(set.Set)
	}
	return asked
}
