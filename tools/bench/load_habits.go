//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// A manner is how a neighbour misuses the server.
type manner string

const (
	greedy manner = "greedy"
	slow   manner = "slow"

	footage      = "footage"
	footageSize  = 16 * mib
	footageRoute = "versions/head/files/" + footage
)

// A habit is what some connections do over and over.
type habit struct {
	name        string
	connections int
	once        act
}

// An act calls achieved, with the bytes that it moved, once it counts.
type act func(ctx context.Context, n *neighbour, achieved func(size int64)) error

// A slow neighbour's signed-in connections pass the default of requests_per_user, even if its listings get through.
var habits = map[manner][]habit{
	greedy: {
		{"large uploads", 24, completing(uploadFile)},
		{"small uploads", 48, completing(uploadChunk)},
		{"commits of 100 files", 48, completing(commitFolder)},
		{"downloads", 60, reading(func(*neighbour) string { return footageRoute })},
		{"listings", 60, reading(func(*neighbour) string { return "tree" })},
		{"history reads", 30, reading(func(*neighbour) string { return "history?path=" + footage })},
		{"diffs", 30, reading(func(n *neighbour) string { return "diff?from=" + string(n.First) })},
	},
	slow: {
		{"trickled headers", 200, trickling(func(n *neighbour) string { return n.endlessHeader() })},
		{"trickled small batches", 48, trickling(posting("batch", 64*kib))},
		{"trickled large batches", 48, trickling(posting("batch", 8*mib))},
		{"trickled files", 48, trickling(posting("blobs", gib))},
		{"trickled commits", 144, trickling(posting("commit", 64*kib))},
		{"unread downloads", 88, notReading(footageRoute)},
		{"unread listings", 44, notReading("tree")},
		{"unread old trees", 44, notReading("versions/head/tree")},
		{"long polls", 16, sending(func(n *neighbour) string { return n.poll(n.Seq) })},
		{"silent sessions", 128, sending(func(n *neighbour) string { return n.session() })},
	},
}

// connections are not scaled for a slow neighbour, which must fill every slot and costs little.
func (m manner) connections(h habit, scale float64) int {
	if m == slow {
		return h.connections
	}
	return options{scale: min(1, 10*scale)}.count(h.connections)
}

// completing counts what is answered with success.
func completing(request func(context.Context, *neighbour) (size int64, _ error)) act {
	return func(ctx context.Context, n *neighbour, achieved func(int64)) error {
		size, err := request(ctx, n)
		if err == nil {
			achieved(size)
		}
		return err
	}
}

func uploadFile(ctx context.Context, n *neighbour) (int64, error) {
	stored, err := fetch[api.StoredFile](ctx, n.script, "blobs", noise(footageSize))
	return stored.Size, err
}

func uploadChunk(ctx context.Context, n *neighbour) (int64, error) {
	const size = 64 * kib
	return size, n.call(ctx, "batch", bytes.NewReader(newChunks(1, size)), io.Discard)
}

// newChunks is a batch.
func newChunks(count, size int) (batch []byte) {
	source, chunk := noise(int64(count*size)), make([]byte, size)
	for range count {
		_, _ = io.ReadFull(source, chunk) // It has just enough.
		batch = append(api.FrameHeader{Kind: core.BlobChunk, ID: core.HashBlob(chunk), Length: uint32(size)}.Append(batch), chunk...)
	}
	return batch
}

func commitFolder(ctx context.Context, n *neighbour) (int64, error) {
	_, err := exchange[api.Written](ctx, n.script, "ops", api.Write{Base: string(n.First), Ops: newFolder(100)})
	return 0, err
}

func newFolder(files int) []api.Edit {
	folder := core.Path(rand.Text())
	edits := []api.Edit{{Kind: api.EditMkdir, Path: folder}}
	for i := range files {
		path := folder.Join(fmt.Sprint(i))
		edits = append(edits, api.Edit{Kind: api.EditCreate, Path: path, Content: []byte(path)})
	}
	return edits
}

func reading(route func(*neighbour) string) act {
	return completing(func(ctx context.Context, n *neighbour) (int64, error) {
		var size byteCount
		err := n.call(ctx, route(n), nil, &size)
		return int64(size), err
	})
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// holding counts the connections that it opens. Each reads only a status, and is replaced if it is refused or closed.
func holding(request func(context.Context, *neighbour) io.Reader) act {
	return func(ctx context.Context, n *neighbour, achieved func(int64)) error {
		held, hangUp := context.WithCancel(ctx)
		defer hangUp()
		w, err := n.dial(held, request(held, n))
		if err != nil {
			return err
		}
		achieved(0)
		if outcome := w.outcome(); outcome == "200" || outcome == "101" {
			return sleep(ctx, 2*phaseLength)
		}
		return sleep(ctx, time.Second)
	}
}

func trickling(start func(*neighbour) string) act {
	return holding(func(ctx context.Context, n *neighbour) io.Reader { return trickle(ctx, start(n), time.Second) })
}

func posting(route string, size int64) func(*neighbour) string {
	return func(n *neighbour) string { return n.head("POST", route, length(size)) }
}

// notReading asks several times, since the kernel's buffers may take a whole answer.
func notReading(route string) act {
	return sending(func(n *neighbour) string { return strings.Repeat(n.head("GET", route), 8) })
}

func sending(request func(*neighbour) string) act {
	return holding(func(_ context.Context, n *neighbour) io.Reader { return strings.NewReader(request(n)) })
}
