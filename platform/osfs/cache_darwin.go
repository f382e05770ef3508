package osfs

import (
	"sync"

	"golang.org/x/sys/unix"
)

// politeFile turns caching off for a file once it is big.
type politeFile struct {
	*file
	big sync.Once
}

func polite(f *file, size int64) *politeFile {
	p := &politeFile{file: f}
	p.reaches(size)
	return p
}

func (f *politeFile) WriteAt(p []byte, off int64) (int, error) {
	f.reaches(off + int64(len(p)))
	return f.file.WriteAt(p, off)
}

func (f *politeFile) reaches(size int64) {
	if size > bigFile {
		f.big.Do(func() {
			_ = f.conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_NOCACHE, 1) }) // only advice
		})
	}
}
