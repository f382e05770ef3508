//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const (
	craftName = "craft"
	user      = "bench"
)

// craft is a server and two agents.
type craft struct {
	*trial
	config string // TOML
	scheme string
	login  []string // more flags for it
	agents []*process

	url, password string
	server        *process
}

// A setting changes how the server is set up.
type setting func(context.Context, *craft) error

func startCraft(settings ...setting) starter {
	return func(ctx context.Context, t *trial) (syncer, error) {
		c := &craft{trial: t, scheme: "http"}
		for _, set := range settings {
			if err := set(ctx, c); err != nil {
				return nil, err
			}
		}
		if err := c.setUp(ctx); err != nil {
			return nil, err
		}
		return c, c.startAgents()
	}
}

func (c *craft) setUp(ctx context.Context) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	server, config, password := filepath.Join(c.bin, serverProgram), c.path("craft-cloud.toml"), rand.Text()
	if err := os.WriteFile(config, fmt.Appendf(nil, "listen = %q\ndata_dir = \"server\"\n%s", address, c.config), 0o600); err != nil {
		return err
	}
	if _, err := output(command(ctx, server, "init", "--config", config, "--admin", user), password); err != nil {
		return err
	}
	if err := c.serve(ctx, program{role: "server", argv: []string{server, "serve", "--config", config}}, address); err != nil {
		return err
	}
	c.url, c.password, c.server = c.scheme+"://"+address.String(), password, c.meter.all()[0]
	if c.roundTrip > 0 { // B's bytes are not counted, so it needs a link only for the delay.
		linkB, err := newLink(ctx, address, c.roundTrip)
		if err != nil {
			return err
		}
		address = linkB.address
	}
	for _, m := range []struct{ role, folder, address string }{{"A", c.a, c.link.address.String()}, {"B", c.b, address.String()}} {
		login := c.agent(m.role, "login", c.scheme+"://"+m.address, "--user", user, "--folder", m.folder, "--device-name", m.role)
		if _, err := output(command(ctx, slices.Concat(login, c.login)...), password); err != nil {
			return err
		}
	}
	return nil
}

func (c *craft) agent(role string, args ...string) []string {
	return append([]string{filepath.Join(c.bin, agentProgram), "--data-dir", c.agentHome(role)}, args...)
}

func (c *craft) agentHome(role string) string { return c.path("agent-" + role) }

func (c *craft) startAgents() error {
	for _, role := range []string{"A", "B"} {
		agent, err := c.start(program{role: role, argv: c.agent(role, "run")})
		if err != nil {
			return err
		}
		c.agents = append(c.agents, agent)
	}
	return nil
}

func (c *craft) stopAgents() {
	for _, agent := range c.agents {
		agent.stop()
	}
	c.agents = nil
}

func (*craft) prepare(context.Context) error { return nil }

func (*craft) notice() error { return nil }

func (c *craft) idle(ctx context.Context) (bool, error) {
	for _, agent := range c.agents {
		out, err := output(command(ctx, c.agent(agent.role, "status", "--json")...), "")
		if err != nil {
			return false, err
		}
		var status struct{ State string }
		if err := json.Unmarshal(out, &status); err != nil || status.State != "idle" {
			return false, err
		}
	}
	return true, nil
}
