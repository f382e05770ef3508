// Package bucket is a [core.BlobBackend] on object storage. S3 and its
// compatibles are built in; Google Cloud Storage and Azure Blob Storage need the
// build tags gcs and azure. Several processes may use one bucket at once.
//
// It asks little of a service: put, ranged get, head, delete and list, with no
// checksum headers, conditional writes or multipart uploads to S3.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/craft-cloud/craft-cloud/backends/internal/object"
	"github.com/craft-cloud/craft-cloud/core"
)

const (
	contentType = "application/octet-stream"
	pageSize    = 1000
	openTimeout = 20 * time.Second
)

// service is what differs between the providers.
type service interface {
	// connect makes a bucket whose SDK sends through transport and never retries.
	connect(ctx context.Context, transport *transport) (*blob.Bucket, error)
	// upload stores an object with as little copying as the SDK allows.
	upload(ctx context.Context, bucket *blob.Bucket, name string, data []byte) error
	// refusal finds the service's answer in an error, if it holds one.
	refusal(err error) (refusal, bool)
}

// Backend keeps objects in a bucket.
type Backend struct {
	location  location
	service   service
	transport *transport
	bucket    *blob.Bucket
	patience  patience
}

var _ core.BlobBackend = (*Backend)(nil)

// Open returns a backend once it has listed the bucket, which must exist.
func Open(ctx context.Context, config Config) (*Backend, error) {
	return open(ctx, config, defaultPatience)
}

func open(ctx context.Context, config Config, patience patience) (*Backend, error) {
	location, service, err := config.resolve()
	if err != nil {
		return nil, err
	}
	b := &Backend{location: location, service: service, transport: newTransport(patience.stall), patience: patience}
	if b.bucket, err = service.connect(ctx, b.transport); err != nil {
		return nil, fmt.Errorf("open %s: %w", location, err)
	}
	limited, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err = b.retry(limited, func() error {
		_, err := b.firstName(limited, location.prefix)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("%w: no answer within %v; check the endpoint and any firewall", core.ErrUnavailable, openTimeout)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", location, err), b.Close())
	}
	return b, nil
}

// Close releases the connections.
func (b *Backend) Close() error {
	b.transport.CloseIdleConnections()
	return b.bucket.Close()
}

func (b *Backend) Put(ctx context.Context, key core.Key, data []byte) error {
	return b.withName(ctx, "put", key, func(name string) error {
		return b.service.upload(ctx, b.bucket, name, data)
	})
}

func (b *Backend) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	return b.withName(ctx, "get", key, func(name string) error {
		return b.confirmAbsence(ctx, name, b.read(ctx, name, offset, into))
	})
}

func (b *Backend) read(ctx context.Context, name string, offset int64, into []byte) error {
	if len(into) == 0 || offset < 0 || offset > math.MaxInt64-int64(len(into)) { // HTTP has no such range.
		attributes, err := b.bucket.Attributes(ctx, name)
		if err != nil {
			return err
		}
		return object.CheckRange(offset, len(into), attributes.Size)
	}
	reader, err := b.bucket.NewRangeReader(ctx, name, offset, int64(len(into)), nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := object.CheckRange(offset, len(into), reader.Size()); err != nil {
		return err
	}
	_, err = io.ReadFull(reader, into)
	return err
}

func (b *Backend) Delete(ctx context.Context, key core.Key) error {
	return b.withName(ctx, "delete", key, func(name string) error {
		err := b.confirmAbsence(ctx, name, b.bucket.Delete(ctx, name))
		if errors.Is(err, core.ErrNotFound) {
			return nil
		}
		return err
	})
}

// List passes over objects that no key could name, such as a console's folder markers.
func (b *Backend) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	options := &blob.ListOptions{Prefix: b.location.prefix + string(prefix)}
	return func(yield func(core.Object, error) bool) {
		for token := blob.FirstPageToken; len(token) > 0; {
			var page []*blob.ListObject
			var next []byte
			err := b.retry(ctx, func() (err error) {
				page, next, err = b.bucket.ListPage(ctx, token, pageSize, options)
				return err
			})
			if err != nil {
				yield(core.Object{}, fmt.Errorf("list %s: %w", b.location, err))
				return
			}
			for _, found := range page {
				key := core.Key(strings.TrimPrefix(found.Key, b.location.prefix))
				if key.Check() == nil && !yield(core.Object{Key: key, Size: found.Size}, nil) {
					return
				}
			}
			token = next
		}
	}
}

// withName runs work, with retries, on the object that a valid key names.
func (b *Backend) withName(ctx context.Context, verb string, key core.Key, work func(name string) error) error {
	if err := cmp.Or(ctx.Err(), key.Check()); err != nil {
		return err
	}
	if err := b.retry(ctx, func() error { return work(b.location.prefix + string(key)) }); err != nil {
		return fmt.Errorf("%s %s in %s: %w", verb, key, b.location, err)
	}
	return nil
}

// confirmAbsence turns a 404 into core.ErrNotFound only if a listing agrees. A
// missing bucket answers 404 too, and so does a proxy that has lost its service.
func (b *Backend) confirmAbsence(ctx context.Context, name string, err error) error {
	if refusal, ok := b.service.refusal(err); !ok || !refusal.absent() {
		return err
	}
	first, err := b.firstName(ctx, name)
	if err != nil {
		return err
	}
	if first == name {
		return fmt.Errorf("%w: the service lists the object but says that it is absent", core.ErrUnavailable)
	}
	return core.ErrNotFound
}

// firstName returns the lowest name that starts with prefix, or "".
func (b *Backend) firstName(ctx context.Context, prefix string) (string, error) {
	page, _, err := b.bucket.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: prefix})
	if len(page) == 0 {
		return "", err
	}
	return page[0].Key, nil
}
