package server

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/server/internal/audit"
)

// maxLoginBytes is small because anyone may send that body.
const maxLoginBytes = 16 << 10

func (s *Server) info(c *call) error {
	return c.sendJSON(http.StatusOK, api.Info{
		Product:     api.Product,
		MinProtocol: api.Protocol,
		MaxProtocol: api.Protocol,
		Chunkers:    []string{chunker.Name},
		Limits: api.Limits{
			ChunkBytes: chunker.MaxSize,
			FileBytes:  manifest.MaxFileSize,
			BatchBytes: api.MaxBatchBytes,
			JSONBytes:  api.MaxJSONBytes,
			CommitOps:  api.MaxCommitOps,
			IDs:        int(s.limits.MissingIDs),
			PageNodes:  api.MaxPageNodes,
			Depth:      core.MaxDepth,
		},
	})
}

// withSmallJSON is [withJSON] for a body that needs no turn.
func withSmallJSON[T any](handle func(*call, T) error) handler {
	return func(c *call) error {
		body, err := c.body(maxLoginBytes)
		if err != nil {
			return err
		}
		var request T
		if err := body.decodeJSON(&request); err != nil {
			return err
		}
		return handle(c, request)
	}
}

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
