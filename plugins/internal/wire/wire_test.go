package wire

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
)

func TestAChangedServiceHasANewRevision(t *testing.T) {
	// The start of the hash of each revision's calls and messages. Only ever add to it.
	shapes := map[string]string{
		"blobs 1": "5c73e0834f8b",
		"meta 1":  "52eb4d4de4c1",
	}
	for service, file := range map[Service]protoreflect.FileDescriptor{Blobs: pb.File_craftcloud_v1_blobs_proto, Meta: pb.File_craftcloud_v1_meta_proto} {
		shape, err := proto.MarshalOptions{Deterministic: true}.Marshal(protodesc.ToFileDescriptorProto(file))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%.6x", sha256.Sum256(shape)); got != shapes[fmt.Sprint(service.Section, " ", service.Revision)] {
			t.Errorf("%s has changed: raise its revision, and add that here with %s", file.Path(), got)
		}
		source, err := os.ReadFile("../../proto/" + file.Path())
		if want := fmt.Sprintf("revision %d.", service.Revision); err != nil || !strings.Contains(string(source), want) {
			t.Errorf("%s does not say %q (%v)", file.Path(), want, err)
		}
	}
}

func TestARequestMayPassGRPCsDefaultLimit(t *testing.T) {
	store := new(spy)
	err := serveMeta(t, store).IndexPack(t.Context(), core.PackID{}, core.StoreID{}, slices.Repeat([]core.BlobEntry{{Kind: core.BlobChunk}}, 100_000), time.Time{})
	if err != nil || len(store.got[2].([]core.BlobEntry)) != 100_000 {
		t.Errorf("the entries did not all arrive: %v", err)
	}
}

func TestAPutThatEndsEarlyStoresNothing(t *testing.T) {
	backend := memory.New()
	conn := connect(t, func(server *grpc.Server) { RegisterBlobs(server, func() core.BlobBackend { return backend }) }, ServerOptions()...)
	err := upload(t.Context(), pb.NewBlobsClient(conn).Put, slices.Values([]*pb.PutRequest{{Key: "a", Size: 2, Data: []byte{1}}}))
	if err == nil || backend.Get(t.Context(), "a", 0, nil) == nil {
		t.Errorf("half an object was stored, or the put succeeded: %v", err)
	}
}
