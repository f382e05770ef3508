package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

// What a route should need is worked out here from its method and path, and not read from the table.
var (
	routePrefix  = regexp.MustCompile(`^/(api/)?(v1/)?(spaces/\{space\}/)?`)
	publicRoute  = regexp.MustCompile(`^(GET (healthz|metrics|info|openapi\.\w+)|POST auth/(login|challenge|key-login))$`)
	accountRoute = regexp.MustCompile(`^\w+ (auth|devices|tokens|keys)\b`)
	memberRoute  = regexp.MustCompile(`^\w+ members\b`)
	readingRoute = regexp.MustCompile(`^(GET |POST (\w+/download|chunks/missing|replicas)$)`)
	wildcard     = regexp.MustCompile(`\w+/\{\w+\.*\}`)
)

// shortName is a route without its prefix, as in "GET chunks/{id}".
func shortName(route server.Route) string {
	return route.Method + " " + routePrefix.ReplaceAllString(route.Pattern, "")
}

func (r *rig) guardedRoutes() []server.Route {
	return slices.DeleteFunc(r.server.Routes(), func(route server.Route) bool { return publicRoute.MatchString(shortName(route)) })
}

// estate is an account with one of everything, and a request to each route that would bear on it.
type estate struct {
	*rig
	owner  *client
	space  core.SpaceID      // that the owner's requests go to
	names  map[string]string // for a wildcard, with the segment before it
	bodies map[string][]byte // by short name
}

// secret is in all that the owner has named or stored.
const secret = "classified"

func newEstate(r *rig, owner *client) *estate {
	text := chunk(secret + " bytes")
	content := manifestOf(text)
	owner.upload(text, content).is(http.StatusNoContent)
	file, trashed := owner.create(secret+".txt", content), owner.create(secret+".old", content)
	owner.commit(file, trashed).is(http.StatusOK)
	owner.post("checkpoints", api.NewCheckpoint{Name: secret}).is(http.StatusOK)
	owner.commit(api.Op{Kind: api.OpDelete, Node: trashed.Node, Base: trashed.Version.ID, From: trashed.To}).is(http.StatusOK)
	return estateOf(r, owner, trashed.Node)
}

// newLiveEstate is an estate whose files are in a live space, of which its owner is an admin.
func newLiveEstate(s *studio, ana *client) *estate {
	owner := s.admit(ana)
	s.grant(owner, core.ScopeAdmin)
	s.admit(s.newUser("colleague"))
	owner.edit("create "+secret+".txt "+secret+" bytes", "create "+secret+".old "+secret+" bytes")
	owner.post("checkpoints", api.NewCheckpoint{Name: secret}).is(http.StatusOK)
	trashed := decode[api.Found](owner.get("lookup?path=" + secret + ".old")).Node
	owner.edit("delete " + secret + ".old")
	e := estateOf(s.rig, owner, trashed)
	e.space = s.ID
	return e
}

