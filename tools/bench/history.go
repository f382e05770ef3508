//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/manifest"
)

func keepingNothing(_ context.Context, c *craft) error {
	c.config += "[retention]\nall = \"0s\"\nhourly = \"0s\"\ndaily = \"0s\"\n[gc]\ngrace = \"0s\"\n"
	return nil
}

func upkeep(versions int) workload {
	return func(ctx context.Context, t *trial) error {
		c := t.syncer.(*craft)
		c.stopAgents()
		t.recordCount("versions", versions)
		if err := c.commitVersions(ctx, versions); err != nil {
			return err
		}
		c.server.stop() // or its own daily run would compete
		for _, step := range [][2]string{{"verify: ", "verify"}, {"gc: ", "gc"}, {"verify after gc: ", "verify"}} {
			if err := c.measureCommand(ctx, step[0], step[1]); err != nil {
				return err
			}
		}
		return nil
	}
}

// commitVersions makes files of ten versions each, through the API, which is faster than a folder.
func (c *craft) commitVersions(ctx context.Context, versions int) error {
	const each = 10
	device, _, err := client.New(c.url, "", client.NewTransport("", nil)).Login(ctx, api.LoginRequest{Username: user, Password: c.password, DeviceName: "filler"})
	if err != nil {
		return err
	}
	space, err := device.Space(ctx)
	if err != nil {
		return err
	}
	files := make([]api.Op, max(versions/each, 1))
	for i := range files {
		files[i] = api.Op{Kind: api.OpCreate, Node: core.NewID[core.NodeID](), To: core.Place{Parent: space.Root, Name: fmt.Sprint(i)}}
	}
	for range each {
		for ops := range slices.Chunk(files, api.MaxCommitOps) {
			if err := device.Upload(ctx, giveNewContent(ops)); err != nil {
				return err
			}
			if _, err := device.Commit(ctx, api.Commit{ID: core.NewID[core.CommitID](), Ops: ops}, core.CommitID{}); err != nil {
				return err
			}
			for i, op := range ops {
				ops[i] = api.Op{Kind: api.OpUpdate, Node: op.Node, Base: op.Version.ID}
			}
		}
	}
	return nil
}

func giveNewContent(ops []api.Op) (blobs []core.Blob) {
	for i := range ops {
		chunk := []byte(rand.Text())
		list := manifest.Manifest{{ID: core.HashBlob(chunk), Size: uint32(len(chunk))}}
		ops[i].Version = api.NewVersion{ID: core.NewID[core.VersionID](), Manifest: core.HashBlob(list.Encode())}
		blobs = append(blobs,
			core.Blob{Kind: core.BlobChunk, ID: list[0].ID, Data: chunk},
			core.Blob{Kind: core.BlobManifest, ID: ops[i].Version.Manifest, Data: list.Encode()})
	}
	return blobs
}

// measureCommand runs one of the server's commands, which must succeed.
func (c *craft) measureCommand(ctx context.Context, phase, name string) error {
	start := time.Now()
	running, err := c.start(program{role: phase, finishes: true, argv: []string{filepath.Join(c.bin, serverProgram), name, "--config", c.path("craft-cloud.toml")}})
	if err != nil {
		return err
	}
	select {
	case <-running.ended:
	case <-ctx.Done():
	}
	c.recordTime(phase+"time", time.Since(start))
	c.recordSize(phase+"peak memory", c.meter.read()[phase].peak)
	return context.Cause(ctx)
}

func rewind(ctx context.Context, t *trial) error {
	c, count := t.syncer.(*craft), t.count(100_000)
	t.recordSize("content", int64(count)*kib)
	good, err := t.staged(ctx, manyFiles(count, 100, func(int) int64 { return kib }))
	if err != nil {
		return err
	}
	onA := func(args ...string) error {
		_, err := output(command(ctx, c.agent("A", args...)...), "")
		return err
	}
	if err := t.deliver(ctx, good); err != nil {
		return err
	}
	if err := onA("checkpoint", "good"); err != nil {
		return err
	}
	if err := t.deliver(ctx, scramble(t.a, good.files)); err != nil {
		return err
	}
	return t.measureChange(ctx, "", change{files: good.files, apply: func() error { return onA("rewind", "--to", "good", "--yes") }})
}

func scramble(folder string, files []file) change {
	const text = "scrambled"
	scrambled := slices.Clone(files)
	for i := range scrambled {
		scrambled[i].size = int64(len(text))
	}
	return change{files: scrambled, apply: func() error {
		for _, f := range files {
			if err := os.WriteFile(filepath.Join(folder, f.path), []byte(text), 0o666); err != nil {
				return err
			}
		}
		return nil
	}}
}
