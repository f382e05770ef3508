package server

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// handler answers a request, or returns why it does not.
type handler func(*call) error

// need is what a route asks of its caller.
type need int

const (
	needsAccount need = iota // a signed-in device, and no mere token
	needsAdmin               // such a device, of a live space's admin
	needsWrite
	needsRead
	needsCredential // for whichever space
	needsNothing
)

// route is a handler with its need. It is made by one of the functions below.
type route struct {
	need   need
	handle handler
}

func public(handle handler) route      { return route{needsNothing, handle} }
func reads(handle handler) route       { return route{needsRead, handle} }
func writes(handle handler) route      { return route{needsWrite, handle} }
func administers(handle handler) route { return route{needsAdmin, handle} }
func identifies(handle handler) route  { return route{needsCredential, handle} }
func manages(handle handler) route     { return route{needsAccount, handle} }

// methods are the routes of one path.
type methods map[string]route

// table holds every route, by its pattern.
func (s *Server) table() map[string]methods {
	table := map[string]methods{
		"/healthz":               {"GET": public(s.healthz)},
		"/metrics":               {"GET": public(s.sendMetrics)}, // It has a token of its own.
		"/api/info":              {"GET": public(s.info)},
		"/api/v1/info":           {"GET": public(s.info)},
		"/api/v1/openapi.yaml":   {"GET": public(describeAPI)},
		"/api/v1/auth/login":     {"POST": public(withSmallJSON(s.login))},
		"/api/v1/auth/challenge": {"POST": public(s.challenge)},
		"/api/v1/auth/key-login": {"POST": public(withSmallJSON(s.keyLogin))},
		"/api/v1/auth/password":  {"POST": manages(withSmallJSON(s.changePassword))},
		"/api/v1/devices":        {"GET": manages(s.listDevices)},
		"/api/v1/devices/{id}":   {"DELETE": manages(s.revokeDevice)},
		"/api/v1/tokens":         {"GET": manages(s.listTokens), "POST": manages(withSmallJSON(s.createToken))},
		"/api/v1/tokens/{id}":    {"DELETE": manages(s.revokeToken)},
		"/api/v1/keys":           {"GET": manages(s.listKeys), "POST": manages(withSmallJSON(s.addKey))},
		"/api/v1/keys/{id}":      {"DELETE": manages(s.removeKey)},
		"/api/v1/spaces":         {"GET": identifies(s.listSpaces)},
	}
	ofSpace := s.syncRoutes()
	maps.Copy(ofSpace, s.memberRoutes())
	maps.Copy(ofSpace, s.scriptRoutes())
	maps.Copy(ofSpace, s.liveRoutes())
	for path, m := range ofSpace {
		table["/api/v1/"+path], table["/api/v1/spaces/{space}/"+path] = m, m
	}
	return table
}

// syncRoutes are those of a space that agents use.
func (s *Server) syncRoutes() map[string]methods {
	return map[string]methods{
		"space":                 {"GET": reads(s.describeSpace)},
		"damaged":               {"GET": reads(s.listDamaged)},
		"tree":                  {"GET": reads(s.tree)},
		"changes":               {"GET": reads(s.changes)},
		"commit":                {"POST": writes(s.commit)},
		"lookup":                {"GET": reads(s.lookup)},
		"trash":                 {"GET": reads(s.trash)},
		"nodes/{id}/history":    {"GET": reads(s.history)},
		"nodes/{id}/restore":    {"POST": writes(withJSON(s, s.restore))},
		"rewind":                {"POST": writes(withJSON(s, s.rewind))},
		"checkpoints":           {"GET": reads(s.listCheckpoints), "POST": writes(withJSON(s, s.createCheckpoint))},
		"checkpoints/{name...}": {"DELETE": writes(s.deleteCheckpoint)},
		"previews":              {"POST": writes(s.postPreview)},
		"batch":                 {"POST": writes(s.putBatch)},
		"chunks/missing":        {"POST": reads(s.missingChunks)},
		"chunks/download":       {"POST": reads(s.getBatch(core.BlobChunk))},
		"chunks/{id}":           {"GET": reads(s.getBlob(core.BlobChunk)), "PUT": writes(s.putBlob(core.BlobChunk))},
		"manifests/download":    {"POST": reads(s.getBatch(core.BlobManifest))},
		"manifests/{id}":        {"GET": reads(s.getBlob(core.BlobManifest)), "PUT": writes(s.putBlob(core.BlobManifest))},
	}
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, m := range s.table() {
		mux.Handle(pattern, s.endpoint(routeName(pattern), func(c *call) error { return s.dispatch(c, m) }))
	}
	noRoute := s.endpoint(unknownRoute, func(c *call) error {
		return api.Errorf(api.CodeNotFound, "this Craft Cloud server has no route %.200q", c.r.URL.Path)
	})
	// The mux would answer the last two with a redirect, in HTML.
	for _, pattern := range []string{"/", "/api/v1/versions/{v}/files", "/api/v1/spaces/{space}/versions/{v}/files"} {
		mux.Handle(pattern, noRoute)
	}
	return mux
}

func (s *Server) endpoint(route string, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.answer(w, r, route, handle) }
}

func (s *Server) dispatch(c *call, m methods) error {
	method := c.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if r, ok := m[method]; ok {
		return s.guard(c, r)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	c.w.Header().Set("Allow", allowed)
	return c.sendJSON(http.StatusMethodNotAllowed, api.Errorf(api.CodeInvalid, "this route takes %s, not %.20s", allowed, c.r.Method))
}

// checkKnownCommit notices that the server has gone back in time, even if nobody
// reset the epoch.
func (s *Server) checkKnownCommit(c *call) error {
	text := c.r.Header.Get(api.HeaderKnownCommit)
	if text == "" {
		return nil
	}
	var known core.CommitID
	if err := known.UnmarshalText([]byte(text)); err != nil {
		return api.Errorf(api.CodeInvalid, "the header %s is not a UUID", api.HeaderKnownCommit)
	}
	if known.IsZero() || known == c.space.Head.Commit {
		return nil
	}
	_, err := s.meta.FindCommit(c.ctx, c.space.ID, known)
	if errors.Is(err, core.ErrNotFound) {
		return diverged("commit " + known.String())
	}
	return err
}

func diverged(lost string) *api.Error {
	refusal := api.Errorf(api.CodeResyncRequired, "the server has no %s, so it was restored from an older copy; list the tree again and reconcile", lost)
	refusal.Diverged = true
	return refusal
}
