package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// CheckPath refuses a path that cannot be the one that was meant. Errors call it name, and
// do not quote it: it may be a secret that was put where its file belongs.
func CheckPath(name, path string) error {
	switch {
	case path == "":
		return fmt.Errorf("%s is empty; write a path", name)
	case path == "~" || strings.HasPrefix(path, "~/"):
		return fmt.Errorf("%s starts with ~, but only a shell knows ~; write the whole path", name)
	case strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("%s holds a control character, so it is not a path; put one with backslashes in single quotes", name)
	}
	return nil
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func resolveFolder(key, dir, path string) (string, error) {
	path = resolve(dir, path)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is %s, which is a file; name a folder", key, path)
	}
	return path, nil
}
