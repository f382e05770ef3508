package agent

import (
	"os"
	"path/filepath"

	"golang.org/x/text/unicode/norm"

	"github.com/craft-cloud/craft-cloud/core"
)

// Locate returns the server's path for one that is absolute, or else relative to
// the synced folder. It need not exist.
func (a Account) Locate(path string) (core.Path, error) {
	root := a.Folder
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, filepath.FromSlash(path))
	}
	path = filepath.Clean(path)
	// Links inside the folder are never followed, so the path as written comes first.
	for _, spelling := range []string{path, resolve(path)} {
		if rel, inside := below(spelling, root); inside {
			return core.Path(norm.NFC.String(rel)), nil
		}
	}
	return "", refuse(CodeBadRequest, "%s is not inside the synced folder %s; give a path there", path, root)
}

// below returns what follows dir in path, with slashes. The disk is asked too, since
// it may reach dir through a link or by another spelling.
func below(path, dir string) (rel string, inside bool) {
	target, _ := os.Stat(dir)
	for at, rest := path, core.Path(""); ; {
		if info, err := os.Stat(at); at == dir || err == nil && os.SameFile(info, target) {
			rel, inside = string(rest), true // the outermost wins
		}
		if at == filepath.Dir(at) {
			return rel, inside
		}
		name := core.Path(filepath.Base(at))
		if rest != "" {
			name = name.Join(string(rest))
		}
		at, rest = filepath.Dir(at), name
	}
}

// OnDisk returns where a server's path is on this disk.
func (a Account) OnDisk(path core.Path) string {
	return filepath.Join(a.Folder, filepath.FromSlash(string(path)))
}

// Absolute is filepath.Abs, except that a ".." leads up from where the working folder really is.
func Absolute(path string) (string, error) {
	if here, err := os.Getwd(); err == nil && path != "" && !filepath.IsAbs(path) && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0]) && !filepath.IsLocal(path) {
		path = filepath.Join(resolve(here), path)
	}
	return filepath.Abs(path)
}
