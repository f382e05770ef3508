//go:build linux

package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// workSizes are the files of a piece of work: many small, and some of several chunks.
var workSizes = func() map[string]int {
	sizes := map[string]int{"film.mov": 6 << 20, "poster.psd": 2 << 20}
	for i := range 30 {
		sizes[fmt.Sprintf("shot %d/frame %d.png", i%3, i)] = 100 + i*i*100
	}
	return sizes
}()

// workFile starts with its draft's number, from which all the rest follows.
func workFile(path string, draft byte) []byte {
	data := make([]byte, workSizes[path])
	_, _ = rand.NewChaCha8(sha256.Sum256(append([]byte(path), draft))).Read(data) // it never fails
	data[0] = draft
	return data
}

// generate DIR DRAFT saves a draft, from 1 to 255, of each of the work's 32 files.
// Like a careful program, it flushes them.
func (r *rig) generate(args []string) {
	draft, err := strconv.ParseUint(args[1], 10, 8)
	r.Check(err)
	for path := range workSizes {
		full := filepath.Join(r.MkAbs(args[0]), path)
		r.Check(os.MkdirAll(filepath.Dir(full), 0o777))
		r.Check(os.WriteFile(full, workFile(path, byte(draft)), 0o666))
	}
	for _, d := range r.disks {
		r.Check(d.flush())
	}
}

// intact DIR [DRAFT]: each file is a whole draft of the work's. Given a draft, all are there and are that one.
func (r *rig) intact(args []string) error {
	err := r.walk(args[0], func(path string, info fs.FileInfo, data []byte) error {
		switch {
		case info.IsDir():
		case workSizes[path] == 0:
			return fmt.Errorf("%s/%s is no part of the work", args[0], path)
		case len(data) == 0 || !bytes.Equal(data, workFile(path, data[0])):
			return fmt.Errorf("%s/%s is damaged: %d bytes of %d", args[0], path, len(data), workSizes[path])
		case len(args) > 1 && strconv.Itoa(int(data[0])) != args[1]:
			return fmt.Errorf("%s/%s is draft %d, not %s", args[0], path, data[0], args[1])
		}
		return nil
	})
	if err != nil || len(args) == 1 {
		return err
	}
	return r.holds([]string{args[0], strconv.Itoa(len(workSizes))})
}
