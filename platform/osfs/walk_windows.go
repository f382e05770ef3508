package osfs

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// at calls do with the folder that holds path, and path's name in it.
// The root is the empty name in itself.
func (f *Fs) at(path core.Path, do func(dir windows.Handle, name string) error) error {
	if err := checkPath(path); err != nil {
		return err
	}
	return control(f.conn, func(root windows.Handle) error { return f.descend(root, string(path), do) })
}

func (f *Fs) descend(dir windows.Handle, path string, do func(dir windows.Handle, name string) error) error {
	name, rest, deeper := strings.Cut(path, "/")
	if err := f.checkNotAlias(dir, name); err != nil {
		return err
	}
	if !deeper {
		return do(dir, name)
	}
	next, err := f.openPlain(dir, name, core.TypeDir, toEnter)
	if err != nil {
		return err
	}
	defer next.close()
	return f.descend(next.handle, rest, do)
}

// atEntry calls do with whatever is at path, a link included.
func (f *Fs) atEntry(path core.Path, access uint32, do func(entry) error) error {
	return f.at(path, func(dir windows.Handle, name string) error {
		opened, err := f.openEntry(dir, name, opening{access: access})
		if err != nil {
			return err
		}
		defer opened.close()
		return do(opened)
	})
}

// maxName is the length of the longest name, in UTF-16.
const maxName = 255

// checkPath refuses names that Windows would read as something else: a path, a
// stream of another file, or a pattern.
func checkPath(path core.Path) error {
	if path == "" {
		return nil
	}
	for name := range strings.SplitSeq(string(path), "/") {
		wide, err := windows.UTF16FromString(name)
		if err != nil || name == "" || name == "." || name == ".." {
			return fs.ErrInvalid
		}
		if len(wide)-1 > maxName || strings.ContainsFunc(name, forbidden) || !utf8.ValidString(name) && windows.UTF16ToString(wide) != name {
			return cannotHold(name)
		}
	}
	return nil
}

func forbidden(r rune) bool { return r < ' ' || strings.ContainsRune(`\:*?"<>|`, r) }

// checkNewName refuses names that the disk would take, but by which no ordinary
// program could then open or delete the entry: "NUL", or "draft.".
func checkNewName(name string) error {
	if strings.TrimRight(name, ". ") != name || !filepath.IsLocal(name) {
		return cannotHold(name)
	}
	return nil
}

func cannotHold(name string) error {
	return fmt.Errorf("%w: Windows cannot hold the name %q", fs.ErrInvalid, name)
}

// checkNotAlias refuses the 8.3 name of an entry. Otherwise a file called
// POSTER~1.PSD would land on another, and CRAFT-~1 would be the agent's own folder.
func (f *Fs) checkNotAlias(dir windows.Handle, name string) error {
	if !strings.Contains(name, "~") || utf8.RuneCountInString(name) > len("ABCDEF~1.XYZ") {
		return nil
	}
	stored, err := f.storedName(dir, name)
	if stored != "" && names.Fold(stored) != names.Fold(name) {
		return fmt.Errorf("%w: Windows uses %q as the short name of %q; rename one of them", fs.ErrInvalid, name, stored)
	}
	return err
}
