//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/craft-cloud/craft-cloud/core/names"
)

// firstWatch is the number that inotify starts from.
const firstWatch = 1

// A useWatch learns from inotify which files any program opens or reads.
type useWatch struct {
	fd           int
	events       *os.File
	folders      map[int32]string
	opened, read map[string]bool
	ended        chan error
}

func watchUse(roots ...string) (*useWatch, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	w := &useWatch{
		fd: fd, events: os.NewFile(uintptr(fd), "inotify"), folders: map[int32]string{},
		opened: map[string]bool{}, read: map[string]bool{}, ended: make(chan error, 1),
	}
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || !entry.IsDir():
				return err
			case entry.Name() == names.Private:
				return fs.SkipDir
			}
			id, err := unix.InotifyAddWatch(fd, path, unix.IN_OPEN|unix.IN_ACCESS)
			w.folders[int32(id)] = path
			return os.NewSyscallError("inotify_add_watch", err)
		})
		if err != nil {
			w.close()
			return nil, err
		}
	}
	go func() { w.ended <- w.listen() }()
	return w, nil
}

// finish returns the paths of the files used so far.
func (w *useWatch) finish() (opened, read map[string]bool, err error) {
	// The end of a watch is an event too, and queues behind all the others.
	if _, err := unix.InotifyRmWatch(w.fd, firstWatch); err != nil {
		return nil, nil, os.NewSyscallError("inotify_rm_watch", err)
	}
	return w.opened, w.read, <-w.ended
}

func (w *useWatch) close() { w.events.Close() }

func (w *useWatch) listen() error {
	buffer := make([]byte, mib)
	for {
		n, err := w.events.Read(buffer)
		if err != nil {
			return err
		}
		for queue := bytes.NewBuffer(buffer[:n]); queue.Len() > 0; {
			var event unix.InotifyEvent
			if err := binary.Read(queue, binary.NativeEndian, &event); err != nil {
				return fmt.Errorf("read an inotify event: %w", err)
			}
			path := filepath.Join(w.folders[event.Wd], unix.ByteSliceToString(queue.Next(int(event.Len))))
			switch {
			case event.Mask&unix.IN_Q_OVERFLOW != 0:
				return errors.New("inotify lost events; raise fs.inotify.max_queued_events")
			case event.Mask&unix.IN_IGNORED != 0 && event.Wd == firstWatch:
				return nil
			case event.Mask == unix.IN_OPEN: // A folder's events also have IN_ISDIR.
				w.opened[path] = true
			case event.Mask == unix.IN_ACCESS:
				w.read[path] = true
			}
		}
	}
}
