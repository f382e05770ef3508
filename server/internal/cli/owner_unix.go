//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// checkOwner keeps root out of another user's data folder, where each private file
// that it made would be closed to the server.
func checkOwner(dataDir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, path := range signsOfOwner(dataDir) {
		info, err := os.Stat(path)
		if err != nil {
			continue // Whatever needs it says so.
		}
		if uid := info.Sys().(*syscall.Stat_t).Uid; uid != 0 {
			owner := userName(uid)
			return fmt.Errorf("%s belongs to the user %s, who could not open the files that root would leave there; "+
				"run this again after `sudo -u %s`. A server that runs as root needs a data_dir of root's own", path, owner, shellWord(owner))
		}
	}
	return nil
}

// signsOfOwner includes a folder's entries if others may write to it, as to a volume that is shared by group.
func signsOfOwner(dataDir string) []string {
	paths := []string{dataDir}
	if info, err := os.Stat(dataDir); err == nil && info.Mode()&0o022 != 0 {
		entries, _ := os.ReadDir(dataDir)
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dataDir, entry.Name()))
		}
	}
	return paths
}

// userName falls back on sudo's way to give a number.
func userName(uid uint32) string {
	id := strconv.FormatUint(uint64(uid), 10)
	if known, err := user.LookupId(id); err == nil {
		return known.Username
	}
	return "#" + id
}
