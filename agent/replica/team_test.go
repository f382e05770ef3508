package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/agent/state"
	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/core/oplog"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/memfs"
	"github.com/craft-cloud/craft-cloud/server"
)

const password = "correct horse battery"

// team is a real server with one live space, on a fake clock.
type team struct {
	*testing.T
	rng    *rand.Rand
	meta   core.MetaStore
	blobs  core.BlobBackend
	server atomic.Pointer[server.Server]
	space  core.Space
}

// inTeam runs a test with two members who may write.
func inTeam(t *testing.T, test func(t *team, ana, bo *member)) { seeded(t, 1, test) }

func seeded(t *testing.T, seeds uint64, test func(t *team, ana, bo *member)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				team := &team{T: t, rng: rand.New(rand.NewPCG(seed, 10))}
				team.serve(func() {})
				var err error
				team.space, err = team.server.Load().AddSpace(t.Context(), "studio")
				team.must(err)
				test(team, team.join("ana"), team.join("bo"))
			})
		})
	}
}

// serve starts a server on new stores, once they have been filled.
func (t *team) serve(fill func()) {
	meta, err := sqlite.OpenMemory(t.Context())
	t.must(err)
	t.meta, t.blobs = meta, memory.New()
	fill()
	s := server.New(t.meta, t.blobs, server.Options{PasswordCost: server.TestPasswordCost})
	t.server.Store(s)
	t.Cleanup(func() {
		s.Close()
		t.must(meta.Close())
	})
}

func (t *team) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *team) expect(holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Fatalf(format, args...)
	}
}

// log returns every op that the server has, in order.
func (t *team) log() (ops []oplog.Op) {
	for after := (core.OpCursor{}); ; {
		page, err := t.meta.ListOps(t.Context(), t.space.ID, after, 1000)
		if t.must(err); len(page) == 0 {
			return ops
		}
		for _, logged := range page {
			op, err := oplog.Decode(logged.Data)
			t.must(err)
			ops, after = append(ops, op), core.OpCursor{Seq: logged.Seq, Index: logged.Index}
		}
	}
}

// converge syncs until all have the same files, and returns those.
func (t *team) converge(members ...*member) map[string]string {
	t.Helper()
	for range 2 {
		for _, m := range members {
			t.must(m.sync())
		}
	}
	files := members[0].files()
	for _, m := range members {
		t.expect(maps.Equal(files, m.files()), "%s has %.8q, and %s has %.8q", members[0].name, files, m.name, m.files())
	}
	return files
}

func (t *team) convergeOn(want map[string]string, members ...*member) {
	t.Helper()
	got := t.converge(members...)
	t.expect(maps.Equal(got, want), "all have %.200q, want %.200q", got, want)
}

// member is a machine: a real engine over a replica.
type member struct {
	*Replica
	t      *team
	name   string
	user   core.UserID
	link   *link
	disk   *memfs.Fs
	home   string
	limits Limits
	state  *state.DB
	engine *engine.Engine
	// wrap, if set, comes between the engine and the replica.
	wrap func(*Replica) engine.Remote
}

func (t *team) join(name string) *member {
	user, err := t.server.Load().AddUser(t.Context(), name, password, false)
	t.must(err)
	m := &member{t: t, name: name, user: user.ID, link: &link{team: t}, disk: memfs.New(memfs.Options{}), home: t.TempDir()}
	m.grant(core.ScopeWrite)
	_, login, err := client.New(serverURL, "", m.link).Login(t.Context(), api.LoginRequest{Username: name, Password: password, DeviceName: name})
	t.must(err)
	m.link.signIn(login.Token)
	t.must(m.disk.Mkdir(names.Private))
	m.start()
	return m
}

// clone copies a machine whole, as from a disk image.
func (m *member) clone(name string) *member {
	m.stop()
	c := &member{t: m.t, name: name, user: m.user, link: &link{team: m.t}, disk: memfs.New(memfs.Options{}), home: m.t.TempDir()}
	c.link.signIn(m.link.token)
	c.link.down.Store(m.link.down.Load())
	m.t.must(os.CopyFS(c.home, os.DirFS(m.home)))
	for _, item := range m.disk.Snapshot() {
		if item.Type == core.TypeDir {
			m.t.must(c.disk.User().MkdirAll(item.Path))
		} else {
			c.write(string(item.Path), item.Content)
		}
	}
	m.start()
	c.start()
	return c
}

func (m *member) grant(scope core.Scope) {
	m.t.must(m.t.meta.Grant(m.t.Context(), core.Member{Space: m.t.space.ID, User: m.user, Scope: scope}))
}

