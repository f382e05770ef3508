package wire

import (
	"context"
	"errors"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

// optional are the fields that meta.proto marks "if any".
var optional = []protoreflect.FullName{
	"craftcloud.v1.Position.commit", "craftcloud.v1.Position.time", "craftcloud.v1.Version.previous",
	"craftcloud.v1.DeviceRecord.revoked", "craftcloud.v1.CommitRecord.device", "craftcloud.v1.BlobStore.id",
	"craftcloud.v1.Tally.run_time", "craftcloud.v1.Access.space", "craftcloud.v1.Access.expires",
	"craftcloud.v1.Space.base", "craftcloud.v1.Replica.device", "craftcloud.v1.LoggedOp.manifest", "craftcloud.v1.LoggedOp.device",
}

// opaque are the fields that may hold any bytes.
var opaque = []protoreflect.FullName{
	"craftcloud.v1.Key.public", "craftcloud.v1.Receipt.answer",
	"craftcloud.v1.LoggedOp.data", "craftcloud.v1.FrontierRecord.data", "craftcloud.v1.FrontierAtResponse.data",
}

// spoilers returns one function for each way to break a message.
func spoilers(message proto.Message) (all []func() protoreflect.FullName) {
	_ = protorange.Options{Stable: true}.Range(message.ProtoReflect(), func(path protopath.Values) error {
		parent, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		for i := range parent.Descriptor().Fields().Len() {
			field := parent.Descriptor().Fields().Get(i)
			if slices.Contains(opaque, field.FullName()) {
				continue
			}
			add := func(spoil func()) {
				all = append(all, func() protoreflect.FullName { spoil(); return field.FullName() })
			}
			short, kind := protoreflect.ValueOfBytes(make([]byte, 15)), field.Kind()
			switch {
			case !parent.Has(field):
			case kind == protoreflect.BytesKind && field.IsList():
				add(func() { parent.Mutable(field).List().Append(short) })
			case kind == protoreflect.BytesKind:
				add(func() { parent.Set(field, short) })
			case kind == protoreflect.EnumKind:
				add(func() { parent.Set(field, protoreflect.ValueOfEnum(257)) })
			}
			required := kind == protoreflect.BytesKind || kind == protoreflect.EnumKind || kind == protoreflect.MessageKind
			if required && parent.Has(field) && !field.IsList() && !slices.Contains(optional, field.FullName()) {
				add(func() { parent.Clear(field) })
			}
		}
		return nil
	}, nil)
	return all
}

type tamperedStream struct {
	grpc.ServerStream
	tamper func(reply any)
}

func (s tamperedStream) SendMsg(reply any) error {
	s.tamper(reply)
	return s.ServerStream.SendMsg(reply)
}

func TestEveryMalformedAnswerIsAnError(t *testing.T) {
	var (
		turn    int
		spoiled protoreflect.FullName
	)
	tamper := func(reply any) {
		if all := spoilers(reply.(proto.Message)); turn < len(all) {
			spoiled = all[turn]()
		}
	}
	store := new(spy)
	client := serveMeta(t, store,
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			reply, err := handle(ctx, request)
			tamper(reply)
			return reply, err
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(server, tamperedStream{stream, tamper})
		}))

	tried := map[protoreflect.FullName]bool{}
	for _, name := range metaMethods() {
		for turn = 0; ; turn++ {
			*store, spoiled = spy{noise: newNoise(1)}, ""
			_, _, err := callWithNoise(t.Context(), client, name, newNoise(2))
			if spoiled == "" {
				break
			}
			if tried[spoiled] = true; !isMalformed(err) {
				t.Errorf("%s with a bad %s: the error is %v", name, spoiled, err)
			}
		}
	}
	if !tried["craftcloud.v1.Version.manifest"] {
		t.Error("no answer had a file in it")
	}
}

func isMalformed(err error) bool { return errors.As(err, new(malformed)) }

// liar is a blob plugin that gives the same answers whatever it is asked.
type liar struct {
	pb.UnimplementedBlobsServer
	object *pb.Object
}

func (liar) Put(stream pb.Blobs_PutServer) error { return stream.SendAndClose(&none{}) }

func (liar) Get(_ *pb.GetRequest, stream pb.Blobs_GetServer) error {
	return stream.Send(&pb.GetResponse{Data: []byte("four")})
}

func (l liar) List(_ *pb.ListRequest, stream pb.Blobs_ListServer) error {
	return stream.Send(&pb.ListResponse{Objects: []*pb.Object{l.object}})
}

func TestMalformedBlobAnswersAreErrors(t *testing.T) {
	serve := func(l liar) core.BlobBackend {
		return NewBlobClient(connect(t, func(server *grpc.Server) { pb.RegisterBlobsServer(server, l) }))
	}
	if err := serve(liar{}).Put(t.Context(), "a", make([]byte, 40<<20)); !isMalformed(err) {
		t.Errorf("a put that was not read: %v", err)
	}
	for _, length := range []int{0, 3, 5} {
		if err := serve(liar{}).Get(t.Context(), "a", 0, make([]byte, length)); !isMalformed(err) {
			t.Errorf("4 bytes for %d: %v", length, err)
		}
	}
	for _, object := range []*pb.Object{{}, {Key: "b"}, {Key: "a/../b"}, {Key: "a", Size: -1}} {
		var errs []error
		for _, err := range serve(liar{object: object}).List(t.Context(), "a") {
			errs = append(errs, err)
		}
		if len(errs) != 1 || !isMalformed(errs[0]) {
			t.Errorf("a list of %v: %v", object, errs)
		}
	}
}
