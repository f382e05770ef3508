package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

// checkpointAbove is a little less than SQLite's log holds before it is folded into the file.
const checkpointAbove = 900 * 4096

// image is a replica's SQLite file and its log.
type image struct{ file, log []byte }

// seat is what a machine has as a member of a live space. The replica's files are real ones.
type seat struct {
	account core.UserID
	folder  string
	limits  replica.Limits
	spare   image // an earlier one
	// moves counts the names that the file has had. A killed agent may still hold the last.
	moves int

	mu   sync.Mutex
	dice *rand.Rand
	ids  uint64
	// promised is how long the log was when the replica last told the engine or the server anything.
	promised int64
}

func newSeat(w *world, account core.UserID) *seat {
	folder, err := os.MkdirTemp("/dev/shm", "craft-sim") // where a flush costs nothing
	if err != nil {
		folder, err = os.MkdirTemp("", "craft-sim")
	}
	must(err)
	return &seat{account: account, folder: folder, dice: rand.New(rand.NewPCG(w.dice.Uint64(), 0)), limits: replica.Limits{
		WindowOps: pick(w.scheduler, 0, 3), CacheBytes: pick[int64](w.scheduler, 0, 0, 1), OfflineOps: pick(w.scheduler, 0, 0, 4),
	}}
}

func (s *seat) newID() (id [16]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids++
	binary.BigEndian.PutUint64(id[:], s.ids)
	binary.BigEndian.PutUint64(id[8:], s.dice.Uint64())
	return id
}

func (s *seat) promise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if log, err := os.Stat(s.path() + "-wal"); err == nil {
		s.promised = log.Size()
	}
}

func (s *seat) path() string { return filepath.Join(s.folder, fmt.Sprint("replica", s.moves)) }

// image returns what a kill would leave.
func (s *seat) image() image {
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		if !errors.Is(err, fs.ErrNotExist) {
			must(err)
		}
		return data
	}
	return image{read(s.path()), read(s.path() + "-wal")}
}

func (s *seat) putBack(i image) {
	s.moves++
	must(os.WriteFile(s.path(), i.file, 0o600))
	must(os.WriteFile(s.path()+"-wal", i.log, 0o600))
}

// cutPower loses some of what the replica has written since its last promise.
func (s *seat) cutPower(dice *rand.Rand) {
	i, share := s.image(), dice.Float64()
	if unpromised := int64(len(i.log)) - s.promised; len(i.log) < checkpointAbove && unpromised > 0 {
		i.log = i.log[:s.promised+int64(share*float64(unpromised))]
		s.putBack(i)
	}
}

// kept returns the saved versions that the replica has written out, since the server did not take them.
func (s *seat) kept() (contents []string) {
	paths, err := filepath.Glob(filepath.Join(s.folder, "unsent", "*", "*"))
	must(err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(err)
		contents = append(contents, string(data))
	}
	return contents
}

func (m *machine) openReplica(ctx context.Context, l *life, server *client.Client, log hclog.Logger) (*replica.Replica, error) {
	space := m.w.host.space
	return replica.Open(ctx, replica.Config{
		Path: m.seat.path(), Server: liveServer{server.In(space.Name), wire{m, l}}, Root: space.Root,
		Device: m.name, Log: log, Now: time.Now, NewID: m.seat.newID, Limits: m.seat.limits, InUse: m.state.InUse,
	})
}

// gatedReplica lets anything happen between the engine's calls, and between a commit and its answer.
type gatedReplica struct {
	*replica.Replica
	m    *machine
	life *life
}

func (r gatedReplica) Commit(ctx context.Context, commit api.Commit, known core.CommitID) (core.Position, error) {
	if err := r.m.w.pass(r.life, "record"); err != nil {
		return core.Position{}, err
	}
	at, err := r.Replica.Commit(ctx, commit, known)
	if err == nil && r.m.w.witness != nil {
		r.m.w.witness.accepts(commit)
	}
	return at, r.answer("recorded", err)
}

func (r gatedReplica) Changes(ctx context.Context, since int64, known core.CommitID, wait bool) (engine.Changes, error) {
	changes, err := r.Replica.Changes(ctx, since, known, wait)
	if wait {
		return changes, r.answer("news", err)
	}
	return changes, r.answer("changes", err)
}

func (r gatedReplica) Tree(ctx context.Context) (engine.Changes, error) {
	tree, err := r.Replica.Tree(ctx)
	return tree, r.answer("tree", err)
}

func (r gatedReplica) Upload(ctx context.Context, blobs []core.Blob) error {
	if err := r.m.w.pass(r.life, "cache"); err != nil {
		return err
	}
	return r.Replica.Upload(ctx, blobs)
}

func (r gatedReplica) answer(label string, err error) error {
	if !r.life.dead.Load() {
		r.m.seat.promise()
	}
	if crashed := r.m.w.pass(r.life, label); crashed != nil {
		return crashed
	}
	return err
}
