package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

// guard runs a route for a caller who has what it needs, in a space of theirs.
func (s *Server) guard(c *call, r route) error {
	if r.need == needsNothing {
		return r.handle(c)
	}
	if err := s.authenticate(c); err != nil {
		return err
	}
	defer s.lastUsed.note(c.device)
	c.load = s.users.get(c.user.ID)
	if !c.load.requests.TryAcquire(1) {
		return tooMany(time.Second, "this account already has %d requests under way; send fewer at once", s.limits.RequestsPerUser)
	}
	defer c.load.requests.Release(1)
	defer c.load.share.Attend()()
	c.ctx = core.WithTurns(c.ctx, c.load.share.Ordinary)
	if r.need == needsCredential {
		return r.handle(c)
	}
	pass, err := s.accounts.Enter(c.ctx, c.device, c.user, c.r.PathValue("space"))
	if err != nil {
		return err
	}
	c.space, c.scope = pass.Space, s.usable(pass.Scope)
	c.w.Header().Set(api.HeaderEpoch, c.space.Head.Epoch.String())
	if err := s.authorize(pass, r.need); err != nil {
		return err
	}
	if err := s.checkKnownCommit(c); err != nil {
		return err
	}
	return s.untilLapse(c, r)
}

func (s *Server) authenticate(c *call) (err error) {
	token := bearerToken(c.r)
	if token == "" {
		return api.Errorf(api.CodeUnauthorized, "this route needs the header Authorization: Bearer TOKEN; sign in to get a token")
	}
	c.device, c.user, err = s.accounts.Authenticate(c.ctx, token)
	return err
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// usable is what a scope comes to on this server.
func (s *Server) usable(scope core.Scope) core.Scope {
	if s.readOnly {
		return scope.AtMost(core.ScopeRead)
	}
	return scope
}

// enter reads afresh what a token may do in the space of that name. It is an *api.Error if
// that is nothing. The pass takes no account of a read-only server, which [Server.usable] does.
func (s *Server) enter(ctx context.Context, token, space string) (auth.Pass, error) {
	device, user, err := s.accounts.Authenticate(ctx, token)
	if err != nil {
		return auth.Pass{}, err
	}
	return s.accounts.Enter(ctx, device, user, space)
}

// reenter is enter for a space that the token was let into before, whose name may by now be another's.
func (s *Server) reenter(ctx context.Context, token string, space core.Space) (auth.Pass, error) {
	pass, err := s.enter(ctx, token, space.Name)
	if err == nil && pass.Space.ID != space.ID {
		return auth.Pass{}, auth.NoSpace(space.Name)
	}
	return pass, err
}

// recheck asks again whether the sender of a request that has taken a while has what it needs.
func (s *Server) recheck(r *http.Request, space core.Space, n need) error {
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(s.limits.StoreTimeout))
	defer cancel()
	if !space.Live() { // An owner's rights last as long as the credential.
		_, _, err := s.accounts.Authenticate(ctx, bearerToken(r))
		return err
	}
	pass, err := s.reenter(ctx, bearerToken(r), space)
	if err != nil {
		return err
	}
	return s.authorize(pass, n)
}

// authorize leaves accounts to their owners, and members to their admins, on a
// read-only server too, so that what has leaked can always be revoked.
func (s *Server) authorize(pass auth.Pass, n need) error {
	switch token := auth.IsToken(pass.Device); {
	case token && (n == needsAccount || n == needsAdmin):
		return api.Errorf(api.CodeForbidden, "a token reaches only files; passwords, devices, tokens, keys and members are managed from a signed-in device")
	case n == needsAdmin && !pass.Scope.Allows(core.ScopeAdmin):
		return api.Errorf(api.CodeForbidden, "only an admin of %s manages its members", pass.Space.Name)
	case n == needsWrite && !pass.Device.Access.Scope.Allows(core.ScopeWrite):
		return api.Errorf(api.CodeForbidden, "this token may only read; make another with the scope write")
	case n == needsWrite && !pass.Scope.Allows(core.ScopeWrite):
		return auth.OnlyReads(pass.Space)
	case n == needsWrite && s.readOnly:
		return &api.Error{Code: api.CodeForbidden, ReadOnly: true, Message: "the server is read-only for now, and takes no changes until its admin ends that"}
	}
	return nil
}