func (m *member) start() {
	t, log := m.t, hclog.New(&hclog.LoggerOptions{Name: m.name, Output: m.t.Output(), DisableTime: true})
	var err error
	m.state, err = state.Open(t.Context(), filepath.Join(m.home, "state.db"))
	t.must(err)
	m.Replica, err = Open(t.Context(), Config{
		Path: filepath.Join(m.home, "replica.db"), Server: m.link, Root: t.space.Root, Device: m.name, Log: log,
		Now: time.Now, NewID: core.NewID[[16]byte], Limits: m.limits, InUse: m.state.InUse,
	})
	t.must(err)
	var remote engine.Remote = m.Replica
	if m.wrap != nil {
		remote = m.wrap(m.Replica)
	}
	m.engine, err = engine.Open(t.Context(), engine.Config{
		Disk: m.disk, Remote: remote, State: m.state, Root: t.space.Root, Device: m.name, Log: log,
		Now: time.Now, NewID: core.NewID[[16]byte], CheckFolder: func() error { return nil },
	})
	t.must(err)
	t.Cleanup(m.stop)
	t.must(m.Probe(t.Context()))
}

func (m *member) stop() {
	if m.engine != nil {
		m.t.must(errors.Join(m.engine.Close(context.Background()), m.Close(), m.state.Close()))
		m.engine = nil
	}
}

func (m *member) restart() {
	m.stop()
	m.start()
}

func (m *member) limit(limits Limits) {
	m.limits = limits
	m.restart()
}

// record runs the engine until it has nothing left to do.
func (m *member) record() {
	m.t.Helper()
	m.engine.Notice(core.Hint{Kind: core.HintLost})
	m.engine.Inquire()
	for range 200 {
		if m.t.must(m.engine.Round(m.t.Context())); !m.engine.Busy() {
			return
		}
		wait := time.Hour
		if due := m.engine.Due(); !due.IsZero() {
			wait = time.Until(due)
		}
		select {
		case <-m.engine.Wake():
		case <-time.After(wait):
		}
	}
	m.t.Fatalf("the engine of %s does not come to rest", m.name)
}

func (m *member) sync() error {
	m.t.Helper()
	m.record()
	for range 10 {
		if err := m.Flush(m.t.Context()); err != nil {
			return err
		}
		sent := m.engine.Tally().Sent
		if m.record(); m.engine.Tally().Sent == sent && m.Status().Outbox == 0 {
			return nil
		}
	}
	return errors.New("the sync does not end")
}

func (m *member) write(path, content string) {
	m.t.must(m.disk.User().WriteFile(core.Path(path), []byte(content)))
}

func (m *member) save(path, content string) {
	m.write(path, content)
	m.record()
}

func (m *member) move(from, to string) {
	m.t.must(m.disk.User().Rename(core.Path(from), core.Path(to)))
}

func (m *member) remove(path string) { m.t.must(m.disk.User().RemoveAll(core.Path(path))) }

func (m *member) files() map[string]string {
	files := map[string]string{}
	for _, item := range m.disk.Snapshot() {
		if item.Type != core.TypeDir && !strings.HasPrefix(string(item.Path), names.Private) {
			files[string(item.Path)] = item.Content
		}
	}
	return files
}

func (m *member) skipped() map[string]string {
	reasons := map[string]string{}
	for _, skip := range m.engine.Report().Skipped {
		reasons[string(skip.Path)] = skip.Reason
	}
	return reasons
}

func (m *member) inspect(look func(*store)) {
	m.t.must(m.with(m.t.Context(), lazily, func(s *store) error { look(s); return nil }))
}

func (m *member) count(query string) (n int64) {
	m.inspect(func(s *store) { n = s.number(query) })
	return n
}

func (m *member) id() (id core.ReplicaID) {
	m.inspect(func(s *store) { id = s.ID })
	return id
}

func (m *member) goOffline() {
	m.link.down.Store(true)
	m.link.cut()
	synctest.Wait()
}

func (m *member) goOnline() { m.link.down.Store(false) }

// prose returns twenty lines, some of them replaced.
func prose(edits ...int) string {
	lines := make([]string, 20)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d\n", i)
	}
	for _, i := range edits {
		lines[i] = fmt.Sprintf("edited %d\n", i)
	}
	return strings.Join(lines, "")
}

// art returns bytes that do not merge.
func (t *team) art(size int) string {
	data := make([]byte, size)
	for i := 1; i < size; i++ {
		data[i] = byte(t.rng.Uint32())
	}
	return string(data)
}
