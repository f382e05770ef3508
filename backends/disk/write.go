package disk

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/internal/folder"
)

const (
	// Temporary files all lie in the root, so a sweep reads one small folder.
	tempPrefix = ".incoming-"

	// abandonedAfter is far longer than any write takes. If a sweep ever took a file
	// that is still wanted, its rename and so its Put would fail, and nothing is lost.
	abandonedAfter = time.Hour
)

// writeFile makes the file appear whole, and durably.
func (s *Store) writeFile(ctx context.Context, path string, data []byte) error {
	temp, err := os.CreateTemp(s.root, tempPrefix)
	if err != nil {
		return err
	}
	err = s.turns.write(ctx, len(data), func() error {
		done := writeDirect(temp, data)
		if _, err := temp.WriteAt(data[done:], int64(done)); err != nil {
			return err
		}
		return temp.Sync()
	})
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // or else a sweep will
		return err
	}
	return folder.Flush(filepath.Dir(path))
}

// makeFolder makes a folder below the root exist, durably. It never makes the root.
func (s *Store) makeFolder(dir string) error {
	if dir == s.root {
		return nil
	}
	if _, known := s.flushed.Load(dir); known {
		if _, err := os.Stat(dir); !isAbsent(err) {
			return err
		}
		s.flushed.Delete(dir) // Someone tidied it away.
	}
	if err := s.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := folder.Make(dir); err != nil {
		return err
	}
	s.flushed.Store(dir, true)
	return nil
}

// sweepIfDue removes the temporary files of processes that died. It only frees
// space, so whatever fails is left for the next time.
func (s *Store) sweepIfDue() {
	now, last := time.Now(), s.lastSweep.Load()
	if now.Sub(time.Unix(last, 0)) < abandonedAfter || !s.lastSweep.CompareAndSwap(last, now.Unix()) {
		return
	}
	entries, _ := os.ReadDir(s.root)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(s.root, entry.Name()))
		}
	}
}
