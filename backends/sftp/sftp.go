// Package sftp is a [core.BlobBackend] on an SFTP server, such as a NAS: each
// object is a file, at its key below one folder, in the layout of package disk.
// Several processes may use the folder at once.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/core"
)

// readSize bounds the memory of one Get. It is several SSH windows, so the link stays full.
const readSize = 8 << 20

// Backend keeps objects on an SFTP server.
type Backend struct {
	settings
	pool      *pool
	flushed   sync.Map     // paths of the folders whose own names are known to be durable
	lastSweep atomic.Int64 // seconds since 1970
}

var _ core.BlobBackend = (*Backend)(nil)

// Open signs in and checks that the server can keep the promises of a backend.
// The options are those of docs/backends.md.
func Open(ctx context.Context, options map[string]string) (*Backend, error) {
	settings, err := parseOptions(options)
	if err != nil {
		return nil, err
	}
	b := &Backend{settings: settings}
	b.pool = newPool(&b.dialer, b.connections)
	if err := b.pool.do(ctx, b.claimRoot); err != nil {
		return nil, errors.Join(fmt.Errorf("open %q on %s: %w", b.root, b.address, err), b.Close())
	}
	return b, nil
}

// Close ends the connections, and with them any call in progress.
func (b *Backend) Close() error {
	b.pool.close()
	return nil
}

func (b *Backend) Put(ctx context.Context, key core.Key, data []byte) error {
	source := lend(data)
	defer source.revoke()
	return b.withPath(ctx, "put", key, func(c *conn, file string) error {
		if err := b.checkRoot(c); err != nil {
			return err
		}
		b.sweepIfDue(c)
		return b.writeFile(c, file, source)
	})
}

func (b *Backend) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	target := lend(into)
	defer target.revoke()
	return b.withPath(ctx, "get", key, func(c *conn, file string) error {
		var err error
		if offset >= 0 && target.size > 0 {
			if err = readFile(c, file, offset, target); err == nil {
				return nil
			}
		}
		// Only a read that failed, or has no bytes to show, pays for a look at the file.
		var info fs.FileInfo
		statErr := err
		if !isAbsent(err) {
			info, statErr = c.Stat(file)
		}
		if isAbsent(statErr) || statErr == nil && info.IsDir() {
			return cmp.Or(b.checkRoot(c), core.ErrNotFound)
		}
		if statErr != nil {
			return statErr
		}
		return cmp.Or(object.CheckRange(offset, target.size, info.Size()), err)
	})
}

func readFile(c *conn, name string, offset int64, target *loan) error {
	file, err := c.Open(name)
	if err != nil {
		return err
	}
	defer closeLater(file)
	buffer := make([]byte, min(target.size, readSize))
	for done := 0; done < target.size; done += len(buffer) {
		buffer = buffer[:min(len(buffer), target.size-done)]
		if _, err := file.ReadAt(buffer, offset+int64(done)); err != nil {
			return err
		}
		if err := target.fill(buffer, done); err != nil {
			return err
		}
	}
	return nil
}

func (b *Backend) Delete(ctx context.Context, key core.Key) error {
	return b.withPath(ctx, "delete", key, func(c *conn, file string) error {
		info, err := c.Stat(file)
		if err == nil && info.IsDir() {
			return nil
		}
		if err == nil {
			err = c.Remove(file)
		}
		if isAbsent(err) {
			return b.checkRoot(c)
		}
		if err != nil {
			return err
		}
		return b.flushFolder(c, path.Dir(file))
	})
}

// withPath runs work on the file that a valid key names.
func (b *Backend) withPath(ctx context.Context, verb string, key core.Key, work func(c *conn, file string) error) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	if err := b.pool.do(ctx, func(c *conn) error { return work(c, path.Join(b.root, string(key))) }); err != nil {
		return fmt.Errorf("%s %s on %s: %w", verb, key, b.address, err)
	}
	return nil
}

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
