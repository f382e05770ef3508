package sftp

import (
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/core"
)

func (b *Backend) markerPath() string { return path.Join(b.root, object.MarkerName) }

// claimRoot checks the folder and what the server can do in it, and marks it as a store.
// It never makes the folder: on a NAS whose volume is not mounted yet, that would
// present an empty store in place of the real one.
func (b *Backend) claimRoot(c *conn) error {
	info, err := c.Stat(b.root)
	if isAbsent(err) || err == nil && !info.IsDir() {
		return errors.New("there is no such folder; create it, or check that its volume is mounted and how an sftp client spells its path")
	}
	if err != nil {
		return err
	}
	if err := b.checkAbilities(c); err != nil {
		return err
	}
	b.sweepIfDue(c)

	file, err := c.Open(b.markerPath())
	if isAbsent(err) {
		return b.writeFile(c, b.markerPath(), lend(object.Marker()))
	}
	if err != nil {
		return err
	}
	defer closeLater(file)
	marker, err := io.ReadAll(io.LimitReader(file, packetSize))
	if err != nil {
		return err
	}
	return object.CheckMarker(marker)
}

func (b *Backend) checkAbilities(c *conn) error {
	if _, ok := c.HasExtension("posix-rename@openssh.com"); !ok {
		return errors.New("the server lacks posix-rename@openssh.com, so it cannot put a file in place in one step; use OpenSSH there")
	}
	if _, ok := c.HasExtension("fsync@openssh.com"); !ok && b.flushFiles {
		return errors.New("the server lacks fsync@openssh.com, so a power cut there could lose or damage recent uploads; " +
			`use OpenSSH 6.5 or later, or accept the risk with the option flush = "none"`)
	}
	if err := b.flushFolder(c, b.root); err != nil {
		return fmt.Errorf("the server cannot flush the folder (%w), so a power cut there could lose recent uploads; "+
			`check the user's rights, or accept the risk with the option flush = "files"`, err)
	}
	return nil
}

// checkRoot fails unless the store is still where it was opened.
func (b *Backend) checkRoot(c *conn) error {
	_, err := c.Stat(b.markerPath())
	if isAbsent(err) {
		return fmt.Errorf("%w: the folder %q is gone or has lost its file %s; check that its volume is mounted",
			core.ErrUnavailable, b.root, object.MarkerName)
	}
	return err
}
