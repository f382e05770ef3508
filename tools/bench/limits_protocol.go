//go:build linux

package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
	"github.com/craft-cloud/craft-cloud/core/manifest"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

const (
	tooLarge = "413 too_large"
	invalid  = "400 invalid"
)

// protocolLimits are those that no config changes.
func protocolLimits() []excess {
	all := []excess{
		{name: "header", want: "431", try: func(ctx context.Context, p *prober) (string, error) {
			return p.ask(ctx, trickle(ctx, p.endlessHeader()+strings.Repeat("1", 40*kib), time.Second))
		}},
		{name: "file", want: tooLarge, try: announcing("blobs", manifest.MaxFileSize+1)},
		{name: "batch", want: tooLarge, try: announcing("batch", api.MaxBatchBytes+1)},
		{name: "blobs in a batch", want: tooLarge + ": blobs", try: postBytes("POST", "batch", func() []byte { return newChunks(api.MaxIDs+1, 8) })},
		{name: "chunk in a batch", want: tooLarge + ": bytes long", try: postBytes("POST", "batch", func() []byte { return newChunks(1, chunker.MaxSize+1) })},
		{name: "file in a manifest", want: invalid + ": 256 GiB", try: func(ctx context.Context, p *prober) (string, error) {
			encoded := manifestOf(manifest.MaxFileSize/chunker.MaxSize+1, chunker.MaxSize)
			return p.ask(ctx, p.request("PUT", "manifests/"+core.HashBlob(encoded).String(), encoded))
		}},
		{name: "IDs", want: tooLarge + ": items", try: postJSON("chunks/download", api.IDList{IDs: make([]core.BlobID, api.MaxIDs+1)})},
		{name: "ops in a commit", want: tooLarge + ": items", try: postJSON("commit", api.Commit{Ops: make([]api.Op, api.MaxCommitOps+1)})},
		{name: "edits in a write", want: tooLarge + ": items", try: writing(make([]api.Edit, api.MaxCommitOps+1))},
		{name: "inline content", want: tooLarge + ": content", try: writing([]api.Edit{{Kind: api.EditCreate, Path: "a", Content: make([]byte, api.MaxInlineBytes+1)}})},
		{name: "Idempotency-Key", want: invalid + ": Idempotency-Key", try: writing(nested(1), api.HeaderIdempotencyKey+": "+over(api.MaxKeyBytes))},
		{name: "name", want: invalid + ": 255", try: writing([]api.Edit{{Kind: api.EditMkdir, Path: core.Path(over(names.MaxBytes))}})},
		{name: "depth", want: "409 conflict: deep", try: writing(nested(core.MaxDepth + 1))},
		{name: "chunks in a preview", want: invalid + ": chunks", try: postJSON("previews", api.Preview{
			Upload: api.Upload{Node: core.NewID[core.NodeID]()}, Chunks: make(manifest.Manifest, api.MaxPreviewChunks+1),
		})},
		{name: "device name", want: invalid + ": 255", try: postJSON("/auth/login", api.LoginRequest{Username: user, Password: "wrong password", DeviceName: over(255)})},
		{name: "checkpoint's name", want: invalid + ": 100", try: postJSON("checkpoints", api.NewCheckpoint{Name: over(100)})},
		{name: "frame", want: websocket.StatusMessageTooBig.String(), try: framing(func() []byte { return make([]byte, oplog.MaxFrameBytes+1) })},
		overfullFrame("ops in a frame", oplog.MaxFrameOps, func(f *oplog.Frame, n int) { f.Ops = make([][]byte, n) }),
		overfullFrame("blobs in a frame", api.MaxIDs, func(f *oplog.Frame, n int) {
			f.Blobs = slices.Repeat([]core.Blob{{Kind: core.BlobChunk, Data: []byte{0}}}, n)
		}),
		usingUp("tokens", api.MaxTokens, "409 conflict: tokens", postJSON("/tokens", api.TokenRequest{Scope: core.ScopeRead})),
		usingUp("keys", api.MaxKeys, "409 conflict: keys", addKey),
		usingUp("challenges", 300, tooMany, postJSON("/auth/challenge", struct{}{})),
		usingUp("enrolments", 500, tooMany+": enrolled", postJSON("/spaces/"+liveSpace+"/replicas", struct{}{})),
		usingUp("checkpoints", 1000, tooLarge+": checkpoints", func(ctx context.Context, p *prober) (string, error) {
			return askJSON(ctx, p.script, "checkpoints", api.NewCheckpoint{Name: rand.Text()})
		}),
		{name: "quota", want: "507 quota_exceeded", try: writing([]api.Edit{{Kind: api.EditCreate, Path: "a", Content: make([]byte, 2*kib)}}),
			setUp: func(ctx context.Context, p *prober) error {
				return p.craft.administer(ctx, "user", "quota", p.name(), "1KiB")
			}},
	}
	blob := core.BlobID{}.String()
	for _, body := range []struct {
		name, method, route string
		limit               int64
	}{
		{"sign-in body", "POST", "/auth/login", 16 * kib},
		{"JSON body", "POST", "commit", api.MaxJSONBytes},
		{"write's body", "POST", "ops", api.MaxWriteBytes},
		{"chunk", "PUT", "chunks/" + blob, chunker.MaxSize},
		{"manifest", "PUT", "manifests/" + blob, manifest.MaxEncodedSize},
	} {
		all = append(all,
			excess{name: body.name, want: tooLarge, try: postBytes(body.method, body.route, func() []byte { return make([]byte, body.limit+1) })},
			excess{name: body.name + ", endless", want: tooLarge, try: flooding(body.method, body.route)})
	}
	return all
}

