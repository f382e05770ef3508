package server_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

func (c *client) spaces() (listed string) {
	for _, space := range decode[api.Spaces](c.get("spaces")).Spaces {
		described := decode[api.Space](c.get("spaces/" + space.Name + "/space"))
		expect(c, space, api.SpaceEntry{Name: described.Name, ID: described.ID, Root: described.Root, Kind: described.Kind, Scope: described.Scope})
		listed += fmt.Sprintf("%s %s %s;", space.Name, space.Kind, space.Scope)
	}
	return listed
}

func TestAScopeIsTheLeastOfGrantTokenAndServer(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		studio, archive := r.newStudio("Studio"), r.newStudio("archive")
		r.newStudio("others")
		studio.grant(ana, core.ScopeAdmin)
		archive.grant(ana, core.ScopeRead)
		expect(ana, ana.spaces(), "me personal admin;archive live read;studio live admin;")
		expect(ana, ana.via(r.start(r.meta, server.Options{ReadOnly: true})).spaces(), "me personal read;archive live read;studio live read;")
		expect(ana, ana.token(core.ScopeRead).spaces(), "me personal read;")

		ana.post("tokens", api.TokenRequest{Scope: core.ScopeWrite, Space: "archive"}).refused(api.CodeForbidden, "only read archive")
		ana.post("tokens", api.TokenRequest{Scope: core.ScopeRead, Space: "others"}).refused(api.CodeNotFound, "no space named")
		token := ana.tokenFor(api.TokenRequest{Scope: core.ScopeWrite, Space: "STUDIO"})
		expect(ana, token.spaces(), "studio live write;")
		token.get("space").refused(api.CodeForbidden, "another space")
		studio.grant(ana, core.ScopeRead)
		expect(ana, token.spaces(), "studio live read;")
		expect(ana, decode[api.Tokens](ana.get("tokens")).Tokens[1].Space, "studio")

		must(t, r.meta.RemoveSpace(t.Context(), studio.ID))
		r.newStudio("studio").grant(ana, core.ScopeAdmin)
		expect(ana, token.spaces(), "")
		token.get("spaces/studio/space").refused(api.CodeForbidden, "another space")
		expect(ana, decode[api.Tokens](ana.get("tokens")).Tokens[1].Space, "")
	})
}

func TestAdminsManageMembers(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		grant := func(c *client, user string, scope core.Scope) answer {
			return c.send("PUT", "members/"+user, fmt.Appendf(nil, `{"scope": %q}`, scope))
		}
		members := func() string { return fmt.Sprint(decode[api.Members](ana.get("members")).Members) }
		grant(bo, "bo", core.ScopeAdmin).refused(api.CodeForbidden, "only an admin of studio")
		s.grant(ana, core.ScopeAdmin)
		token := s.on(s.server, ana.via(s.server).tokenFor(api.TokenRequest{Scope: core.ScopeWrite, Space: "studio"}))
		grant(token, "bo", core.ScopeAdmin).refused(api.CodeForbidden, "only files")
		grant(ana, "bo", "").refused(api.CodeInvalid, "read, write or admin")
		grant(ana, "bo", "owner").refused(api.CodeInvalid, "read, write or admin")
		grant(ana, "cy", core.ScopeRead).refused(api.CodeNotFound, "no user named cy")
		grant(ana.via(s.server), "bo", core.ScopeRead).refused(api.CodeNotFound, "only a live space")
		expect(ana, members(), "[{ana admin false} {bo write false}]")

		grant(ana, "Bo", core.ScopeRead).is(http.StatusNoContent)
		expect(ana, members(), "[{ana admin false} {bo read false}]")
		s.on(s.start(s.meta, server.Options{ReadOnly: true}), ana).send("DELETE", "members/bo", nil).is(http.StatusNoContent)
		ana.send("DELETE", "members/bo", nil).refused(api.CodeNotFound, "no member")
		expect(ana, members(), "[{ana admin false}]")
	})
}

func TestAMemberWhoIsRevokedWhileWaitingGetsNoChanges(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		waiting := later(func() answer { return bo.get("changes?since=0&wait=30") })
		must(t, s.meta.Revoke(t.Context(), s.ID, s.user(bo)))
		ana.edit("mkdir " + secret)
		(<-waiting).refused(api.CodeNotFound, "no space named")
	})
}

func TestARemovedMemberLeavesTheirWorkAndTheirName(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, bo *client) {
		s.join(bo).save("create a.txt bo's")
		ana.commit(ana.mkdir("d")).refused(api.CodeInvalid, "live space")
		must(t, s.meta.RemoveUser(t.Context(), s.user(bo)))
		bo.get("space").is(http.StatusUnauthorized)
		time.Sleep(time.Hour)
		s.collect(server.Retention{})
		expect(ana, ana.file("head", "a.txt").Body.String(), "bo's")
		expect(ana, decode[api.Lineage](ana.get("history?path=a.txt")).Entries[0].Device, "laptop")
		s.checkDerived(ana)
	})
}
