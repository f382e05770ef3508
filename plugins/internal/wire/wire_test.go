package wire

import (
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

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
		"meta 2":  "a1865067f08e",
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

func TestTheLargestRequestsFit(t *testing.T) {
	store := new(spy)
	contents := core.PackContents{Needs: make([]core.BlobID, 1_000_000)}
	if err := serveMeta(t, store).IndexPack(t.Context(), contents); err != nil || len(store.got[0].(core.PackContents).Needs) != len(contents.Needs) {
		t.Errorf("the needs did not all arrive: %v", err)
	}

	node := newNoise(1).value(reflect.TypeFor[core.SlottedNode]()).Interface().(core.SlottedNode)
	node.Kind, node.Version = core.KindFile, newNoise(2).value(reflect.TypeFor[core.Version]()).Interface().(core.Version)
	node.Name, node.Key = strings.Repeat("n", 255), strings.Repeat("k", 3*255) // Folding can triple a name.
	one := proto.Size(&pb.ApplyRequest{Nodes: []*pb.SlottedNode{encodeSlottedNode(node)}, Manifests: [][]byte{node.Version.Manifest[:]}})
	if size := one * core.MaxChangeNodes; size > maxRequest {
		t.Errorf("a commit may take %d bytes, and a request only %d", size, maxRequest)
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