func estateOf(r *rig, owner *client, trashed core.NodeID) *estate {
	text, account := chunk(secret+" bytes"), owner.via(r.server)
	content := manifestOf(text)
	token := decode[api.NewToken](account.post("tokens", api.TokenRequest{Scope: core.ScopeRead, Name: secret}))
	key := account.addKey(newKey(r.t), secret)
	base := decode[struct{ Version string }](owner.get("spaces/me/status")).Version
	encode := func(value any) []byte {
		body, err := json.Marshal(value)
		must(r.t, err)
		return body
	}
	return &estate{r, owner, owner.space.ID, map[string]string{
		"devices/{id}": r.signIn("ana").device.String(), "tokens/{id}": token.ID.String(), "keys/{id}": key.ID,
		"nodes/{id}": trashed.String(), "chunks/{id}": text.ID.String(), "manifests/{id}": content.ID.String(),
		"checkpoints/{name...}": secret, "versions/{v}": "head", "files/{path...}": secret + ".txt", "members/{user}": "colleague",
	}, map[string][]byte{
		"POST auth/password":      encode(api.PasswordChange{Current: password, New: "another horse"}),
		"POST tokens":             encode(api.TokenRequest{Scope: core.ScopeWrite}),
		"POST keys":               encode(api.KeyRequest{PublicKey: keyLine(newKey(r.t), "")}),
		"POST commit":             encode(api.Commit{Ops: []api.Op{owner.mkdir("new")}}),
		"POST nodes/{id}/restore": encode(api.Restore{}),
		"POST rewind":             encode(api.Rewind{Checkpoint: secret}),
		"POST checkpoints":        encode(api.NewCheckpoint{Name: "new"}),
		"POST batch":              frames(chunk("new")),
		"POST chunks/missing":     encode(idsOf(text)),
		"POST chunks/download":    encode(idsOf(text)),
		"POST manifests/download": encode(idsOf(content)),
		"PUT chunks/{id}":         []byte("new"),
		"PUT manifests/{id}":      manifestOf(text, text).Data,
		"POST ops":                fmt.Appendf(nil, `{"base": %q, "ops": [{"op": "mkdir", "path": "new"}]}`, base),
		"PUT members/{user}":      encode(api.Grant{Scope: core.ScopeAdmin}),
		"POST blobs":              []byte("new"),
	}}
}

func (e *estate) try(c *client, route server.Route, space string) answer {
	path := wildcard.ReplaceAllStringFunc(strings.Replace(route.Pattern, "{space}", space, 1), func(segments string) string {
		before, _, _ := strings.Cut(segments, "/")
		name, known := e.names[segments]
		if route.Method == http.MethodPut && before != "members" {
			name = core.HashBlob(e.bodies[shortName(route)]).String()
		} else if !known {
			e.t.Fatalf("%s: newEstate needs a value for %s", route, segments)
		}
		return before + "/" + name
	})
	request := c.request(route.Method, path, bytes.NewReader(e.bodies[shortName(route)]))
	request.Header.Set("Idempotency-Key", "k")
	return c.serve(request)
}

// holdings is all that the database has of the owner, but for when devices were last used.
func (e *estate) holdings() []string {
	owner, err := e.meta.UserByName(e.t.Context(), "ana")
	must(e.t, err)
	var held []string
	for part, err := range e.meta.Export(e.t.Context()) {
		must(e.t, err)
		for _, device := range part.Devices {
			if device.LastUsed = (time.Time{}); device.User == owner.ID {
				held = append(held, fmt.Sprint(device))
			}
		}
		held = append(held, printed(part.Members)...)
		if part.Space == e.space {
			held = slices.Concat(held, printed(part.Commits), printed(part.Nodes), printed(part.History),
				printed(part.Blobs), printed(part.Checkpoints), printed(part.Receipts), printed(part.Ops))
		}
	}
	keys, err := e.meta.Keys(e.t.Context(), owner.ID)
	must(e.t, err)
	return append(slices.Sorted(slices.Values(held)), fmt.Sprint(owner, keys))
}

func printed[T any](records []T) (lines []string) {
	for _, record := range records {
		lines = append(lines, fmt.Sprint(record))
	}
	return lines
}

// each tries every route that is not public, and fails if one changes what the owner has.
func (e *estate) each(who string, c *client, space string, allowed func(name string, a answer) bool) {
	before := e.holdings()
	for _, route := range e.guardedRoutes() {
		if e.space != e.owner.space.ID && !strings.Contains(route.Pattern, "{space}") {
			continue // It is not the live space's.
		}
		time.Sleep(time.Second) // so that a touch shows
		if a := e.try(c, route, space); !allowed(shortName(route), a) {
			e.t.Errorf("%s, %s: got %d %.200s", who, route, a.Code, a.Body)
		}
		if !slices.Equal(before, e.holdings()) {
			e.t.Fatalf("%s, %s: the account has changed", who, route)
		}
	}
}

