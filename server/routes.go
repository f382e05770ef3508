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

// methods are the handlers of one path.
type methods map[string]handler

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mount := func(pattern string, m methods) { mux.Handle(pattern, s.endpoint(m.dispatch)) }

	mount("/healthz", methods{"GET": s.healthz})
	mount("/api/info", methods{"GET": info})
	mount("/api/v1/info", methods{"GET": info})
	mount("/api/v1/auth/login", methods{"POST": s.login})
	mount("/api/v1/auth/password", s.signedIn(methods{"POST": s.changePassword}))
	mount("/api/v1/devices", s.signedIn(methods{"GET": s.listDevices}))
	mount("/api/v1/devices/{id}", s.signedIn(methods{"DELETE": s.revokeDevice}))

	for path, m := range map[string]methods{
		"space":                 {"GET": s.describeSpace},
		"damaged":               {"GET": s.listDamaged},
		"tree":                  {"GET": s.tree},
		"changes":               {"GET": s.changes},
		"commit":                {"POST": s.commit},
		"lookup":                {"GET": s.lookup},
		"trash":                 {"GET": s.trash},
		"nodes/{id}/history":    {"GET": s.history},
		"nodes/{id}/restore":    {"POST": withJSON(s, s.restore)},
		"rewind":                {"POST": withJSON(s, s.rewind)},
		"checkpoints":           {"GET": s.listCheckpoints, "POST": withJSON(s, s.createCheckpoint)},
		"checkpoints/{name...}": {"DELETE": s.deleteCheckpoint},
		"previews":              {"POST": s.postPreview},
		"batch":                 {"POST": s.putBatch},
		"chunks/missing":        {"POST": s.missingChunks},
		"chunks/download":       {"POST": s.getBatch(core.BlobChunk)},
		"chunks/{id}":           {"GET": s.getBlob(core.BlobChunk), "PUT": s.putBlob(core.BlobChunk)},
		"manifests/download":    {"POST": s.getBatch(core.BlobManifest)},
		"manifests/{id}":        {"GET": s.getBlob(core.BlobManifest), "PUT": s.putBlob(core.BlobManifest)},
	} {
		mount("/api/v1/"+path, s.signedIn(m))
		mount("/api/v1/spaces/{space}/"+path, s.signedIn(m))
	}

	mux.Handle("/", s.endpoint(func(c *call) error {
		return api.Errorf(api.CodeNotFound, "this Craft Cloud server has no route %.200q", c.r.URL.Path)
	}))
	return mux
}

func (s *Server) endpoint(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := newCall(w, r)
		if err := handle(c); err != nil {
			s.fail(c, err)
		}
	}
}

func (m methods) dispatch(c *call) error {
	method := c.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if handle := m[method]; handle != nil {
		return handle(c)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	c.w.Header().Set("Allow", allowed)
	return c.sendJSON(http.StatusMethodNotAllowed, api.Errorf(api.CodeInvalid, "this route takes %s, not %.20s", allowed, c.r.Method))
}

// signedIn lets only the holder of a token through, to their own space.
func (s *Server) signedIn(open methods) methods {
	guarded := methods{}
	for method, handle := range open {
		guarded[method] = func(c *call) error {
			if err := s.authenticate(c); err != nil {
				return err
			}
			defer s.lastUsed.note(c.device)
			if err := s.enterSpace(c); err != nil {
				return err
			}
			return handle(c)
		}
	}
	return guarded
}

func (s *Server) authenticate(c *call) (err error) {
	scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return api.Errorf(api.CodeUnauthorized, "this route needs the header Authorization: Bearer TOKEN; sign in to get a token")
	}
	c.device, c.user, err = s.accounts.Authenticate(c.ctx, strings.TrimSpace(token))
	return err
}

func (s *Server) enterSpace(c *call) (err error) {
	if c.space, err = s.meta.Space(c.ctx, c.user.Space); err != nil {
		return err
	}
	c.w.Header().Set(api.HeaderEpoch, c.space.Head.Epoch.String())
	if name := c.r.PathValue("space"); name != "" && name != "me" {
		return api.Errorf(api.CodeNotFound, `you have no space named %.80q; your own is "me"`, name)
	}
	return s.checkKnownCommit(c)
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
