//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/craft-cloud/craft-cloud/core/names"
)

var errWrongResult = errors.New("wrong result")

// compareFolders returns the first difference in names or content.
func compareFolders(ctx context.Context, a, b string) error {
	c := comparer{a: a, b: b, bufferA: make([]byte, mib), bufferB: make([]byte, mib)}
	return c.folder(ctx, "")
}

type comparer struct {
	a, b             string
	bufferA, bufferB []byte
}

func (c comparer) folder(ctx context.Context, path string) error {
	inA, errA := entries(filepath.Join(c.a, path))
	inB, errB := entries(filepath.Join(c.b, path))
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	for i := range max(len(inA), len(inB)) {
		var err error
		switch {
		case i == len(inB), i < len(inA) && inA[i].Name() < inB[i].Name():
			err = fmt.Errorf("%w: only A has %s", errWrongResult, filepath.Join(path, inA[i].Name()))
		case i == len(inA), inA[i].Name() > inB[i].Name():
			err = fmt.Errorf("%w: only B has %s", errWrongResult, filepath.Join(path, inB[i].Name()))
		case inA[i].Type() != inB[i].Type():
			err = fmt.Errorf("%w: %s is of another kind in B", errWrongResult, filepath.Join(path, inA[i].Name()))
		case inA[i].IsDir():
			err = c.folder(ctx, filepath.Join(path, inA[i].Name()))
		default:
			err = c.file(ctx, filepath.Join(path, inA[i].Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func entries(folder string) ([]fs.DirEntry, error) {
	all, err := os.ReadDir(folder)
	return slices.DeleteFunc(all, func(e fs.DirEntry) bool { return e.Name() == names.Private }), err
}

func (c comparer) file(ctx context.Context, path string) error {
	a, err := os.Open(filepath.Join(c.a, path))
	if err != nil {
		return err
	}
	defer a.Close()
	b, err := os.Open(filepath.Join(c.b, path))
	if err != nil {
		return err
	}
	defer b.Close()
	for offset := int64(0); ; offset += mib {
		blockA, errA := readBlock(a, offset, c.bufferA)
		blockB, errB := readBlock(b, offset, c.bufferB)
		switch err := errors.Join(errA, errB, context.Cause(ctx)); {
		case err != nil:
			return err
		case !bytes.Equal(blockA, blockB):
			return fmt.Errorf("%w: %s differs", errWrongResult, path)
		case len(blockA) < mib:
			return nil
		}
	}
}

func readBlock(f *os.File, offset int64, into []byte) ([]byte, error) {
	n, err := f.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return into[:n], err
}
