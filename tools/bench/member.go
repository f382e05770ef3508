//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
)

const liveSpace = "studio"

// A machine is an agent's folder, and the way to its control API.
type machine struct {
	name, folder string
	control      control.Conn
}

func (c *craft) machine(name, folder string) machine {
	return machine{name, folder, control.Conn{Local: agent.New(agent.Home(c.agentHome(name)), hclog.NewNullLogger(), nil)}}
}

// withLiveSpace starts Craft Cloud with a live space, whose only member has no agent in it.
func withLiveSpace(ctx context.Context, t *trial) (syncer, error) {
	started, err := startCraft()(ctx, t)
	if err != nil {
		return nil, err
	}
	c := started.(*craft)
	if err := c.administer(ctx, "space", "create", liveSpace); err != nil {
		return nil, err
	}
	return c, c.grant(ctx, user)
}

func (c *craft) administer(ctx context.Context, args ...string) error {
	argv := slices.Concat([]string{filepath.Join(c.bin, serverProgram), "--config", c.path("craft-cloud.toml")}, args)
	_, err := output(command(ctx, argv...), c.password)
	return err
}

func (c *craft) grant(ctx context.Context, name string) error {
	return c.administer(ctx, "space", "grant", liveSpace, name, "--scope", "write")
}

// admit makes an account for a new member, and signs its machine in over A's link.
func (c *craft) admit(ctx context.Context, name string) (machine, error) {
	if err := c.administer(ctx, "user", "add", name); err != nil {
		return machine{}, err
	}
	if err := c.grant(ctx, name); err != nil {
		return machine{}, err
	}
	return c.signIn(ctx, c.scheme+"://"+c.link.address.String(), name, liveSpace, name)
}

// signIn makes a machine for one of an account's spaces.
func (c *craft) signIn(ctx context.Context, url, account, space, name string) (machine, error) {
	m := c.machine(name, c.path(name))
	login := c.agent(name, "login", url, "--user", account, "--space", space, "--folder", m.folder, "--device-name", name)
	_, err := output(command(ctx, login...), c.password)
	return m, err
}

// runAgent counts the machine's costs towards role.
func (c *craft) runAgent(m machine, role string) error {
	_, err := c.start(program{role: role, argv: c.agent(m.name, "run")})
	return err
}

// join returns a new member, once its agent is idle.
func (c *craft) join(ctx context.Context, name, role string) (machine, error) {
	m, err := c.admit(ctx, name)
	if err != nil {
		return m, err
	}
	if err := c.runAgent(m, role); err != nil {
		return m, err
	}
	return m, awaitIdle(ctx, m)
}

func awaitIdle(ctx context.Context, machines ...machine) error {
	for _, m := range machines {
		var status agent.Status
		var failure error
		err := await(ctx, m.name+" to be idle", func() bool {
			if _, running := m.control.Local.Home().Endpoint(); running {
				status, failure = control.Status.Do(ctx, m.control, "")
			}
			return failure != nil || status.State == agent.Idle && status.Safe
		})
		if err := errors.Join(err, failure); err != nil {
			return fmt.Errorf("%w; its last word was %q", err, status.Summary)
		}
	}
	return nil
}

// hint tells the agent that a save is complete, as an editor's plugin would.
func (m machine) hint(ctx context.Context, names ...string) error {
	var hint control.Hint
	for _, name := range names {
		hint.Paths = append(hint.Paths, filepath.Join(m.folder, name))
	}
	_, err := control.Saved.Do(ctx, m.control, hint) // One that a busy agent drops shows in the times.
	return err
}
