package sftp

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"

	"github.com/pkg/sftp"

	"github.com/craft-cloud/craft-cloud/core"
)

const (
	// Temporary files all lie in the root, so a sweep reads one small folder.
	// Their names hold the time by our clock, since a NAS's may be far off.
	tempFormat = ".incoming-%d-%s"

	// abandonedAfter is far longer than any write takes. If a sweep ever took a file
	// that is still wanted, its rename and so its Put would fail, and nothing is lost.
	abandonedAfter = time.Hour
)

// writeFile makes the file appear whole, and as durably as the settings ask.
func (b *Backend) writeFile(c *conn, name string, source *loan) error {
	temp := path.Join(b.root, fmt.Sprintf(tempFormat, time.Now().Unix(), rand.Text()))
	err := b.writeTemp(c, temp, source)
	if err == nil {
		err = source.check()
	}
	if err == nil {
		err = b.moveIntoPlace(c, temp, name)
	}
	if err != nil {
		err = b.explainWrite(c, err, source.size)
		_ = c.Remove(temp) // or else a sweep will
		return err
	}
	return b.flushFolder(c, path.Dir(name))
}

func (b *Backend) writeTemp(c *conn, name string, source *loan) error {
	file, err := c.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.ReadFromWithConcurrency(io.NewSectionReader(source, 0, int64(source.size)), source.size/packetSize+1)
	if err == nil && b.flushFiles {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

func (b *Backend) moveIntoPlace(c *conn, temp, name string) error {
	move := func() error {
		if err := b.makeFolder(c, path.Dir(name)); err != nil {
			return err
		}
		return c.PosixRename(temp, name)
	}
	if err := move(); !isAbsent(err) {
		return err
	}
	b.flushed.Clear() // Someone tidied an empty folder away.
	return move()
}

// makeFolder makes a folder below the root exist, durably. It never makes the root.
func (b *Backend) makeFolder(c *conn, dir string) error {
	if _, known := b.flushed.Load(dir); known || dir == b.root {
		return nil
	}
	if err := b.makeFolder(c, path.Dir(dir)); err != nil {
		return err
	}
	if err := c.Mkdir(dir); err != nil {
		if info, statErr := c.Stat(dir); statErr != nil || !info.IsDir() { // SFTP has no code for "it exists".
			return err
		}
	}
	if err := b.flushFolder(c, path.Dir(dir)); err != nil {
		return err
	}
	b.flushed.Store(dir, true)
	return nil
}

// flushFolder makes the names in a folder durable. SFTP has no request for that,
// but OpenSSH on Unix opens a folder as it does a file, and then flushes it alike.
func (b *Backend) flushFolder(c *conn, dir string) error {
	if !b.flushFolders {
		return nil
	}
	folder, err := c.Open(dir)
	if err != nil {
		return err
	}
	defer closeLater(folder)
	return folder.Sync()
}

// closeLater saves the round trip of closing a file that was not written to.
func closeLater(file *sftp.File) { go file.Close() }

// explainWrite finds out whether the disk is full, which SFTP reports as a bare "failure".
func (b *Backend) explainWrite(c *conn, err error, size int) error {
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w; let the user %q write in %q", err, b.user, b.root)
	}
	if _, refused := errors.AsType[*sftp.StatusError](err); !refused {
		return err
	}
	const slack = 1 << 20 // for what the filesystem itself needs
	if disk, statErr := c.StatVFS(b.root); statErr == nil &&
		(disk.Bavail*disk.Frsize < uint64(size)+slack || disk.Files > 0 && disk.Favail == 0) {
		return fmt.Errorf("%w: the disk that holds %q is full", core.ErrNoSpace, b.root)
	}
	return fmt.Errorf("%w; check the user's quota, and that the disk is healthy and writable", err)
}

// sweepIfDue removes the temporary files of transfers that were cut off. It only
// frees space, so whatever fails is left for the next time.
func (b *Backend) sweepIfDue(c *conn) {
	now, last := time.Now(), b.lastSweep.Load()
	if now.Sub(time.Unix(last, 0)) < abandonedAfter || !b.lastSweep.CompareAndSwap(last, now.Unix()) {
		return
	}
	entries, _ := c.ReadDir(b.root)
	for _, entry := range entries {
		var started int64
		_, err := fmt.Sscanf(entry.Name(), tempFormat, &started, new(string))
		if err == nil && now.Sub(time.Unix(started, 0)) > abandonedAfter {
			_ = c.Remove(path.Join(b.root, entry.Name()))
		}
	}
}
