//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// data is a file or a folder that can be staged.
type data struct {
	name string
	fill func(context.Context, *stager) error
}

type file struct {
	path string
	size int64
}

func (d data) write(ctx context.Context, into string) ([]file, error) {
	s := &stager{root: filepath.Join(into, d.name), name: d.name, buffer: make([]byte, mib)}
	err := d.fill(ctx, s)
	return s.files, err
}

func oneFile(name string, size int64) data {
	return data{name, func(ctx context.Context, s *stager) error { return s.add(ctx, "", noise(size)) }}
}

// manyFiles is a folder of folders, with the same names and sizes in every run.
func manyFiles(count, perFolder int, size func(i int) int64) data {
	return data{"files", func(ctx context.Context, s *stager) error {
		for i := range count {
			if err := s.add(ctx, fmt.Sprintf("folder-%05d/file-%07d.bin", i/perFolder, i), noise(size(i))); err != nil {
				return err
			}
		}
		return nil
	}}
}

func smallFiles(count int) data {
	return manyFiles(count, 50, func(i int) int64 { return kib + int64(i)*7919%(31*kib) })
}

func tinyFiles(count int) data { return manyFiles(count, 100, func(int) int64 { return 64 }) }

// mostlyEmptyFiles spares the disk, where even a tiny file takes a whole block.
func mostlyEmptyFiles(count int) data {
	return manyFiles(count, 100, func(i int) int64 {
		if i%10 == 0 {
			return 64
		}
		return 0
	})
}

// goSource is an evenly spread share of Go's src folder.
func goSource(share float64) data {
	return data{"src", func(ctx context.Context, s *stager) error {
		goRoot, err := output(command(ctx, "go", "env", "GOROOT"), "")
		if err != nil {
			return err
		}
		src, seen := os.DirFS(filepath.Join(strings.TrimSpace(string(goRoot)), "src")), 0.0
		return fs.WalkDir(src, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			if seen++; float64(len(s.files)) >= seen*share {
				return nil
			}
			content, err := fs.ReadFile(src, path)
			if err != nil {
				return err
			}
			return s.add(ctx, path, bytes.NewReader(content))
		})
	}}
}

// editedCopy is a file with 1 KiB inserted after a third, and 4 KiB overwritten after two.
func editedCopy(path string, size int64) data {
	return data{filepath.Base(path), func(ctx context.Context, s *stager) error {
		old, err := os.Open(path)
		if err != nil {
			return err
		}
		defer old.Close()
		third := size / 3
		return s.add(ctx, "", io.MultiReader(
			io.NewSectionReader(old, 0, third), noise(kib),
			io.NewSectionReader(old, third, third), noise(4*kib),
			io.NewSectionReader(old, 2*third+4*kib, size)))
	}}
}

// A stager writes files that look an hour old, so that no program waits for them to settle.
type stager struct {
	root, name string
	folder     string // the last that was made
	buffer     []byte
	files      []file
}

func (s *stager) add(ctx context.Context, name string, content io.Reader) error {
	path := filepath.Join(s.root, name)
	if folder := filepath.Dir(path); folder != s.folder {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		s.folder = folder
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	size, err := io.CopyBuffer(stoppable{ctx, f}, content, s.buffer)
	s.files = append(s.files, file{filepath.Join(s.name, name), size})
	old := time.Now().Add(-time.Hour)
	return errors.Join(err, f.Close(), os.Chtimes(path, old, old))
}

type stoppable struct {
	ctx context.Context
	to  io.Writer
}

func (s stoppable) Write(p []byte) (int, error) {
	if err := context.Cause(s.ctx); err != nil {
		return 0, err
	}
	return s.to.Write(p)
}

// noise is bytes that never repeat and cannot be compressed. AES makes them faster than a disk takes them.
func noise(size int64) io.Reader {
	block, _ := aes.NewCipher([]byte(rand.Text()[:16])) // fails only for a key of the wrong length
	return io.LimitReader(cipher.StreamReader{S: cipher.NewCTR(block, make([]byte, aes.BlockSize)), R: zeros{}}, size)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
