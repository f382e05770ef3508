package stores

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

const probeTimeout = time.Minute

// Probe writes, reads and deletes a small object, so that a wrong permission shows
// now and not at someone's first upload.
func (p *Pair) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	failed := func(verb string, err error) error {
		if err == nil {
			return nil
		}
		return fmt.Errorf("cannot %s a test object in %s: %w", verb, p.BlobsName(), err)
	}
	key := core.Key("probe-" + strings.ToLower(rand.Text()))
	written, read := []byte(key), make([]byte, len(key))
	if err := p.Blobs.Put(ctx, key, written); err != nil {
		return failed("write", err)
	}
	err := p.Blobs.Get(ctx, key, 0, read)
	if err == nil && !bytes.Equal(read, written) {
		err = errors.New("other bytes came back than were written")
	}
	return cmp.Or(failed("read", err), failed("delete", p.Blobs.Delete(ctx, key)))
}
