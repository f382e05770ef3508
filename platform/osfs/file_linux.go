package osfs

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core"
)

func (f *Fs) Open(path core.Path) (core.File, error) {
	// Without O_NONBLOCK, a file server's lease could hold this up for 45 seconds.
	opened, err := f.openFile(path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, failure("open", path, err)
	}
	return opened, nil
}

func (f *Fs) OpenDraft(path core.Path) (core.Draft, error) {
	opened, err := f.createFile(path)
	if errors.Is(err, unix.EEXIST) {
		opened, err = f.openFile(path, unix.O_RDWR)
	}
	if err != nil {
		return nil, failure("open", path, err)
	}
	return &draft{file: opened}, nil
}

func (f *Fs) openFile(path core.Path, flags int) (opened *file, err error) {
	err = f.atFile(path, func(pinned int, stat core.Stat) error {
		fd, err := reopen(pinned, flags)
		if err == nil {
			opened, err = f.newFile(fd, path, stat.Size)
		}
		return err
	})
	return opened, err
}

func (f *Fs) createFile(path core.Path) (created *file, err error) {
	err = f.at(path, func(dir int, name string) error {
		fd, err := openAt(dir, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
		if err == nil {
			created, err = f.newFile(fd, path, 0)
		}
		return err
	})
	return created, err
}

// file is a [core.File].
type file struct {
	path   core.Path // where it was opened, for errors
	handle *os.File
	conn   syscall.RawConn
	statAt statFunc
	guest  *cacheGuest // nil unless the file was big when it was opened
}

func (f *Fs) newFile(fd int, path core.Path, size int64) (*file, error) {
	handle := os.NewFile(uintptr(fd), string(path))
	conn, err := handle.SyscallConn()
	if err != nil {
		handle.Close()
		return nil, err
	}
	opened := &file{path: path, handle: handle, conn: conn, statAt: f.statAt}
	if size > bigFile {
		opened.guest = &cacheGuest{conn: conn, size: size, wasCold: map[int64]bool{}}
	}
	return opened, nil
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	if f.guest != nil && off >= 0 {
		read := span{off, int64(len(p))}
		f.guest.willRead(read)
		defer f.guest.didRead(read)
	}
	n, err := f.handle.ReadAt(p, off)
	return n, failure("read", f.path, err)
}

func (f *file) Stat() (core.Stat, error) {
	var stat inode
	err := control(f.conn, func(fd int) (err error) {
		stat, err = f.statAt(fd, "")
		return err
	})
	return stat.Stat, failure("stat", f.path, err)
}

// HasWriter asks for a read lease, which Linux refuses while the file is open for
// writing, and gives it straight back. A program that opens the file in that
// microsecond waits for it to pass, or is told to try again if it asked never to
// wait. We then get a SIGIO, which Go ignores.
func (f *file) HasWriter() bool {
	refused := false
	_ = control(f.conn, func(fd int) error {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
		if err == nil {
			_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
			return err
		}
		if errors.Is(err, unix.EAGAIN) {
			// A share refuses any lease that its server has not granted.
			kind, _ := diskKindOf(fd)
			refused = !kind.shared()
		}
		return err
	})
	return refused
}

func (f *file) Close() error {
	if f.guest != nil {
		f.guest.leave()
	}
	return failure("close", f.path, f.handle.Close())
}

// draft is a [core.Draft].
type draft struct {
	*file
	behind writeBehind
}

func (d *draft) WriteAt(p []byte, off int64) (int, error) {
	n, err := d.handle.WriteAt(p, off)
	if err == nil && n > 0 && off+int64(n) > bigFile {
		err = control(d.conn, func(fd int) error { return d.behind.wrote(fd, span{off, int64(n)}) })
	}
	return n, failure("write", d.path, err)
}

func (d *draft) Truncate(size int64) error {
	return failure("resize", d.path, d.handle.Truncate(size))
}

func (d *draft) Close() error {
	err := failure("write", d.path, control(d.conn, d.behind.finish))
	if closeErr := d.file.Close(); err == nil {
		return closeErr
	}
	return err
}
