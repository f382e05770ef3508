package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/certs"
)

// CreateToken makes a credential for scripts.
func (c *Client) CreateToken(ctx context.Context, wanted api.TokenRequest) (api.NewToken, error) {
	token, err := callJSON[api.NewToken](ctx, c, jsonRequest("/v1/tokens", wanted))
	if err == nil && token.Secret == "" {
		err = fmt.Errorf("%s: %w", c.server, ErrNotOurServer)
	}
	return token, err
}

// Tokens lists the account's tokens, oldest first.
func (c *Client) Tokens(ctx context.Context) (api.Tokens, error) {
	return callJSON[api.Tokens](ctx, c, get("/v1/tokens", nil))
}

// RevokeToken ends one of the account's tokens.
func (c *Client) RevokeToken(ctx context.Context, id core.DeviceID) error {
	return c.call(ctx, request{method: http.MethodDelete, route: "/v1/tokens/" + id.String()}, nil)
}

// AddKey lets an SSH key sign in to the account.
func (c *Client) AddKey(ctx context.Context, key api.KeyRequest) (api.Key, error) {
	return callJSON[api.Key](ctx, c, jsonRequest("/v1/keys", key))
}

// Keys lists the account's keys, oldest first.
func (c *Client) Keys(ctx context.Context) (api.Keys, error) {
	return callJSON[api.Keys](ctx, c, get("/v1/keys", nil))
}

// RemoveKey takes one of the account's keys away.
func (c *Client) RemoveKey(ctx context.Context, id string) error {
	return c.call(ctx, request{method: http.MethodDelete, route: "/v1/keys/" + url.PathEscape(id)}, nil)
}

// Challenge returns what a key must sign for [Client.LoginByKey]. The server supplies
// only the challenge: who it is comes from the connection that brought that.
func (c *Client) Challenge(ctx context.Context, username string) (api.Statement, error) {
	statement := api.Statement{Username: username, Server: c.server}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if secure, ok := got.Conn.(*tls.Conn); ok {
			statement.Certificate = certs.Fingerprint(secure.ConnectionState().PeerCertificates[0].Raw)
		} else {
			statement.Server = "http://" + got.Conn.RemoteAddr().String() // "localhost" may be two servers
		}
	}})
	issued, err := callJSON[api.Challenge](ctx, c, request{method: http.MethodPost, route: "/v1/auth/challenge", anonymous: true})
	if err == nil && issued.Challenge == "" {
		err = fmt.Errorf("%s: %w", c.server, ErrNotOurServer)
	}
	statement.Challenge = issued.Challenge
	return statement, err
}

// LoginByKey is [Client.Login] with a signed statement in place of a password.
func (c *Client) LoginByKey(ctx context.Context, login api.KeyLoginRequest) (*Client, api.LoginResponse, error) {
	return c.signIn(ctx, jsonRequest("/v1/auth/key-login", login))
}
