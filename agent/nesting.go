package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// checkApart keeps the device's token, which is in the home, from ever being synced.
func (f folder) checkApart(home Home) error {
	synced, data := resolve(string(f)), resolve(string(home))
	if within(synced, data) || within(data, synced) {
		return &Problem{CodeNested, fmt.Sprintf("the synced folder %s and the data folder %s lie one inside the other", f, home),
			"Choose a --folder and a --data-dir that are apart"}
	}
	return nil
}

// checkPlace refuses a folder that would nest with the home, with another space's, or in any that is synced.
func (a account) checkPlace(wanted Space) error {
	if err := folder(wanted.Folder).checkApart(a.home); err != nil {
		return err
	}
	here := resolve(wanted.Folder)
	for _, other := range a.spaces() {
		if there := resolve(other.Folder); other.Name != wanted.Name && (within(here, there) || within(there, here)) {
			return &Problem{CodeNested, fmt.Sprintf("%s overlaps %s, which is the folder of the space %s", wanted.Folder, other.Folder, other.Name),
				"Choose a folder that neither holds that one nor lies in it"}
		}
	}
	return cmp.Or(checkNotSynced(string(a.home)), checkNotSynced(wanted.Folder))
}

// checkNotSynced refuses a path inside a folder that some agent syncs. A home there
// would give its token away, and a folder there could be copied into itself without end.
func checkNotSynced(path string) error {
	for dir := resolve(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if above := folder(filepath.Dir(dir)); above.marked() {
			return &Problem{CodeNested, fmt.Sprintf("%s lies inside the synced folder %s", path, above),
				"Choose a place outside it, or remove " + above.private("") + " if that folder is no longer synced"}
		}
	}
	return nil
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := followLinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// within reports whether path is dir or lies below it. The disk is asked too, since
// it may answer to another spelling or case.
func within(path, dir string) bool {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return true
	}
	target, err := os.Stat(dir)
	if err != nil {
		return false
	}
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, target) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}
