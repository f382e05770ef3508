package fstest

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

// Fs checks the [core.Fs] contract. Each call to open must return an empty folder.
func Fs(t *testing.T, open func(*testing.T) (core.Fs, User)) {
	run := func(promise string, check func(disk)) {
		t.Run(promise, func(t *testing.T) {
			subject, user := open(t)
			check(disk{scene{t, user}, subject})
		})
	}
	run("a path through a link or a file is refused", pathThroughNonFolder)
	run("a link is never followed at the end of a path", linkAtEnd)
	run("a folder swapped for a link is never followed", linkSwappedIn)
	run("an empty, dot or dot-dot name is invalid", invalidPaths)
	run("what is missing does not exist", missingPaths)
	run("the root cannot be moved or removed", rootStays)
	run("names are kept exactly", oddNames)
	run("a path may be of any length", longPath)
	run("permissions are respected", permissions)
	run("a full disk says so", fullDisk)
	run("another volume is marked, usable, and not moved across", otherVolume)
	run("it is safe for concurrent use", concurrentUse)

	run("the traits tell whether case folds", caseTrait)
	run("trusted times are fine and from this clock", trustedTimes)
	run("stat describes each type of entry", statDescribes)
	run("a pipe is special and is never opened", pipes)
	run("an ID stays across writes and renames", stableIDs)
	run("a unique ID is not given again", uniqueIDs)
	run("hard links share an ID", hardLinks)
	run("the change time moves on any write and cannot be set", changeTime)
	run("a listing is sorted and agrees with stat", listing)
	run("an entry that vanishes is left out of a listing", vanishingEntries)
	run("a listing that cannot describe an entry fails whole", partialListing)

	run("a file reads at any offset", reading)
	run("an open file stays the same if its name moves", openFileFollows)
	run("an open file is in no program's way", readerYields)
	run("looking for a writer is in no program's way", probeYields)
	run("a writer is seen exactly while it has the file open", seesWriters)
	run("a closed file refuses", closedFiles)
	run("a draft keeps the bytes that were there", draftKeeps)
	run("a draft takes writes to different ranges at once", draftRanges)
	run("a draft can be cut and extended", draftTruncate)
	run("new entries get the user's default permissions", defaultPermissions)
	run("attributes are set on plain files only", setAttributes)

	run("mkdir makes one folder", mkdir)
	run("a rename moves an entry and all below it", renameMoves)
	run("a rename never replaces", renameNeverReplaces)
	run("a rename can change only the case", renameCase)
	run("a folder cannot go into itself", intoItself)
	run("an exchange swaps two entries", exchangeSwaps)
	run("an exchange is one step", exchangeAtomic)
	run("a file that is held open moves whole or is in use", heldOpen)
	run("remove takes anything but a folder", remove)
	run("only an empty folder can be removed", removeDir)

	run("flush takes any number of paths, whatever they lead to", flushAnything)
	run("what is flushed survives a power cut", flushedSurvives)
	run("flushing a path that is gone flushes everything", flushMoved)
}

// disk is the scene of a case about an Fs.
type disk struct {
	scene
	fs core.Fs
}

// someTime is a whole, even second, which any disk can store.
const someTime = 1_600_000_000_000_000_000

func (d disk) stat(path core.Path) core.Stat {
	d.Helper()
	stat, err := d.fs.Stat(path)
	d.must(err)
	return stat
}

func (d disk) open(path core.Path) core.File {
	d.Helper()
	file, err := d.fs.Open(path)
	d.must(err)
	d.Cleanup(func() { file.Close() })
	return file
}

func (d disk) draft(path core.Path) core.Draft {
	d.Helper()
	draft, err := d.fs.OpenDraft(path)
	d.must(err)
	d.Cleanup(func() { draft.Close() })
	return draft
}

func (d disk) writeAt(draft core.Draft, off int64, content string) {
	d.Helper()
	if n, err := draft.WriteAt([]byte(content), off); err != nil || n != len(content) {
		d.Errorf("wrote %d bytes of %d: %v", n, len(content), err)
	}
}

// put writes a file as the agent does.
func (d disk) put(path core.Path, content string) {
	d.Helper()
	draft := d.draft(path)
	d.writeAt(draft, 0, content)
	d.must(draft.Close())
}

func (d disk) wantNames(dir core.Path, want ...string) {
	d.Helper()
	entries, err := d.fs.List(dir)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name)
	}
	if err != nil || !slices.Equal(got, want) {
		d.Errorf("%q lists %q (%v), want %q", dir, got, err, want)
	}
}

// wantError checks that err matches want, and no other error that callers act on.
func (d disk) wantError(what string, err, want error) {
	d.Helper()
	for _, kind := range []error{
		want, fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, errors.ErrUnsupported, core.ErrNoSpace,
		core.ErrNotDir, core.ErrNotFile, core.ErrNotEmpty, core.ErrInUse, core.ErrOtherVolume,
	} {
		if errors.Is(err, kind) != errors.Is(want, kind) {
			d.Errorf("%s: got %v, want %v", what, err, want)
			return
		}
	}
}

// wantExchangeError is wantError for Exchange, which a disk may lack altogether.
func (d disk) wantExchangeError(a, b core.Path, want error) {
	d.Helper()
	if err := d.fs.Exchange(a, b); !errors.Is(err, errors.ErrUnsupported) {
		d.wantError(fmt.Sprintf("Exchange %q and %q", a, b), err, want)
	}
}

// shows reports whether a file has as much of perm as its disk can keep.
func (d disk) shows(stat core.Stat, perm fs.FileMode) bool {
	if stat.Lacks&core.LacksExec == 0 {
		return stat.Perm == perm
	}
	return stat.Perm&0o111 == 0 && (!d.fs.Traits().ProtectsReadOnly || stat.Perm&0o200 == perm&0o200)
}

// second returns the error of a call that is expected to fail.
func second[T any](_ T, err error) error { return err }

// meanwhile repeats step in the background until the function that it returns is called.
func (d disk) meanwhile(step func() error) (stop func()) {
	quit, done := make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			select {
			case <-quit:
				done <- nil
				return
			default:
			}
			if err := step(); err != nil {
				done <- err
				return
			}
		}
	}()
	return func() {
		d.Helper()
		close(quit)
		d.need(<-done)
	}
}
