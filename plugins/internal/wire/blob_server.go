package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// RegisterBlobs serves the backend that store returns, on a server made with [ServerOptions].
func RegisterBlobs(server grpc.ServiceRegistrar, store func() core.BlobBackend) {
	pb.RegisterBlobsServer(server, blobServer{store: store})
}

type blobServer struct {
	pb.UnimplementedBlobsServer
	store func() core.BlobBackend
}

// idleBuffers are reused, because fresh pages cost more than the bytes that fill them.
var idleBuffers = sync.Pool{New: func() any { return new([]byte) }}

// borrow returns an empty buffer with room for size bytes.
func borrow(size int64) *[]byte {
	buf := idleBuffers.Get().(*[]byte)
	*buf = slices.Grow((*buf)[:0], int(size))
	return buf
}

func (s blobServer) Put(stream pb.Blobs_PutServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if err := checkRange(0, first.Size); err != nil {
		return err
	}
	buf := borrow(first.Size)
	defer idleBuffers.Put(buf)
	data := *buf
	data = append(data, first.Data...)
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		data = append(data, piece.Data...)
	}
	if int64(len(data)) != first.Size {
		return fmt.Errorf("%d bytes of %s arrived, not %d", len(data), first.Key, first.Size)
	}
	if err := s.store().Put(stream.Context(), core.Key(first.Key), data); err != nil {
		return err
	}
	return stream.SendAndClose(&none{})
}

func (s blobServer) Get(r *pb.GetRequest, stream pb.Blobs_GetServer) error {
	if err := checkRange(r.Offset, r.Length); err != nil {
		return err
	}
	buf := borrow(r.Length)
	defer idleBuffers.Put(buf)
	data := (*buf)[:r.Length]
	if err := s.store().Get(stream.Context(), core.Key(r.Key), r.Offset, data); err != nil {
		return err
	}
	for piece := range slices.Chunk(data, pieceSize) {
		if err := stream.Send(&pb.GetResponse{Data: piece}); err != nil {
			return err
		}
	}
	return nil
}

func (s blobServer) Delete(ctx context.Context, r *pb.DeleteRequest) (*none, error) {
	return &none{}, s.store().Delete(ctx, core.Key(r.Key))
}

func (s blobServer) List(r *pb.ListRequest, stream pb.Blobs_ListServer) error {
	page := new(pb.ListResponse)
	for object, err := range s.store().List(stream.Context(), core.Key(r.Prefix)) {
		if err != nil {
			return err
		}
		page.Objects = append(page.Objects, &pb.Object{Key: string(object.Key), Size: object.Size})
		if len(page.Objects) == listPage {
			if err := stream.Send(page); err != nil {
				return err
			}
			page = new(pb.ListResponse)
		}
	}
	return stream.Send(page)
}
