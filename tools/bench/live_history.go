//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	oneOp   = "one op: "
	joining = "joining: "
)

// afterHistory has a script write ops, which leave the same tree however many they are.
func afterHistory(files, ops int) workload {
	return func(ctx context.Context, t *trial) error {
		c := t.syncer.(*craft)
		c.stopAgents()
		s, err := c.scriptIn(ctx, liveSpace)
		if err != nil {
			return err
		}
		empty, err := fetch[api.Status](ctx, s, "status", nil)
		if err != nil {
			return err
		}
		h := &history{script: s, files: files, version: empty.Version}
		t.recordCount("files", h.files)
		t.recordCount("ops", ops)
		start := time.Now()
		for h.ops < ops {
			if err := h.extend(ctx, min(api.MaxCommitOps, ops-h.ops)); err != nil {
				return err
			}
		}
		t.recordTime("writing them", time.Since(start))
		t.recordTime("CPU for that, server", t.meter.read()["server"].cpu)
		if err := c.timeOneOp(ctx, h); err != nil {
			return err
		}
		return c.timeJoining(ctx, h)
	}
}

// A history creates files, and then saves each in turn.
type history struct {
	script
	files, ops int
	version    api.SpaceVersion
}

// edit returns the nth op. No two have the same content, and all of one size.
func (h *history) edit(n int) api.Edit {
	edit := api.Edit{Kind: api.EditSetContent, Path: core.Path(fmt.Sprintf("%d.bin", n%h.files)), Content: fmt.Appendf(nil, "%064d", n)}
	if n < h.files {
		edit.Kind = api.EditCreate
	}
	return edit
}

// extend makes one commit.
func (h *history) extend(ctx context.Context, ops int) error {
	write := api.Write{Base: string(h.version)}
	for range min(ops, h.files) {
		write.Ops = append(write.Ops, h.edit(h.ops))
		h.ops++
	}
	written, err := exchange[api.Written](ctx, h.script, "ops", write)
	h.version = written.Version
	return err
}

// timeOneOp runs from a request to its answer, so it takes in the flush.
func (c *craft) timeOneOp(ctx context.Context, h *history) error {
	if err := errors.Join(c.settle(ctx), c.flush()); err != nil {
		return err
	}
	times, before := make([]time.Duration, max(3, c.count(500))), c.meter.read()["server"].cpu
	for i := range times {
		start := time.Now()
		if err := h.extend(ctx, 1); err != nil {
			return err
		}
		times[i] = time.Since(start)
	}
	server := c.meter.read()["server"]
	c.recordTime(oneOp+"time", median(times))
	c.recordTime(oneOp+"CPU, server", (server.cpu-before)/time.Duration(len(times)))
	c.recordSize("peak memory, server", server.peak)
	return nil
}

// timeJoining runs from an agent's first start until its folder has every file.
func (c *craft) timeJoining(ctx context.Context, h *history) error {
	m, err := c.admit(ctx, "newcomer")
	if err != nil {
		return err
	}
	var latest []api.Edit
	var tree change
	for n := h.ops - h.files; n < h.ops; n++ {
		edit := h.edit(n)
		latest, tree.files = append(latest, edit), append(tree.files, file{string(edit.Path), int64(len(edit.Content))})
	}
	before, received, start := c.meter.totalCPU(), c.link.traffic().received, time.Now()
	if err := c.runAgent(m, m.name); err != nil {
		return err
	}
	if err := tree.awaitIn(ctx, m.folder); err != nil {
		return err
	}
	c.recordTime(joining+"time", time.Since(start))
	if err := awaitIdle(ctx, m); err != nil {
		return err
	}
	c.recordTime(joining+"CPU, all", c.meter.totalCPU()-before)
	c.recordSize(joining+"received", c.link.traffic().received-received)
	for _, edit := range latest {
		if err := m.holds(string(edit.Path), edit.Content); err != nil {
			return err
		}
	}
	return nil
}
