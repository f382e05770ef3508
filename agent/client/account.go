package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
)

// ErrIncompatible means that this agent and the server have no protocol in common.
var ErrIncompatible = errors.New("this agent and the server are of releases that do not work together")

// Probe makes sure that the server is there and that this agent can work with it.
func (c *Client) Probe(ctx context.Context) error {
	r := get("/info", nil)
	r.anonymous = true
	info, err := callJSON[api.Info](ctx, c, r)
	switch {
	case api.CodeOf(err) == api.CodeNotFound:
		return fmt.Errorf("%s: there is no server at that path; check the address, which is usually just https://HOST:PORT", c.server)
	case err != nil:
		return err
	case info.Product != api.Product:
		return fmt.Errorf("%s: %w", c.server, ErrNotOurServer)
	case info.MaxProtocol < api.Protocol:
		return fmt.Errorf("%w (it speaks protocol %d, and this agent %d); upgrade the server", ErrIncompatible, info.MaxProtocol, api.Protocol)
	case info.MinProtocol > api.Protocol || !slices.Contains(info.Chunkers, chunker.Name):
		return fmt.Errorf("%w (it needs more than protocol %d with %s); upgrade this agent", ErrIncompatible, api.Protocol, chunker.Name)
	}
	return nil
}

// Login makes a new device, and returns a client that is signed in as it.
func (c *Client) Login(ctx context.Context, login api.LoginRequest) (*Client, api.LoginResponse, error) {
	return c.signIn(ctx, jsonRequest("/v1/auth/login", login))
}

func (c *Client) signIn(ctx context.Context, r request) (*Client, api.LoginResponse, error) {
	r.anonymous = true
	device, err := callJSON[api.LoginResponse](ctx, c, r)
	if err == nil && device.Token == "" {
		err = fmt.Errorf("%s: %w", c.server, ErrNotOurServer)
	}
	return New(c.server, device.Token, c.transport), device, err
}

// Space describes the client's space.
func (c *Client) Space(ctx context.Context) (api.Space, error) {
	space, err := callJSON[api.Space](ctx, c, get("/v1/space", nil))
	if err == nil && (space.ID.IsZero() || space.Root.IsZero()) {
		err = fmt.Errorf("%s: %w", c.server, ErrNotOurServer)
	}
	return space, err
}

// Spaces lists those that the account may use.
func (c *Client) Spaces(ctx context.Context) ([]api.SpaceEntry, error) {
	list, err := callJSON[api.Spaces](ctx, c, request{method: http.MethodGet, route: "/v1/spaces", epochless: true})
	if err == nil && list.Spaces == nil {
		err = fmt.Errorf("%s: %w", c.server, ErrNotOurServer)
	}
	return list.Spaces, err
}

// ChangePassword replaces the account's password. Its devices stay signed in.
func (c *Client) ChangePassword(ctx context.Context, change api.PasswordChange) error {
	return c.call(ctx, jsonRequest("/v1/auth/password", change), nil)
}

// Devices lists those that are signed in to the account.
func (c *Client) Devices(ctx context.Context) ([]api.Device, error) {
	list, err := callJSON[api.Devices](ctx, c, get("/v1/devices", nil))
	return list.Devices, err
}

// RevokeDevice signs one of the account's devices out.
func (c *Client) RevokeDevice(ctx context.Context, device core.DeviceID) error {
	return c.call(ctx, request{method: http.MethodDelete, route: "/v1/devices/" + device.String()}, nil)
}
