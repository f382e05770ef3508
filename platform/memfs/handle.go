package memfs

import (
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// handle is an open file: a core.File, a core.Draft or the user's writer.
type handle struct {
	fs     *Fs
	node   *node
	path   core.Path // where it was opened, for errors
	by     opener
	closed bool
}

type opener uint8

const (
	byReader opener = iota
	byDraft
	byUser
)

func (f *Fs) open(n *node, path core.Path, by opener) *handle {
	h := &handle{fs: f, node: n, path: path, by: by}
	f.handles = append(f.handles, h)
	return h
}

func (h *handle) do(op string, operation func(*node) error) error {
	return h.fs.do(op, h.path, func() error {
		if h.closed {
			return fs.ErrClosed
		}
		return operation(h.node)
	})
}

func (h *handle) ReadAt(p []byte, off int64) (read int, err error) {
	err = h.do("read", func(n *node) error {
		if off < 0 {
			return fs.ErrInvalid
		}
		read = copy(p, n.data[min(off, int64(len(n.data))):])
		return nil
	})
	if err == nil && read < len(p) {
		return read, io.EOF
	}
	return read, err
}

func (h *handle) Stat() (stat core.Stat, err error) {
	err = h.do("stat", func(n *node) error {
		stat = n.stat()
		return nil
	})
	return stat, err
}

func (h *handle) HasWriter() bool {
	h.fs.mu.Lock()
	defer h.fs.unlock()
	writes := func(other *handle) bool { return other.node == h.node && other.by != byReader }
	return !h.closed && !h.fs.opts.HideWriters && slices.ContainsFunc(h.fs.handles, writes)
}

func (h *handle) WriteAt(p []byte, off int64) (int, error) {
	return written(p, h.do("write", func(*node) error { return h.writeAt(p, off) }))
}

// Write appends.
func (h *handle) Write(p []byte) (int, error) {
	return written(p, h.do("write", func(n *node) error { return h.writeAt(p, int64(len(n.data))) }))
}

func written(p []byte, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (h *handle) writeAt(p []byte, off int64) error {
	if off < 0 || off > math.MaxInt64-int64(len(p)) {
		return fs.ErrInvalid
	}
	if len(p) == 0 {
		return nil
	}
	return h.write(max(int64(len(h.node.data)), off+int64(len(p))), p, off)
}

func (h *handle) Truncate(size int64) error {
	return h.do("resize", func(*node) error {
		if size < 0 {
			return fs.ErrInvalid
		}
		return h.write(size, nil, 0)
	})
}

func (h *handle) write(size int64, p []byte, off int64) error {
	err := h.fs.write(h.node, size, p, off)
	if err == nil && h.by == byDraft {
		h.node.drafted = true
	}
	return err
}

func (h *handle) Close() error {
	return h.do("close", func(n *node) error {
		h.closed = true
		h.fs.handles = slices.DeleteFunc(h.fs.handles, func(other *handle) bool { return other == h })
		h.fs.releaseIfUnused(n)
		return nil
	})
}
