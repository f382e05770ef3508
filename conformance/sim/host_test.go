package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

const user, password = "ana", "correct horse battery"

// host is the server's machine. Its stores outlast a crash, and can be put back to an earlier moment.
type host struct {
	w     *world
	meta  core.MetaStore
	blobs core.BlobBackend
	space core.Space
	// writes can build the metadata again, up to any point.
	writes  []func(core.MetaStore) error
	commits int
	ids     uint64
	storage int64 // the cap on stored bytes, from the next start on
	// onCommit sees each commit as it is stored.
	onCommit func(core.ChangeSet)

	running *process // nil while it is down
}

type process struct {
	*server.Server
	life   *life
	ctx    context.Context
	cancel context.CancelFunc
}

func newHost(w *world) *host {
	h := &host{w: w, blobs: memory.New(), onCommit: func(core.ChangeSet) {}}
	h.restore(0)
	account, err := h.running.AddUser(w.ctx, user, password, true)
	must(err)
	h.space, err = h.meta.Space(w.ctx, account.Space)
	must(err)
	return h
}

func (h *host) start() {
	if h.running != nil {
		return
	}
	p := &process{life: &life{name: "server", joins: h.space.Live()}}
	p.ctx, p.cancel = context.WithCancel(h.w.ctx)
	p.Server = server.New(gatedMeta{h.meta, h, p.life}, gatedBlobs{h.blobs, h.w, p.life}, server.Options{PasswordCost: server.TestPasswordCost, StoredBytesPerUser: h.storage})
	h.running = p
}

func (h *host) crash() {
	if p := h.running; p != nil {
		h.running = nil
		p.life.dead.Store(true)
		p.cancel()
		h.w.kill(p.life)
		p.Close()
	}
}

func (h *host) close() {
	h.crash()
	if h.meta != nil {
		_ = h.meta.Close()
	}
}

// snapshot names the present state, for restore.
func (h *host) snapshot() int { return len(h.writes) }

func (h *host) restore(snapshot int) {
	h.close()
	meta, err := sqlite.OpenMemory(h.w.ctx)
	must(err)
	h.meta, h.writes = meta, h.writes[:snapshot]
	for _, write := range h.writes {
		must(write(meta))
	}
	h.start()
}

// newID stands in for the server's where the order of ops may follow from it.
func (h *host) newID() (id [16]byte) {
	h.ids++
	binary.BigEndian.PutUint64(id[8:], h.ids)
	return id
}

func (h *host) signIn(account, device string) (token string) {
	_, login, err := client.New(serverURL, "", direct{h}).Login(h.w.ctx, api.LoginRequest{Username: account, Password: password, DeviceName: device})
	must(err)
	return login.Token
}

func (h *host) resetEpoch() {
	epoch := h.newID()
	must(h.write(func(meta core.MetaStore) error { return meta.SetEpoch(h.w.ctx, h.space.ID, epoch) }))
}

func (h *host) write(write func(core.MetaStore) error) error {
	err := write(h.meta)
	if err == nil {
		h.writes = append(h.writes, write)
	}
	return err
}

// serve reports whether the process lived to finish its answer.
func (p *process) serve(w http.ResponseWriter, r *http.Request) (finished bool) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	defer func() {
		if raised := recover(); raised != nil {
			if err, _ := raised.(error); !errors.Is(err, http.ErrAbortHandler) {
				panic(raised)
			}
		}
	}()
	p.ServeHTTP(w, r.WithContext(ctx))
	return !p.life.dead.Load()
}

type gatedMeta struct {
	core.MetaStore
	host *host
	life *life
}

func (m gatedMeta) gated(label string, write func(core.MetaStore) error) error {
	if err := m.host.w.pass(m.life, label); err != nil {
		return err
	}
	return m.host.write(write)
}

func (m gatedMeta) CreateUser(ctx context.Context, u core.User, space core.Space) error {
	return m.host.write(func(meta core.MetaStore) error { return meta.CreateUser(context.WithoutCancel(ctx), u, space) })
}

func (m gatedMeta) CreateDevice(ctx context.Context, device core.Device) error {
	if m.host.space.Live() {
		device.ID = m.host.newID()
	}
	return m.host.write(func(meta core.MetaStore) error { return meta.CreateDevice(context.WithoutCancel(ctx), device) })
}

func (m gatedMeta) Enrol(ctx context.Context, replica core.Replica) error {
	return m.gated("enrol", func(meta core.MetaStore) error { return meta.Enrol(context.WithoutCancel(ctx), replica) })
}

func (m gatedMeta) BeginPack(ctx context.Context, pack core.Pack) error {
	return m.gated("begin pack", func(meta core.MetaStore) error { return meta.BeginPack(context.WithoutCancel(ctx), pack) })
}

func (m gatedMeta) IndexPack(ctx context.Context, contents core.PackContents) error {
	return m.gated("index pack", func(meta core.MetaStore) error {
		return meta.IndexPack(context.WithoutCancel(ctx), contents)
	})
}

func (m gatedMeta) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	err := m.gated("apply", func(meta core.MetaStore) error { return meta.Apply(context.WithoutCancel(ctx), space, change) })
	if err == nil {
		m.host.commits++
		m.host.onCommit(change)
		m.host.traceCommit(change)
	}
	return err
}

// traceCommit shows nodes by the ends of their IDs.
func (h *host) traceCommit(change core.ChangeSet) {
	if h.w.trace == nil {
		return
	}
	for _, n := range change.Nodes {
		fmt.Fprintf(h.w.trace, "COMMIT %d: %s %x is %x/%s, content %.2x, deleted %t\n", change.Seq, n.Kind, n.ID[14:], n.Parent[14:], n.Name, n.Version.Manifest[:], n.Deleted)
	}
}

type gatedBlobs struct {
	core.BlobBackend
	w    *world
	life *life
}

func (b gatedBlobs) Put(ctx context.Context, key core.Key, data []byte) error {
	if err := b.w.pass(b.life, "put pack"); err != nil {
		return err
	}
	return b.BlobBackend.Put(ctx, key, data)
}

func (b gatedBlobs) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	if len(into) > 0 {
		if err := b.w.pass(b.life, "get pack"); err != nil {
			return err
		}
	}
	return b.BlobBackend.Get(ctx, key, offset, into)
}

func (b gatedBlobs) Delete(ctx context.Context, key core.Key) error {
	if err := b.w.pass(b.life, "delete pack"); err != nil {
		return err
	}
	return b.BlobBackend.Delete(ctx, key)
}
