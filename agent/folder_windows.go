package agent

import (
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

// makeOwnFolder hides the folder but does not close it to others: a download keeps
// the access list that it got there, which must be that of the synced folder.
func makeOwnFolder(path string) error {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	if name, err := windows.UTF16PtrFromString(path); err == nil {
		// It works as well on a disk that hides nothing.
		_ = windows.SetFileAttributes(name, windows.FILE_ATTRIBUTE_HIDDEN)
	}
	return nil
}

// followLinks also sees through junctions and drive letters that stand for folders,
// which filepath.EvalSymlinks does not.
func followLinks(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	final := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &final[0], uint32(len(final)), 0); err != nil {
		return "", err
	}
	resolved := strings.TrimPrefix(windows.UTF16ToString(final), `\\?\`)
	if share, ok := strings.CutPrefix(resolved, `UNC\`); ok {
		return `\\` + share, nil
	}
	return resolved, nil
}