func (a answer) says(code api.Code, saying string) bool {
	var refusal api.Error
	return a.Code == code.Status() && json.Unmarshal(a.Body.Bytes(), &refusal) == nil && refusal.Code == code && strings.Contains(refusal.Message, saying)
}

func (a answer) passedTheGuard() bool {
	return a.Code != http.StatusUnauthorized && a.Code != http.StatusForbidden && a.Code < http.StatusInternalServerError
}

func TestEveryRouteWithEveryCredential(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig, ana *client) {
		e := newEstate(r, ana)
		reader, revoked, signedOut := ana.token(core.ScopeRead), ana.token(core.ScopeWrite), r.signIn("ana")
		ana.send("DELETE", "tokens/"+revoked.device.String(), nil).is(http.StatusNoContent)
		ana.send("DELETE", "devices/"+signedOut.device.String(), nil).is(http.StatusNoContent)
		expired := ana.tokenFor(api.TokenRequest{Scope: core.ScopeWrite, ExpiresIn: new(int64(1))})

		for _, stranger := range []struct {
			who string
			*client
			saying string
		}{
			{"no token", r.stranger(), "needs the header"},
			{"an empty token", ana.withAuthorization("Bearer"), "needs the header"},
			{"a password", ana.withAuthorization("Basic YTpi"), "needs the header"},
			{"a made-up token", ana.withAuthorization("Bearer wrong"), "unknown"},
			{"a revoked token", revoked, "revoked"},
			{"a revoked device", signedOut, "revoked"},
			{"an expired token", expired, "expired at"},
		} {
			e.each(stranger.who, stranger.client, "me", func(_ string, a answer) bool {
				return a.says(api.CodeUnauthorized, stranger.saying) && a.Header().Get(api.HeaderEpoch) == ""
			})
		}

		e.each("a read token", reader, "me", func(name string, a answer) bool {
			switch {
			case accountRoute.MatchString(name), memberRoute.MatchString(name):
				return a.says(api.CodeForbidden, "only files")
			case readingRoute.MatchString(name):
				return a.passedTheGuard()
			}
			return a.says(api.CodeForbidden, "only read")
		})

		bo := r.newUser("bo")
		for who, other := range map[string]*client{"another account's token": bo.token(core.ScopeWrite), "another account's device": bo} {
			for _, space := range []string{"me", "ana", ana.space.ID.String()} {
				e.each(who, other, space, func(_ string, a answer) bool {
					echo := a.Code == http.StatusNotFound // of the name that was asked for
					return a.Code < http.StatusInternalServerError && (echo || !strings.Contains(a.Body.String(), secret))
				})
			}
		}
	})
}

