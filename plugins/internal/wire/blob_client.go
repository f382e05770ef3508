package wire

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"google.golang.org/grpc"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

var prefixForm = regexp.MustCompile(`^([a-z0-9-]+/)*[a-z0-9-]*$`)

// NewBlobClient returns the backend at the other end of conn. It checks keys and
// ranges first, so that no plugin has to.
func NewBlobClient(conn grpc.ClientConnInterface) core.BlobBackend {
	return blobClient{pb.NewBlobsClient(conn)}
}

type blobClient struct{ rpc pb.BlobsClient }

func (c blobClient) Put(ctx context.Context, key core.Key, data []byte) error {
	if err := cmp.Or(key.Check(), checkRange(0, int64(len(data)))); err != nil {
		return err
	}
	return upload(ctx, c.rpc.Put, func(yield func(*pb.PutRequest) bool) {
		piece := &pb.PutRequest{Key: string(key), Size: int64(len(data))}
		for {
			size := min(len(data), pieceSize)
			piece.Data, data = data[:size], data[size:]
			if !yield(piece) || len(data) == 0 {
				return
			}
			piece = new(pb.PutRequest)
		}
	})
}

func (c blobClient) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	request := &pb.GetRequest{Key: string(key), Offset: offset, Length: int64(len(into))}
	if err := cmp.Or(key.Check(), checkRange(offset, request.Length)); err != nil {
		return err
	}
	for piece, err := range replies(ctx, c.rpc.Get, request, (*pb.GetResponse).GetData) {
		if err != nil {
			return err
		}
		if len(piece) > len(into) {
			return malformedf("it sent more than the %d bytes of %s that were asked for", request.Length, key)
		}
		into = into[copy(into, piece):]
	}
	if len(into) > 0 {
		return malformedf("it sent %d bytes of %s too few", len(into), key)
	}
	return nil
}

func (c blobClient) Delete(ctx context.Context, key core.Key) error {
	if err := key.Check(); err != nil {
		return err
	}
	return tell(ctx, c.rpc.Delete, &pb.DeleteRequest{Key: string(key)})
}

func (c blobClient) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return func(yield func(core.Object, error) bool) {
		if !prefixForm.MatchString(string(prefix)) {
			return // No key starts with it.
		}
		for page, err := range replies(ctx, c.rpc.List, &pb.ListRequest{Prefix: string(prefix)}, (*pb.ListResponse).GetObjects) {
			if err != nil {
				yield(core.Object{}, err)
				return
			}
			for _, o := range page {
				if core.Key(o.Key).Check() != nil || !strings.HasPrefix(o.Key, string(prefix)) || o.Size < 0 {
					yield(core.Object{}, malformedf("its list of the keys that start with %q has %q, of %d bytes", prefix, o.Key, o.Size))
					return
				}
				if !yield(core.Object{Key: core.Key(o.Key), Size: o.Size}, nil) {
					return
				}
			}
		}
	}
}

func checkRange(offset, length int64) error {
	if offset < 0 || length < 0 || offset > maxObject-length {
		return fmt.Errorf("%d bytes at offset %d lie outside the %d MiB that a plugin's object may hold", length, offset, maxObject>>20)
	}
	return nil
}
