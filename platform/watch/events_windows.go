package watch

import (
	"encoding/binary"
	"regexp"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// lookup answers what an event leaves open.
type lookup interface {
	isDir(path core.Path) bool
	// longName returns the name of the entry at path, if there is one.
	longName(path core.Path) (string, bool)
}

// decode turns a chain of FILE_NOTIFY_INFORMATION into hints. An empty one means that events overflowed.
func decode(events []byte, disk lookup) (hints []core.Hint) {
	const headerSize = 12
	order := binary.LittleEndian
	for len(events) >= headerSize {
		next, action, nameSize := order.Uint32(events), order.Uint32(events[4:]), order.Uint32(events[8:])
		if max(int64(next), headerSize+int64(nameSize)) > int64(len(events)) {
			break
		}
		name := make([]uint16, nameSize/2)
		for i := range name {
			name[i] = order.Uint16(events[headerSize+2*i:])
		}
		if hint, tells := hintFor(action, windows.UTF16ToString(name), disk); tells {
			hints = append(hints, hint)
		}
		if next == 0 {
			return hints
		}
		events = events[next:]
	}
	return []core.Hint{everythingLost}
}

// shortName matches the 8.3 names that Windows makes up. An event has one if the program used it.
var shortName = regexp.MustCompile(`^[^. ]{1,6}~[0-9]{1,6}(\.[^. ]{1,3})?$`)

func hintFor(action uint32, reported string, disk lookup) (hint core.Hint, tells bool) {
	reported, _, _ = strings.Cut(reported, ":") // what follows is a stream of the file
	for name := range strings.SplitSeq(reported, `\`) {
		if shortName.MatchString(name) {
			var found bool
			if name, found = disk.longName(hint.Path.Join(name)); !found {
				return core.Hint{Path: hint.Path, Kind: core.HintLost}, true // it is gone, and could be anything here
			}
		}
		if strings.EqualFold(name, names.Private) {
			return hint, false
		}
		hint.Path = hint.Path.Join(name)
	}
	switch action {
	case windows.FILE_ACTION_ADDED, windows.FILE_ACTION_RENAMED_NEW_NAME:
		hint.Kind = core.HintAppeared
	case windows.FILE_ACTION_MODIFIED:
		// A folder is "modified" whenever an entry comes or goes, which has its own event.
		return hint, !disk.isDir(hint.Path)
	}
	return hint, true
}
