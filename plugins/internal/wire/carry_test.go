package wire

import (
	"context"
	"iter"
	"math/rand/v2"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/craft-cloud/craft-cloud/core"
)

// connect returns a connection, in memory, to what register serves.
func connect(t *testing.T, register func(*grpc.Server), options ...grpc.ServerOption) *grpc.ClientConn {
	listener, server := bufconn.Listen(1<<20), grpc.NewServer(options...)
	register(server)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return listener.Dial() }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func serveMeta(t *testing.T, store core.MetaStore, options ...grpc.ServerOption) core.MetaStore {
	register := func(server *grpc.Server) { RegisterMeta(server, func() core.MetaStore { return store }) }
	return NewMetaClient(connect(t, register, append(ServerOptions(), options...)...), nil)
}

// spy is a store that notes its arguments, and answers with noise.
type spy struct {
	noise
	got, gave []any
	err       error
}

func (s *spy) note(args ...any) *spy {
	s.got = args
	return s
}

func give[V any](s *spy) (V, error) {
	value := s.value(reflect.TypeFor[V]()).Interface().(V)
	s.gave = append(s.gave, value)
	return value, s.err
}

type ctx = context.Context

func (s *spy) Close() error                                                { return nil }
func (s *spy) CreateUser(_ ctx, u core.User, p core.Space) error           { return s.note(u, p).err }
func (s *spy) UserByName(_ ctx, name string) (core.User, error)            { return give[core.User](s.note(name)) }
func (s *spy) Users(ctx) ([]core.User, error)                              { return give[[]core.User](s) }
func (s *spy) SetPasswordHash(_ ctx, u core.UserID, h string) error        { return s.note(u, h).err }
func (s *spy) CreateDevice(_ ctx, d core.Device) error                     { return s.note(d).err }
func (s *spy) TouchDevice(_ ctx, d core.DeviceID, t time.Time) error       { return s.note(d, t).err }
func (s *spy) RevokeDevice(_ ctx, d core.DeviceID, t time.Time) error      { return s.note(d, t).err }
func (s *spy) Space(_ ctx, p core.SpaceID) (core.Space, error)             { return give[core.Space](s.note(p)) }
func (s *spy) Spaces(ctx) ([]core.Space, error)                            { return give[[]core.Space](s) }
func (s *spy) SetEpoch(_ ctx, p core.SpaceID, e core.Epoch) error          { return s.note(p, e).err }
func (s *spy) Apply(_ ctx, p core.SpaceID, c core.ChangeSet) error         { return s.note(p, c).err }
func (s *spy) WaitForChange(_ ctx, p core.SpaceID, at core.Position) error { return s.note(p, at).err }
func (s *spy) BeginPack(_ ctx, p core.Pack) error                          { return s.note(p).err }

func (s *spy) DeviceByToken(_ ctx, token core.TokenHash) (core.Device, core.User, error) {
	device, _ := give[core.Device](s.note(token))
	user, err := give[core.User](s)
	return device, user, err
}

func (s *spy) Devices(_ ctx, u core.UserID) ([]core.Device, error) {
	return give[[]core.Device](s.note(u))
}

func (s *spy) ReadTree(_ ctx, p core.SpaceID, q core.TreeQuery) (core.TreeView, error) {
	return give[core.TreeView](s.note(p, q))
}

func (s *spy) FindCommit(_ ctx, p core.SpaceID, c core.CommitID) (core.Position, error) {
	return give[core.Position](s.note(p, c))
}

func (s *spy) ListNodes(_ ctx, p core.SpaceID, q core.NodeQuery) (core.NodePage, error) {
	return give[core.NodePage](s.note(p, q))
}

func (s *spy) NodeHistory(_ ctx, p core.SpaceID, n core.NodeID) ([]core.Node, error) {
	return give[[]core.Node](s.note(p, n))
}

func (s *spy) BlobStore(ctx) (core.StoreID, error) { return give[core.StoreID](s) }

func (s *spy) SwitchBlobStore(_ ctx, from, to core.StoreID, packs int) error {
	return s.note(from, to, packs).err
}

func (s *spy) IndexPack(_ ctx, c core.PackContents) error { return s.note(c).err }

func (s *spy) SetDisabled(_ ctx, u core.UserID, d bool) error { return s.note(u, d).err }

func (s *spy) RemoveUser(_ ctx, u core.UserID) error { return s.note(u).err }

func (s *spy) DeviceNames(_ ctx, d []core.DeviceID) (map[core.DeviceID]string, error) {
	return give[map[core.DeviceID]string](s.note(d))
}

func (s *spy) AddKey(_ ctx, k core.SSHKey) error { return s.note(k).err }

func (s *spy) Keys(_ ctx, u core.UserID) ([]core.SSHKey, error) {
	return give[[]core.SSHKey](s.note(u))
}

func (s *spy) RemoveKey(_ ctx, u core.UserID, k core.KeyHash) error { return s.note(u, k).err }

func (s *spy) FindReceipt(_ ctx, p core.SpaceID, k core.ReceiptKey, now time.Time) (core.Receipt, error) {
	return give[core.Receipt](s.note(p, k, now))
}

