package sim

import (
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
)

// actor is a machine that follows a script.
type actor struct {
	*machine
	contents contents
	writers  map[string]io.WriteCloser
	drive    *memfs.Volume
	copy     []memfs.Item
	shown    string   // the set of deletions that a check last saw
	calls    []string // the labels of its agent's calls
}

func newActor(m *machine, c contents) *actor {
	return &actor{machine: m, contents: c, writers: map[string]io.WriteCloser{}, drive: m.disk.NewVolume()}
}

func (a *actor) do(verb string, args []string) {
	if !a.onEachFile(verb, args) && !a.onDisk(verb, args) && !a.onAgent(verb, args) && !a.onRequest(verb, args) {
		a.check(verb, args)
	}
}

// outside is where a script's ^NAME is: on the same disk, and out of the agent's sight.
const outside = names.Private + "/outside-"

// path finds what a script calls name.
func (a *actor) path(name string) core.Path {
	if rest, cut := strings.CutPrefix(name, "^"); cut {
		return core.Path(outside + rest)
	}
	if strings.Contains(name, "(") {
		for _, item := range a.items() {
			if spell(item.Path) == name {
				return item.Path
			}
		}
	}
	return core.Path(name)
}

func (a *actor) onEachFile(verb string, args []string) (known bool) {
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		path := a.path(name)
		var err error
		switch verb {
		case "write":
			err = a.user.WriteFile(path, a.contents.bytes(value))
		case "save":
			must(a.user.WriteFile(path+".tmp", a.contents.bytes(value)))
			err = a.user.Rename(path+".tmp", path)
		case "mkdir":
			err = a.user.MkdirAll(path)
		case "remove":
			err = a.user.RemoveAll(path)
		case "link":
			err = a.user.Symlink("elsewhere", path)
		case "chmod":
			perm, _ := strconv.ParseUint(value, 8, 32)
			err = a.user.Chmod(path, fs.FileMode(perm))
		case "backdate":
			err = a.user.Chtimes(path, a.w.started.Add(-time.Hour).UnixNano())
		case "open":
			a.writers[name], err = a.user.OpenWriter(path)
		case "append":
			_, err = a.writers[name].Write([]byte(value))
			a.contents.bytes(a.itemAt(path).Content)
		case "close":
			err = a.writers[name].Close()
		default:
			return false
		}
		must(err)
	}
	return len(args) > 0
}

func (a *actor) onDisk(verb string, args []string) (known bool) {
	switch verb {
	case "move":
		must(a.user.Rename(a.path(args[0]), a.path(args[1])))
	case "copy":
		a.copyItems(a.disk.Snapshot(), a.path(args[0]), a.path(args[1]))
	case "backup":
		a.copy = a.disk.Snapshot()
	case "restore":
		a.restore(a.copy)
	case "mount":
		must(a.user.MkdirAll(a.path(args[0])))
		must(a.user.Mount(a.path(args[0]), a.drive))
	case "mount-other":
		must(a.user.MkdirAll(a.path(args[0])))
		must(a.user.Mount(a.path(args[0]), a.disk.NewVolume()))
	case "unmount":
		must(a.user.Unmount(a.path(args[0])))
	case "remount":
		a.user.Remount()
	case "capacity":
		a.disk.SetCapacity(int64(number(args[0])))
	default:
		return false
	}
	return true
}

func (a *actor) onAgent(verb string, args []string) (known bool) {
	switch verb {
	case "sync":
		a.sync()
	case "fails":
		if err := a.trySync(); err == nil || !strings.Contains(err.Error(), strings.Join(args, " ")) {
			fail("the sync ended with: %v", err)
		}
	case "run":
		a.start(true)
	case "kill":
		a.stop()
	case "power-cut":
		a.cutPower()
	case "approve":
		a.approve(a.shown)
	case "net":
		a.link, a.calls = linkFor(args), nil
	case "forget-chunks":
		a.forgetChunks()
	default:
		return false
	}
	return true
}

func linkFor(args []string) link {
	switch args[0] {
	case "portal":
		return link{portal: number(args[1])}
	case "limit":
		return link{maxBody: number(args[1])}
	case "rate":
		return link{rate: number(args[1])}
	}
	return link{down: args[0] == "down", silent: args[0] == "silent"}
}

func (a *actor) sync() { must(a.trySync()) }

func (a *actor) trySync() error {
	if a.agent != nil {
		fail("%s is running", a.name)
	}
	a.start(false)
	r := a.agent
	if !a.w.runUntil(time.Hour, func() bool { return r.ended }) {
		fail("%s's sync does not end", a.name)
	}
	a.stop()
	return r.err
}

func (a *actor) check(what string, args []string) {
	report := a.activity.Report
	switch what {
	case "has":
		wantWords(a.contents.describe(a.items()), args)
	case "skips":
		wantWords(skipsLike(report.Skipped, args), args)
	case "guards":
		a.wantSet(report.PendingDeletes, args)
	case "holds":
		a.wantSet(report.HeldDeletes, args)
	case "is":
		wantWords([]string{string(a.activity.State)}, args)
	case "logged":
		if !strings.Contains(a.log.String(), strings.Join(args, " ")) {
			fail("the log is:\n%s", &a.log)
		}
	case "never":
		a.wantNoCall(args)
	case "drafts":
		drafts, _ := a.disk.List(names.Private + "/tmp")
		wantWords([]string{strconv.Itoa(len(drafts))}, args)
	case "requests", "sent", "received":
		if got := map[string]int{"requests": a.link.requests, "sent": a.link.sent, "received": a.link.received}[what]; got >= number(args[1]) {
			fail("it is %d", got)
		}
	default:
		fail("%q means nothing", what)
	}
}

// skipsLike writes each skip as PATH=WORD, with the wanted word if its reason has it.
func skipsLike(skips []engine.Skip, wanted []string) (words []string) {
	for _, skip := range skips {
		word := spell(skip.Path) + "=" + skip.Reason
		for _, want := range wanted {
			if path, part, _ := strings.Cut(want, "="); path == spell(skip.Path) && strings.Contains(skip.Reason, part) {
				word = want
			}
		}
		words = append(words, word)
	}
	return words
}

func (a *actor) wantSet(set *engine.DeleteSet, want []string) {
	var got []string
	if set != nil {
		a.shown = set.Set
		for _, path := range set.Paths {
			got = append(got, spell(path))
		}
	}
	wantWords(got, want)
}
