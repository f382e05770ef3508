package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server"
)

const password = "correct horse"

// rig is a server over real stores, with hooks to make them misbehave.
type rig struct {
	t       testing.TB
	meta    *hookedMeta
	backend *hookedBackend
	log     bytes.Buffer
	server  *server.Server
}

type hookedMeta struct {
	core.MetaStore
	beforeApply      func() error
	oldestSeq        int64
	beforeCheckpoint func() error
}

func (m *hookedMeta) CreateCheckpoint(ctx context.Context, space core.SpaceID, checkpoint core.Checkpoint) error {
	if m.beforeCheckpoint != nil {
		if err := m.beforeCheckpoint(); err != nil {
			return err
		}
	}
	return m.MetaStore.CreateCheckpoint(ctx, space, checkpoint)
}

func (m *hookedMeta) Apply(ctx context.Context, space core.SpaceID, change core.ChangeSet) error {
	if m.beforeApply != nil {
		if err := m.beforeApply(); err != nil {
			return err
		}
	}
	return m.MetaStore.Apply(ctx, space, change)
}

func (m *hookedMeta) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	page, err := m.MetaStore.ListNodes(ctx, space, query)
	page.Space.OldestSeq = m.oldestSeq
	return page, err
}

type hookedBackend struct {
	core.BlobBackend
	beforePut func() error
	afterGet  func(read []byte)
}

func (b *hookedBackend) Put(ctx context.Context, key core.Key, data []byte) error {
	if b.beforePut != nil {
		if err := b.beforePut(); err != nil {
			return err
		}
	}
	return b.BlobBackend.Put(ctx, key, data)
}

func (b *hookedBackend) Get(ctx context.Context, key core.Key, offset int64, into []byte) error {
	err := b.BlobBackend.Get(ctx, key, offset, into)
	if b.afterGet != nil && len(into) > 0 {
		b.afterGet(into)
	}
	return err
}

func newRig(t testing.TB) *rig {
	meta, backend := openStores(t)
	return rigOver(t, meta, backend)
}

func rigOver(t testing.TB, meta core.MetaStore, backend core.BlobBackend) *rig {
	r := &rig{t: t, meta: &hookedMeta{MetaStore: meta}, backend: &hookedBackend{BlobBackend: backend}}
	r.server = r.start(r.meta, server.Options{Log: hclog.New(&hclog.LoggerOptions{Output: &r.log})})
	return r
}

func (r *rig) start(meta core.MetaStore, options server.Options) *server.Server {
	options.PasswordCost = server.TestPasswordCost
	s := server.New(meta, r.backend, options)
	r.t.Cleanup(s.Close)
	return s
}