func (s *spy) NodesNamed(_ ctx, p core.SpaceID, seq int64, places []core.Place) ([]core.Node, error) {
	return give[[]core.Node](s.note(p, seq, places))
}

func (s *spy) ChildrenAt(_ ctx, p core.SpaceID, seq int64, folder core.NodeID, after string, limit int) ([]core.Node, error) {
	return give[[]core.Node](s.note(p, seq, folder, after, limit))
}

func (s *spy) SetQuota(_ ctx, p core.SpaceID, q int64) error { return s.note(p, q).err }

func (s *spy) StoredBytes(_ ctx, p core.SpaceID) (int64, error) {
	return give[int64](s.note(p))
}

func (s *spy) ListCommits(_ ctx, p core.SpaceID, after int64, limit int) ([]core.CommitRecord, error) {
	return give[[]core.CommitRecord](s.note(p, after, limit))
}

func (s *spy) NodesAt(_ ctx, p core.SpaceID, seq int64, n []core.NodeID) ([]core.Node, error) {
	return give[[]core.Node](s.note(p, seq, n))
}

func (s *spy) ListHistory(_ ctx, p core.SpaceID, after core.StateKey, limit int) ([]core.Node, error) {
	return give[[]core.Node](s.note(p, after, limit))
}

func (s *spy) ThinCommits(_ ctx, p core.SpaceID, seqs []int64) error { return s.note(p, seqs).err }

func (s *spy) DropStates(_ ctx, p core.SpaceID, k []core.StateKey) error { return s.note(p, k).err }

func (s *spy) PurgeNodes(_ ctx, p core.SpaceID, k []core.StateKey) error { return s.note(p, k).err }

func (s *spy) CreateCheckpoint(_ ctx, p core.SpaceID, c core.Checkpoint) error {
	return s.note(p, c).err
}

func (s *spy) Checkpoints(_ ctx, p core.SpaceID) ([]core.Checkpoint, error) {
	return give[[]core.Checkpoint](s.note(p))
}

func (s *spy) DeleteCheckpoint(_ ctx, p core.SpaceID, name string) error { return s.note(p, name).err }

func (s *spy) ListBlobs(_ ctx, p core.SpaceID, q core.BlobQuery) ([]core.BlobRecord, error) {
	return give[[]core.BlobRecord](s.note(p, q))
}

func (s *spy) CondemnBlobs(_ ctx, p core.SpaceID, b []core.BlobRecord) (int, error) {
	return give[int](s.note(p, b))
}

func (s *spy) SetDamaged(_ ctx, p core.SpaceID, e []core.BlobEntry, d bool) error {
	return s.note(p, e, d).err
}

func (s *spy) MoveBlobs(_ ctx, from []core.PackID, to core.PackContents) error {
	return s.note(from, to).err
}

func (s *spy) ListPacks(_ ctx, after core.PackID, limit int) ([]core.PackRecord, error) {
	return give[[]core.PackRecord](s.note(after, limit))
}

func (s *spy) RetirePacks(_ ctx, ids []core.PackID, from core.PackState) ([]core.PackID, error) {
	return give[[]core.PackID](s.note(ids, from))
}

func (s *spy) ForgetPacks(_ ctx, ids []core.PackID) error { return s.note(ids).err }

func (s *spy) Generation(ctx) (int64, error) {
	return give[int64](s)
}

func (s *spy) RaiseGeneration(_ ctx, to int64) error { return s.note(to).err }

func (s *spy) SetLease(_ ctx, l core.Lease, was, now time.Time) error { return s.note(l, was, now).err }

func (s *spy) Leases(_ ctx, now time.Time) ([]core.Lease, error) {
	return give[[]core.Lease](s.note(now))
}

func (s *spy) FindBlobs(_ ctx, p core.SpaceID, k core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	return give[[]core.BlobEntry](s.note(p, k, ids))
}

func (s *spy) TouchBlobs(_ ctx, p core.SpaceID, k core.BlobKind, ids []core.BlobID, t time.Time) ([]core.BlobEntry, error) {
	return give[[]core.BlobEntry](s.note(p, k, ids, t))
}

func (s *spy) CreateSpace(_ ctx, p core.Space) error             { return s.note(p).err }
func (s *spy) SetMerges(_ ctx, p core.SpaceID, m string) error   { return s.note(p, m).err }
func (s *spy) RemoveSpace(_ ctx, p core.SpaceID) error           { return s.note(p).err }
func (s *spy) Grant(_ ctx, m core.Member) error                  { return s.note(m).err }
func (s *spy) Revoke(_ ctx, p core.SpaceID, u core.UserID) error { return s.note(p, u).err }
func (s *spy) Enrol(_ ctx, r core.Replica) error                 { return s.note(r).err }
func (s *spy) SetBase(_ ctx, p core.SpaceID, b core.Base) error  { return s.note(p, b).err }

func (s *spy) SpaceByName(_ ctx, name string) (core.Space, error) {
	return give[core.Space](s.note(name))
}

