//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// script uses the server as a render node would, with no agent.
type script struct {
	url, token string
}

// newScript takes the agents' place in the personal space.
func (c *craft) newScript(ctx context.Context) (script, error) {
	c.stopAgents()
	return c.scriptIn(ctx, "me")
}

func (c *craft) scriptIn(ctx context.Context, space string) (script, error) {
	return c.scriptAs(ctx, user, space)
}

func (c *craft) scriptAs(ctx context.Context, account, space string) (script, error) {
	s := script{url: c.url + "/api/v1/"}
	login, err := exchange[api.LoginResponse](ctx, s, "auth/login", api.LoginRequest{Username: account, Password: c.password, DeviceName: "script"})
	return script{url: s.url + "spaces/" + space + "/", token: login.Token}, err
}

// addAccount returns a script in a new account's own space.
func (c *craft) addAccount(ctx context.Context, name string) (script, error) {
	if err := c.administer(ctx, "user", "add", name); err != nil {
		return script{}, err
	}
	return c.scriptAs(ctx, name, api.OwnSpace)
}

// in is the same caller in another space.
func (s script) in(space string) script {
	server, _, _ := strings.Cut(s.url, "/api/v1/")
	return script{url: server + "/api/v1/spaces/" + space + "/", token: s.token}
}

// call is a POST if it has a body.
func (s script) call(ctx context.Context, route string, body io.Reader, answer io.Writer) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+route, body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("%s: %w", route, refusalIn(response))
	}
	_, err = io.Copy(answer, response.Body)
	return err
}

// refusalIn has no code if the body is not one of the API's.
func refusalIn(response *http.Response) *api.Error {
	text, _ := io.ReadAll(response.Body)
	var refusal api.Error
	if json.Unmarshal(text, &refusal) != nil {
		refusal.Message = string(text)
	}
	return &refusal
}

func fetch[Answer any](ctx context.Context, s script, route string, body io.Reader) (answer Answer, _ error) {
	var text bytes.Buffer
	if err := s.call(ctx, route, body, &text); err != nil {
		return answer, err
	}
	err := json.Unmarshal(text.Bytes(), &answer)
	return answer, err
}

func exchange[Answer, Request any](ctx context.Context, s script, route string, request Request) (answer Answer, _ error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	return fetch[Answer](ctx, s, route, bytes.NewReader(body))
}

// write makes edits on the newest version, and returns the version after them.
func (s script) write(ctx context.Context, edits []api.Edit) (api.SpaceVersion, error) {
	status, err := fetch[api.Status](ctx, s, "status", nil)
	version := status.Version
	for batch := range slices.Chunk(edits, api.MaxCommitOps) {
		if err != nil {
			break
		}
		var written api.Written
		written, err = exchange[api.Written](ctx, s, "ops", api.Write{Base: string(version), Ops: batch})
		version = written.Version
	}
	return version, err
}

// readOldVersion reads at a version that every file, and the folder above them, has left since.
func readOldVersion(count int) workload {
	const perFolder, reads = 100, 1000
	return func(ctx context.Context, t *trial) error {
		s, err := t.syncer.(*craft).newScript(ctx)
		if err != nil {
			return err
		}
		t.recordCount("files", count)
		made, changed := []api.Edit{{Kind: api.EditMkdir, Path: "shots"}}, []api.Edit{{Kind: api.EditMove, Path: "shots", To: "done"}}
		for i := range count {
			folder := core.Path(fmt.Sprint(i / perFolder))
			if i%perFolder == 0 {
				made = append(made, api.Edit{Kind: api.EditMkdir, Path: "shots/" + folder})
			}
			path := folder.Join(fmt.Sprint(i))
			made = append(made, api.Edit{Kind: api.EditCreate, Path: "shots/" + path, Content: fmt.Append(nil, "old ", i)})
			changed = append(changed, api.Edit{Kind: api.EditSetContent, Path: "done/" + path, Content: []byte("new")})
		}
		old, err := s.write(ctx, made)
		if err != nil {
			return err
		}
		if _, err := s.write(ctx, changed); err != nil {
			return err
		}
		if err := t.flush(); err != nil {
			return err
		}
		var files, folders []float64
		for n := range reads {
			i := n * count / reads
			var content bytes.Buffer
			start := time.Now()
			if err := s.call(ctx, fmt.Sprintf("versions/%s/files/shots/%d/%d", old, i/perFolder, i), nil, &content); err != nil {
				return err
			}
			between := time.Now()
			tree, err := fetch[api.Tree](ctx, s, fmt.Sprintf("versions/%s/tree?path=shots/%d", old, i/perFolder), nil)
			if err != nil {
				return err
			}
			files, folders = append(files, between.Sub(start).Seconds()), append(folders, time.Since(between).Seconds())
			if content.String() != fmt.Sprint("old ", i) || len(tree.Nodes) != min(perFolder, count-i/perFolder*perFolder) {
				return fmt.Errorf("file %d was %q, in a folder of %d", i, &content, len(tree.Nodes))
			}
		}
		t.record("file", inSeconds, median(files))
		t.record("folder", inSeconds, median(folders))
		return nil
	}
}

func moveLargeFiles(ctx context.Context, t *trial) error {
	s, err := t.syncer.(*craft).newScript(ctx)
	if err != nil {
		return err
	}
	if err := s.upAndDown(ctx, t, 1, "upload: ", "download: "); err != nil {
		return err
	}
	return s.upAndDown(ctx, t, 32, "32 uploads: ", "32 downloads: ")
}

// upAndDown moves 2 GiB each way, as count files at once.
func (s script) upAndDown(ctx context.Context, t *trial, count int, up, down string) error {
	atOnce := func(phase string, move func(i int) error) error {
		return t.measure(ctx, phase, func() error {
			var all errgroup.Group
			start := time.Now()
			for i := range count {
				all.Go(func() error { return move(i) })
			}
			err := all.Wait()
			t.recordTime(phase+"time", time.Since(start))
			return err
		})
	}
	edits, sums := make([]api.Edit, count), make([]uint32, count)
	err := atOnce(up, func(i int) error {
		sum := crc32.NewIEEE()
		stored, err := fetch[api.StoredFile](ctx, s, "blobs", io.TeeReader(noise(t.size(2*gib)/int64(count)), sum))
		edits[i], sums[i] = api.Edit{Kind: api.EditCreate, Path: core.Path(stored.Blob.String()), Blob: stored.Blob}, sum.Sum32()
		return err
	})
	if err != nil {
		return err
	}
	if _, err := s.write(ctx, edits); err != nil {
		return err
	}
	return atOnce(down, func(i int) error {
		sum := crc32.NewIEEE()
		err := s.call(ctx, "versions/head/files/"+string(edits[i].Path), nil, sum)
		if err == nil && sum.Sum32() != sums[i] {
			return fmt.Errorf("%s came back changed", edits[i].Path)
		}
		return err
	})
}
