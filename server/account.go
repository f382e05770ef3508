package server

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/audit"
)

func (s *Server) login(c *call, request api.LoginRequest) error {
	response, err := s.accounts.SignIn(c.ctx, request, clientAddress(c.r, s.proxies))
	s.recordSignIn(c, "sign-in", request.Username, response, request.DeviceName, err)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, response)
}

func (s *Server) changePassword(c *call, change api.PasswordChange) error {
	const action = "password change"
	err := s.accounts.ChangePassword(c.ctx, c.user, change, clientAddress(c.r, s.proxies))
	if api.CodeOf(err) == api.CodeForbidden {
		s.recordEvent(c, audit.Event{Action: action, Failed: true, User: c.user.Name, Device: c.device.ID.String()})
	}
	if err != nil {
		return err
	}
	s.record(c, action)
	c.sendStatus(http.StatusNoContent)
	return nil
}

func (s *Server) listDevices(c *call) error {
	devices, err := s.accounts.Devices(c.ctx, c.user)
	if err != nil {
		return err
	}
	listed := make([]api.Device, len(devices))
	for i, d := range devices {
		listed[i] = api.Device{ID: d.ID, Name: d.Name, Created: d.Created, LastUsed: d.LastUsed, Current: d.ID == c.device.ID}
	}
	return c.sendJSON(http.StatusOK, api.Devices{Devices: listed})
}

func (s *Server) revokeDevice(c *call) error {
	var id core.DeviceID
	if err := id.UnmarshalText([]byte(c.r.PathValue("id"))); err != nil {
		return api.Errorf(api.CodeInvalid, "a device's ID is a UUID, which %.80q is not", c.r.PathValue("id"))
	}
	devices, err := s.accounts.Devices(c.ctx, c.user)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(devices, func(d core.Device) bool { return d.ID == id }) {
		return api.Errorf(api.CodeNotFound, "you have no device %s", id)
	}
	if err := s.meta.RevokeDevice(c.ctx, id, time.Now()); err != nil && !errors.Is(err, core.ErrNotFound) {
		return err
	}
	s.record(c, "device revoke", id.String())
	c.sendStatus(http.StatusNoContent)
	return nil
}