func TestEveryRouteOfALiveSpaceWithEveryScope(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		s, elsewhere := r.newStudio("studio"), r.newStudio("elsewhere")
		e, bo := newLiveEstate(s, ana), r.newUser("bo")
		tokenFor := func(c *client, space string) *client {
			return c.tokenFor(api.TokenRequest{Scope: core.ScopeWrite, Space: space})
		}
		s.grant(bo, core.ScopeAdmin)
		elsewhere.grant(bo, core.ScopeAdmin)
		elsewhere.grant(ana, core.ScopeAdmin)
		bosToken := tokenFor(bo, "studio")

		for who, token := range map[string]*client{"a personal token": tokenFor(ana, "me"), "another space's token": tokenFor(ana, "elsewhere")} {
			e.each(who, token, "studio", func(_ string, a answer) bool { return a.says(api.CodeForbidden, "another space") })
		}

		s.grant(bo, core.ScopeRead)
		for who, reader := range map[string]*client{"a reader": bo, "a reader's write token": bosToken} {
			e.each(who, reader, "studio", func(name string, a answer) bool {
				switch {
				case memberRoute.MatchString(name):
					return a.says(api.CodeForbidden, "members")
				case readingRoute.MatchString(name):
					return a.passedTheGuard() && !a.says(api.CodeNotFound, "no space named")
				}
				return a.says(api.CodeForbidden, "only read studio")
			})
		}

		must(t, r.meta.Revoke(t.Context(), s.ID, s.user(bo)))
		for who, outsider := range map[string]*client{"a non-member": bo, "a former member's token": bosToken} {
			for _, space := range []string{"studio", "STUDIO", "missing", s.ID.String()} {
				e.each(who, outsider, space, func(_ string, a answer) bool {
					return a.says(api.CodeNotFound, "no space named") && a.Header().Get(api.HeaderEpoch) == ""
				})
			}
		}

		// The studio's hashes and IDs, where the caller has every right.
		e.each("an admin of another space", bo, "elsewhere", func(name string, a answer) bool {
			if strings.HasPrefix(name, "PUT members") {
				must(t, r.meta.Revoke(t.Context(), elsewhere.ID, s.user(r.signIn("colleague"))))
			}
			echo := a.Code == http.StatusNotFound
			return a.Code < http.StatusInternalServerError && (echo || !strings.Contains(a.Body.String(), secret))
		})
	})
}

// TestEveryRouteWithEnough shows that the requests above are ones that would have done something.
func TestEveryRouteWithEnough(t *testing.T) {
	tried := map[string]bool{}
	for _, route := range newRig(t).guardedRoutes() {
		name := shortName(route)
		if readingRoute.MatchString(name) && !accountRoute.MatchString(name) || memberRoute.MatchString(name) || tried[name] {
			continue
		}
		tried[name] = true
		simulate(t, func(t *testing.T, r *rig, ana *client) {
			e, caller := newEstate(r, ana), ana.token(core.ScopeWrite)
			before := e.holdings()
			if accountRoute.MatchString(name) {
				if a := e.try(caller, route, "me"); !a.says(api.CodeForbidden, "only files") || !slices.Equal(before, e.holdings()) {
					t.Errorf("a write token, %s: got %d %s", route, a.Code, a.Body)
				}
				caller = ana
			}
			time.Sleep(time.Second)
			a := e.try(caller, route, "me")
			shouldChange := e.bodies[name] != nil || route.Method == http.MethodDelete
			if !a.passedTheGuard() || shouldChange && slices.Equal(before, e.holdings()) {
				t.Errorf("%s did nothing: %d %s", route, a.Code, a.Body)
			}
		})
	}
}

func TestReadOnly(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		e, frozen := newEstate(r, ana), r.start(r.meta, server.Options{ReadOnly: true})
		writer := ana.token(core.ScopeWrite).via(frozen)
		before, packs := e.holdings(), len(r.packs())
		for _, route := range r.guardedRoutes() {
			name := shortName(route)
			if accountRoute.MatchString(name) || memberRoute.MatchString(name) {
				continue
			}
			time.Sleep(time.Second)
			for _, c := range []*client{ana.via(frozen), writer} {
				a := e.try(c, route, "me")
				if readingRoute.MatchString(name) && !a.passedTheGuard() || !readingRoute.MatchString(name) && !a.refused(api.CodeForbidden, "read-only").ReadOnly {
					t.Errorf("%s: got %d %s", route, a.Code, a.Body)
				}
			}
		}
		if !slices.Equal(before, e.holdings()) || len(r.packs()) != packs {
			t.Error("the stores have changed")
		}
		if !decode[api.Space](writer.get("space")).ReadOnly || decode[api.Space](ana.get("space")).ReadOnly {
			t.Error("GET space does not tell which server is read-only")
		}
		ana.via(frozen).login("ana", password).is(http.StatusOK)
		ana.via(frozen).send("DELETE", "tokens/"+writer.device.String(), nil).is(http.StatusNoContent)
		writer.get("space").is(http.StatusUnauthorized)
	})
}