// simulate runs a test on a fake clock, and fails it if a goroutine is left over.
func simulate(t *testing.T, test func(t *testing.T, r *rig, ana *client)) {
	open := openStores
	if *storesFlag != inMemory {
		open = openOutside(t)
	}
	synctest.Test(t, func(t *testing.T) {
		meta, backend := open(t)
		r := rigOver(t, meta, backend)
		test(t, r, r.newUser("ana"))
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client is one device, or a stranger if it has no token.
type client struct {
	t       testing.TB
	handler http.Handler
	header  http.Header
	device  core.DeviceID
	space   api.Space
}

func (r *rig) stranger() *client { return &client{t: r.t, handler: r.server, header: http.Header{}} }

func (r *rig) newUser(name string) *client {
	_, err := r.server.AddUser(r.t.Context(), name, password, false)
	must(r.t, err)
	return r.signIn(name)
}

func (r *rig) signIn(name string) *client {
	c := r.stranger()
	login := decode[api.LoginResponse](c.login(name, password))
	c.device = login.DeviceID
	c.header.Set("Authorization", "Bearer "+login.Token)
	c.space = decode[api.Space](c.get("space"))
	return c
}

// via returns the same device talking to another server.
func (c *client) via(handler http.Handler) *client {
	other := *c
	other.handler = handler
	return &other
}

func (c *client) request(method, route string, body io.Reader) *http.Request {
	if !strings.HasPrefix(route, "/") {
		route = "/api/v1/" + route
	}
	r := httptest.NewRequestWithContext(c.t.Context(), method, route, body)
	r.Header = c.header.Clone()
	return r
}

func (c *client) serve(r *http.Request) answer { return c.exchange(r, nil) }

// exchange holds all of a test's traffic against the OpenAPI document, with the request's JSON if that is given.
func (c *client) exchange(r *http.Request, body []byte) answer {
	recorder := httptest.NewRecorder()
	c.handler.ServeHTTP(recorder, r)
	if _, timed := c.t.(*testing.B); !timed {
		if err := described.check(r, body, recorder); err != nil {
			c.t.Errorf("%s %s does not fit openapi.yaml: %.500v", r.Method, r.URL, err)
		}
	}
	return answer{c.t, recorder}
}

func (c *client) send(method, route string, body []byte) answer {
	return c.serve(c.request(method, route, bytes.NewReader(body)))
}

func (c *client) get(route string) answer { return c.send(http.MethodGet, route, nil) }

func (c *client) post(route string, value any) answer {
	body, err := json.Marshal(value)
	must(c.t, err)
	return c.exchange(c.request(http.MethodPost, route, bytes.NewReader(body)), body)
}

func (c *client) login(name, password string) answer {
	return c.post("auth/login", api.LoginRequest{Username: name, Password: password, DeviceName: "laptop"})
}

func (c *client) upload(blobs ...core.Blob) answer {
	return c.send(http.MethodPost, "batch", frames(blobs...))
}

func (c *client) commit(ops ...api.Op) answer { return c.post("commit", api.Commit{Ops: ops}) }

func (c *client) mkdir(name string) api.Op {
	return api.Op{Kind: api.OpMkdir, Node: core.NewID[core.NodeID](), To: core.Place{Parent: c.space.Root, Name: name}}
}

func (c *client) create(name string, content core.Blob) api.Op {
	op := c.mkdir(name)
	op.Kind, op.Version = api.OpCreate, api.NewVersion{ID: core.NewID[core.VersionID](), Manifest: content.ID}
	return op
}

type answer struct {
	t testing.TB
	*httptest.ResponseRecorder
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.Code != status {
		a.t.Fatalf("got %d %.300s, want %d", a.Code, a.Body, status)
	}
	return a
}

func (a answer) refused(code api.Code, saying string) (refusal api.Error) {
	a.t.Helper()
	must(a.t, json.Unmarshal(a.is(code.Status()).Body.Bytes(), &refusal))
	if refusal.Code != code || !strings.Contains(refusal.Message, saying) {
		a.t.Errorf("got %v, want %s with %q", &refusal, code, saying)
	}
	return refusal
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	must(a.t, json.Unmarshal(a.is(http.StatusOK).Body.Bytes(), &value))
	return value
}

// later makes a request in the background, and returns once that is done or waits.
func later(request func() answer) chan answer {
	done := make(chan answer, 1)
	go func() { done <- request() }()
	synctest.Wait()
	return done
}

func blob(kind core.BlobKind, data []byte) core.Blob {
	return core.Blob{Kind: kind, ID: core.HashBlob(data), Data: data}
}

func chunk(text string) core.Blob { return blob(core.BlobChunk, []byte(text)) }

func bigChunk(fill byte, size int) core.Blob {
	return blob(core.BlobChunk, bytes.Repeat([]byte{fill}, size))
}

func manifestOf(chunks ...core.Blob) core.Blob {
	var m manifest.Manifest
	for _, c := range chunks {
		m = append(m, manifest.Chunk{ID: c.ID, Size: uint32(len(c.Data))})
	}
	return blob(core.BlobManifest, m.Encode())
}

func frames(blobs ...core.Blob) (body []byte) {
	for _, b := range blobs {
		body = api.FrameHeader{Kind: b.Kind, ID: b.ID, Length: uint32(len(b.Data))}.Append(body)
		body = append(body, b.Data...)
	}
	return body
}

func idsOf(blobs ...core.Blob) (list api.IDList) {
	for _, b := range blobs {
		list.IDs = append(list.IDs, b.ID)
	}
	return list
}
