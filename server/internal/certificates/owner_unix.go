//go:build unix

package certificates

import (
	"fmt"
	"os"
	"syscall"
)

// checkOwner keeps root from putting a private file of its own in place of one that the server must read.
func checkOwner(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user, who could not read a new one that you made; run this again after `sudo -u '#%d'`", path, owner)
	}
	return nil
}
