package agent

import (
	"os"
	"path/filepath"

	"golang.org/x/text/unicode/norm"

	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/core"
)

// Locate returns the space of a path, and the server's path for it. It is absolute, or
// else relative to the first space's folder, and need not exist.
func (h Home) Locate(path string) (Space, core.Path, error) {
	s, at, err := h.locate(path)
	return s.Space, at, err
}

func (h Home) locate(path string) (in space, at core.Path, err error) {
	all, err := h.spaces()
	if err != nil {
		return in, "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(all[0].Folder, filepath.FromSlash(path))
	}
	path = filepath.Clean(path)
	// Links inside a folder are never followed, so the path as written comes first, and the outermost folder wins.
	for _, spelling := range []string{path, resolve(path)} {
		for _, s := range all {
			if rel, inside := below(spelling, s.Folder); inside && (in == space{} || len(rel) > len(at)) {
				in, at = s, core.Path(rel)
			}
		}
		if in != (space{}) {
			return in, core.Path(norm.NFC.String(string(at))), nil
		}
	}
	var folders []string
	for _, s := range all {
		folders = append(folders, s.Folder)
	}
	return in, "", refuse(CodeBadRequest, "%s is not inside the synced folder %s; give a path there", path, english.WordSeries(folders, "or"))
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
func (s Space) OnDisk(path core.Path) string {
	return filepath.Join(s.Folder, filepath.FromSlash(string(path)))
}

// Absolute is filepath.Abs, except that a ".." leads up from where the working folder really is.
func Absolute(path string) (string, error) {
	if here, err := os.Getwd(); err == nil && path != "" && !filepath.IsAbs(path) && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0]) && !filepath.IsLocal(path) {
		path = filepath.Join(resolve(here), path)
	}
	return filepath.Abs(path)
}
