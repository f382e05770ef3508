package server_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
	"github.com/craft-cloud/craft-cloud/server/internal/audit"
)

func TestChangesOfAccessAreAuditedWithoutSecrets(t *testing.T) {
	const newPassword, typedAsName = "battery staple", "hunter2hunter2"
	r, dir := newRig(t), t.TempDir()
	r.server = r.start(r.meta, server.Options{Audit: audit.In(dir), Log: hclog.New(&hclog.LoggerOptions{Output: &r.log, Level: hclog.Debug})})
	ana := r.newUser("Ana")
	ana.login("ANA", newPassword).is(http.StatusUnauthorized)
	ana.login(typedAsName, "ana").is(http.StatusUnauthorized)
	ana.post("auth/password", api.PasswordChange{Current: newPassword, New: newPassword}).is(http.StatusForbidden)
	ana.post("auth/password", api.PasswordChange{Current: password, New: newPassword}).is(http.StatusNoContent)
	token := decode[api.NewToken](ana.post("tokens", api.TokenRequest{Name: "ci", Scope: core.ScopeRead}))
	ana.send(http.MethodDelete, "tokens/"+token.ID.String(), nil).is(http.StatusNoContent)
	ana.send(http.MethodDelete, "devices/"+ana.device.String(), nil).is(http.StatusNoContent)

	text, err := os.ReadFile(filepath.Join(dir, "audit.log"))
	must(t, err)
	var got []audit.Event
	for line := range strings.Lines(string(text)) {
		got = append(got, audit.Event{})
		must(t, json.Unmarshal([]byte(line), &got[len(got)-1]))
	}
	const from = "192.0.2.1"
	byAna := func(action string, failed bool, args ...string) audit.Event {
		return audit.Event{Action: action, Failed: failed, User: "ana", Device: ana.device.String(), Address: from, Args: args}
	}
	want := []audit.Event{
		byAna("sign-in", false, "laptop"),
		{Action: "sign-in", Failed: true, User: "ana", Address: from},
		{Action: "sign-in", Failed: true, Address: from},
		byAna("password change", true),
		byAna("password change", false),
		byAna("token create", false, token.ID.String(), "--scope=read", "--space=me"),
		byAna("token revoke", false, token.ID.String()),
		byAna("device revoke", false, ana.device.String()),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, secret := range []string{password, newPassword, typedAsName, token.Secret, strings.Fields(ana.header.Get("Authorization"))[1]} {
		if strings.Contains(string(text)+r.log.String(), secret) {
			t.Errorf("%q is in the trail or the log", secret)
		}
	}
}
