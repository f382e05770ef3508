package server

import (
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/server/internal/audit"
)

// record notes what a signed-in caller has done.
func (s *Server) record(c *call, action string, args ...string) {
	s.recordEvent(c, audit.Event{Action: action, User: c.user.Name, Device: c.device.ID.String(), Args: args})
}

// recordSignIn leaves out a try that was turned away before its password or key was looked at.
func (s *Server) recordSignIn(c *call, action, typedName string, signedIn api.LoginResponse, deviceName string, err error) {
	switch code := api.CodeOf(err); {
	case err == nil:
		s.recordEvent(c, audit.Event{Action: action, User: strings.ToLower(typedName), Device: signedIn.DeviceID.String(), Args: []string{deviceName}})
	case code == api.CodeUnauthorized || code == api.CodeForbidden:
		s.recordEvent(c, audit.Event{Action: action, Failed: true, User: s.accounts.KnownName(c.ctx, typedName)})
	}
}

// recordEvent cannot fail the request: a full disk must not keep anyone from revoking a device.
func (s *Server) recordEvent(c *call, e audit.Event) {
	e.Address = clientAddress(c.r, s.proxies).String()
	level, message := hclog.Info, e.Action
	if e.Failed {
		level, message = hclog.Warn, e.Action+" failed"
	}
	s.log.Log(level, message, "address", e.Address, "user", e.User, "device", e.Device, "args", console.Text(strings.Join(e.Args, " ")))
	if s.audit == nil {
		return
	}
	if err := s.audit.Record(e); err != nil {
		s.log.Error("the audit trail cannot be written", "error", err)
	}
}