func (s *spy) Members(_ ctx, p core.SpaceID) ([]core.Member, error) {
	return give[[]core.Member](s.note(p))
}

func (s *spy) Memberships(_ ctx, u core.UserID) ([]core.Member, error) {
	return give[[]core.Member](s.note(u))
}

func (s *spy) Replicas(_ ctx, p core.SpaceID, ids []core.ReplicaID) ([]core.Replica, error) {
	return give[[]core.Replica](s.note(p, ids))
}

func (s *spy) ListOps(_ ctx, p core.SpaceID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return give[[]core.LoggedOp](s.note(p, after, limit))
}

func (s *spy) NodeOps(_ ctx, p core.SpaceID, n core.NodeID, after core.OpCursor, limit int) ([]core.LoggedOp, error) {
	return give[[]core.LoggedOp](s.note(p, n, after, limit))
}

func (s *spy) FindOps(_ ctx, p core.SpaceID, ids []core.OpID) ([]core.LoggedOp, error) {
	return give[[]core.LoggedOp](s.note(p, ids))
}

func (s *spy) FrontierAt(_ ctx, p core.SpaceID, seq int64) ([]byte, error) {
	return give[[]byte](s.note(p, seq))
}

func (s *spy) AddCount(_ ctx, key string, delta int64, t time.Time, window time.Duration) (core.Count, error) {
	return give[core.Count](s.note(key, delta, t, window))
}

func (s *spy) Export(ctx) iter.Seq2[core.Records, error] {
	return func(yield func(core.Records, error) bool) { yield(give[core.Records](s)) }
}

func (s *spy) Import(_ ctx, export iter.Seq2[core.Records, error]) error {
	for records, err := range export {
		if s.note(records); err != nil {
			return err
		}
	}
	return s.err
}

// noise makes values with something in every field, whatever fields core gains.
type noise struct{ *rand.Rand }

func newNoise(seed uint64) noise { return noise{rand.New(rand.NewPCG(seed, 0))} }

func (n noise) value(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	n.fill(v)
	return v
}

func (n noise) fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(n.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(n.Uint64()))
	case reflect.Uint8:
		v.SetUint(n.Uint64N(256))
	case reflect.String:
		v.SetString(string([]rune{'a' + n.Int32N(26), '日' + n.Int32N(1000)}))
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			n.fill(v.Index(i))
		}
	case reflect.Pointer:
		if n.IntN(4) > 0 {
			v.Set(n.value(v.Type().Elem()).Addr())
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(n.value(v.Type().Key()), n.value(v.Type().Elem()))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				n.fill(value)
			}
		}
	default:
		panic("teach noise to make a " + v.Type().String())
	}

	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		*value = time.UnixMicro(n.Int64N(1 << 52)).UTC()
	case *core.BlobKind:
		*value = core.BlobChunk + core.BlobKind(n.IntN(2))
	case *core.PackState:
		*value = []core.PackState{core.PackPending, core.PackIndexed, core.PackRetired}[n.IntN(3)]
	case *core.Node:
		if value.Kind = core.KindFile; n.IntN(2) == 0 {
			value.Kind, value.Version = core.KindDir, core.Version{}
		}
	}
}

// callWithNoise calls a method of the store by name. An export, sent or received, has one part.
func callWithNoise(ctx context.Context, store core.MetaStore, name string, n noise) (args, results []any, err error) {
	switch name {
	case "Export":
		for records, err := range store.Export(ctx) {
			if err != nil {
				return nil, nil, err
			}
			results = append(results, records)
		}
		return nil, results, nil
	case "Import":
		source := &spy{noise: n}
		err := store.Import(ctx, source.Export(ctx))
		return source.gave, nil, err
	}
	method, in := reflect.ValueOf(store).MethodByName(name), []reflect.Value{reflect.ValueOf(ctx)}
	for i := 1; i < method.Type().NumIn(); i++ {
		in = append(in, n.value(method.Type().In(i)))
		args = append(args, in[i].Interface())
	}
	out := method.Call(in)
	for _, result := range out[:len(out)-1] {
		results = append(results, result.Interface())
	}
	err, _ = out[len(out)-1].Interface().(error)
	return args, results, err
}

// metaMethods are all of core.MetaStore but Close, which is not a call.
func metaMethods() (names []string) {
	for method := range reflect.TypeFor[core.MetaStore]().Methods() {
		if method.Name != "Close" {
			names = append(names, method.Name)
		}
	}
	return names
}

func TestEveryArgumentAndResultIsCarried(t *testing.T) {
	store := new(spy)
	client := serveMeta(t, store)
	for _, name := range metaMethods() {
		for seed := range uint64(20) {
			*store = spy{noise: newNoise(seed)}
			args, results, err := callWithNoise(t.Context(), client, name, newNoise(^seed))
			if diff := cmp.Diff(args, store.got) + cmp.Diff(store.gave, results); err != nil || diff != "" {
				t.Fatalf("%s, seed %d: error %v; -sent +received:\n%s", name, seed, err, diff)
			}
		}
	}
}
