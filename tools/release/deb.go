package main

import (
	"crypto/md5"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// controlHead comes before the fields in deb/NAME/control.
const controlHead = `Package: %s
Version: %s
Architecture: %s
Installed-Size: %d
Maintainer: The Craft Cloud authors <maintainers@craft-cloud.invalid>
Section: net
Priority: optional
%s`

func (r release) writeDeb(out string, p product, t target) error {
	files, err := r.debContents(p, t)
	if err != nil {
		return err
	}
	var sums []byte
	kibibytes := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasPrefix(name, "DEBIAN/") {
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(files[name].data), name)
			kibibytes += (len(files[name].data) + 1023) / 1024
		}
	}
	control := fmt.Appendf(nil, controlHead, p.name, debVersion(r.version), t.arch, kibibytes, files["DEBIAN/control"].data)
	files["DEBIAN/control"], files["DEBIAN/md5sums"] = file{control, plain}, file{sums, plain}

	tree, err := os.MkdirTemp(r.built, "deb-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tree)
	if err := r.layOut(tree, files); err != nil {
		return err
	}
	env := []string{fmt.Sprint("SOURCE_DATE_EPOCH=", r.time.Unix())}
	_, err = output(".", env, "dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", tree, filepath.Join(out, r.fileName(p, t)+".deb"))
	return err
}

// debVersion marks a pre-release with a tilde, which Debian orders before the release.
func debVersion(version string) string {
	return strings.Replace(strings.TrimPrefix(version, "v"), "-", "~", 1)
}

// layOut writes the files below tree, with modes and times that owe nothing to this machine.
func (r release) layOut(tree string, files map[string]file) error {
	modes := map[string]fs.FileMode{}
	for name, f := range files {
		name = filepath.Join(tree, name)
		modes[name] = f.mode
		if err := os.MkdirAll(filepath.Dir(name), executable); err != nil {
			return err
		}
		if err := os.WriteFile(name, f.data, f.mode); err != nil {
			return err
		}
	}
	return filepath.WalkDir(tree, func(name string, _ fs.DirEntry, err error) error {
		mode, isFile := modes[name]
		if !isFile {
			mode = executable
		}
		return errors.Join(err, os.Chmod(name, mode), os.Chtimes(name, r.time, r.time))
	})
}