// distantLimits take minutes to reach.
func distantLimits() []excess {
	return []excess{
		{name: "time to send Hello", want: closed, due: 30 * time.Second, try: framing(nil)},
		{name: "nodes in a rewind", want: tooLarge, setUp: steps(newAccount, growTree), try: postJSON("rewind", api.Rewind{Checkpoint: "empty"})},
		{name: "nodes in a delete", want: tooLarge, try: writing([]api.Edit{{Kind: api.EditDelete, Path: "tree"}})},
	}
}

func growTree(ctx context.Context, p *prober) error {
	edits := []api.Edit{{Kind: api.EditMkdir, Path: "tree"}}
	for i := range core.MaxChangeNodes {
		edits = append(edits, api.Edit{Kind: api.EditMkdir, Path: core.Path(fmt.Sprint("tree/", i))})
	}
	if _, err := exchange[core.Checkpoint](ctx, p.script, "checkpoints", api.NewCheckpoint{Name: "empty"}); err != nil {
		return err
	}
	_, err := p.write(ctx, edits)
	return err
}

// usingUp wants as many successes as the limit allows, and then a refusal.
func usingUp(name string, limit int, want string, try attempt) excess {
	return excess{name: name, want: want, setUp: repeating(limit, "200", try), try: try}
}

func over(bytes int) string { return strings.Repeat("a", bytes+1) }

// manifestOf lists chunks that no space has.
func manifestOf(count int, size uint32) []byte {
	chunks := make(manifest.Manifest, count)
	for i := range chunks {
		chunks[i].Size = size
		binary.BigEndian.PutUint64(chunks[i].ID[:], uint64(i))
	}
	return chunks.Encode()
}

func nested(depth int) (edits []api.Edit) {
	for level := range depth {
		edits = append(edits, api.Edit{Kind: api.EditMkdir, Path: core.Path(strings.Join(slices.Repeat([]string{"d"}, level+1), "/"))})
	}
	return edits
}

func writing(edits []api.Edit, headers ...string) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		status, err := fetch[api.Status](ctx, p.script, "status", nil)
		if err != nil {
			return "", err
		}
		return askJSON(ctx, p.script, "ops", api.Write{Base: string(status.Version), Ops: edits}, headers...)
	}
}

func addKey(ctx context.Context, p *prober) (string, error) {
	public, _, keyErr := ed25519.GenerateKey(nil)
	key, err := ssh.NewPublicKey(public)
	if err := errors.Join(keyErr, err); err != nil {
		return "", err
	}
	return askJSON(ctx, p.script, "/keys", api.KeyRequest{PublicKey: string(ssh.MarshalAuthorizedKey(key))})
}

// framing opens a live session with one frame or none, and tells how the server ends it.
func framing(first func() []byte) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		session, err := client.New(p.craft.url, p.token, client.NewTransport("", nil)).In(liveSpace).Dial(ctx)
		if err != nil {
			return "", err
		}
		defer session.Close()
		if first != nil {
			go func() { _ = session.Write(ctx, first()) }() // The server may refuse it halfway.
		}
		answer, err := session.Read(ctx)
		if status := websocket.CloseStatus(err); status >= 0 {
			return status.String(), nil
		} else if err != nil {
			return closed + ": " + err.Error(), nil
		}
		frame, err := oplog.DecodeFrame(answer)
		return fmt.Sprint(frame.Reason, ": ", frame.Message), err
	}
}

// overfullFrame first sees that a full one is decoded, since the refusal does not name the limit.
func overfullFrame(name string, limit int, fill func(*oplog.Frame, int)) excess {
	with := func(count int) attempt {
		frame := &oplog.Frame{Kind: oplog.Push}
		return framing(func() []byte {
			fill(frame, count)
			return frame.Encode()
		})
	}
	return excess{name: name, want: "invalid: read a frame", setUp: repeating(1, "invalid: begins with Hello", with(limit)), try: with(limit + 1)}
}
