package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/conformance/storetest"
	"github.com/craft-cloud/craft-cloud/core"
)

// recorder runs one case of a suite without package testing, and keeps its complaints.
type recorder struct {
	ctx        context.Context
	only       string
	complaints []string
}

func (r *recorder) Context() context.Context { return r.ctx }
func (r *recorder) Helper()                  {}

func (r *recorder) Errorf(format string, args ...any) {
	r.complaints = append(r.complaints, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *recorder) Run(name string, run func(*recorder)) bool {
	if name == r.only {
		var running sync.WaitGroup
		running.Go(func() { run(r) })
		running.Wait()
	}
	return len(r.complaints) == 0
}

// tornWrites leaves half an object when a put is cancelled.
type tornWrites struct{ core.BlobBackend }

func (b tornWrites) Put(ctx context.Context, key core.Key, data []byte) error {
	if err := b.BlobBackend.Put(context.WithoutCancel(ctx), key, data[:len(data)/2]); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// firstPageOnly ends each listing after 1,000 objects.
type firstPageOnly struct{ core.BlobBackend }

func (b firstPageOnly) List(ctx context.Context, prefix core.Key) iter.Seq2[core.Object, error] {
	return func(yield func(core.Object, error) bool) {
		left := 1000
		for object, err := range b.BlobBackend.List(ctx, prefix) {
			if left--; left < 0 || !yield(object, err) {
				return
			}
		}
	}
}

// shortIsMissing reports every failed read as a missing object.
type shortIsMissing struct{ core.BlobBackend }

func (b shortIsMissing) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	if b.BlobBackend.Get(ctx, key, offset, into) != nil {
		return core.ErrNotFound
	}
	return nil
}

func TestBrokenBlobBackendsFail(t *testing.T) {
	for promise, broken := range map[string]core.BlobBackend{
		"a cancelled put is whole or absent":                        tornWrites{memory.New()},
		"a long listing yields each object once":                    firstPageOnly{memory.New()},
		"a range outside an object fails, but not with ErrNotFound": shortIsMissing{memory.New()},
	} {
		r := &recorder{ctx: t.Context(), only: promise}
		storetest.BlobBackend(r, func(*recorder) core.BlobBackend { return broken })
		if len(r.complaints) == 0 {
			t.Errorf("%T passes %q", broken, promise)
		}
	}
}

// lastWriterWins applies a commit on top of whatever head it finds.
type lastWriterWins struct {
	core.MetaStore
	turn sync.Mutex
}

func (s *lastWriterWins) Apply(ctx context.Context, id core.SpaceID, change core.ChangeSet) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	space, err := s.Space(ctx, id)
	if err != nil {
		return err
	}
	change.Seq = space.Head.Seq + 1
	return s.MetaStore.Apply(ctx, id, change)
}

// leakyIndex finds the blobs of any space.
type leakyIndex struct{ core.MetaStore }

func (s leakyIndex) FindBlobs(ctx context.Context, _ core.SpaceID, kind core.BlobKind, ids []core.BlobID) ([]core.BlobEntry, error) {
	spaces, err := s.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	oldest := slices.MinFunc(spaces, func(a, b core.Space) int { return a.ID.Compare(b.ID) })
	return s.MetaStore.FindBlobs(ctx, oldest.ID, kind, ids)
}

// zonedTimes returns the right instant in the wrong zone.
type zonedTimes struct{ core.MetaStore }

func (s zonedTimes) FindCommit(ctx context.Context, space core.SpaceID, commit core.CommitID) (core.Position, error) {
	at, err := s.MetaStore.FindCommit(ctx, space, commit)
	at.Time = at.Time.In(time.FixedZone("west", -3600))
	return at, err
}

// trustsClocks condemns whatever was not touched a second or more after it was listed.
type trustsClocks struct{ core.MetaStore }

func (s trustsClocks) CondemnBlobs(ctx context.Context, space core.SpaceID, blobs []core.BlobRecord) (int, error) {
	now, err := s.ListBlobs(ctx, space, core.BlobQuery{Kind: blobs[0].Kind, Limit: core.MaxRecords})
	if err != nil {
		return 0, err
	}
	return s.MetaStore.CondemnBlobs(ctx, space, slices.DeleteFunc(now, func(blob core.BlobRecord) bool {
		return blob.Touched.Sub(blobs[0].Touched) >= time.Second
	}))
}

// staysPut finds a node at any place that it has ever had.
type staysPut struct{ core.MetaStore }

func (s staysPut) NodesNamed(ctx context.Context, space core.SpaceID, seq int64, places []core.Place) ([]core.Node, error) {
	states, err := s.ListHistory(ctx, space, core.StateKey{}, core.MaxRecords)
	last := map[core.Place]core.Node{}
	for _, state := range states {
		if slices.Contains(places, state.Place) && state.Seq <= seq && state.Seq > last[state.Place].Seq {
			last[state.Place] = state
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(last)), func(n core.Node) bool { return n.Deleted }), err
}

// forgetsAccess turns each token into a device.
type forgetsAccess struct{ core.MetaStore }

func (s forgetsAccess) CreateDevice(ctx context.Context, device core.Device) error {
	device.Access = core.Access{}
	return s.MetaStore.CreateDevice(ctx, device)
}

// forgetsBases keeps none.
type forgetsBases struct{ core.MetaStore }

func (forgetsBases) SetBase(context.Context, core.SpaceID, core.Base) error { return nil }

// logsLoosely takes a commit with an op that the space has, by leaving out its ops.
type logsLoosely struct{ core.MetaStore }

func (s logsLoosely) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	err := s.MetaStore.Apply(ctx, space, change)
	if change.Ops = nil; errors.Is(err, core.ErrExists) {
		return s.MetaStore.Apply(ctx, space, change)
	}
	return err
}

func TestBrokenMetaStoresFail(t *testing.T) {
	open := func() core.MetaStore {
		store, err := sqlite.OpenMemory(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return store
	}
	for promise, broken := range map[string]core.MetaStore{
		"exactly one of racing commits wins":            &lastWriterWins{MetaStore: open()},
		"a claim spares a blob whatever the clocks say": trustsClocks{open()},
		"spaces share no blobs":                         leakyIndex{open()},
		"times keep microseconds and come back in UTC":  zonedTimes{open()},

		"a token keeps its access, even once that has expired":                   forgetsAccess{open()},
		"places and children are exact at every kept commit of a random history": staysPut{open()},
		"a base only moves forward, and claims its manifest":                     forgetsBases{open()},
		"a commit that is refused logs nothing":                                  logsLoosely{open()},
	} {
		r := &recorder{ctx: t.Context(), only: promise}
		storetest.MetaStore(r, func(*recorder) core.MetaStore { return broken })
		if len(r.complaints) == 0 {
			t.Errorf("%T passes %q", broken, promise)
		}
	}
}
