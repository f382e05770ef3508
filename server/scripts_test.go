package server_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/paged"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

func (c *client) version() string {
	return string(decode[api.Status](c.get("spaces/me/status")).Version)
}

// parseEdits reads lines such as "create a/b text", "move a b" and "delete a".
func parseEdits(lines ...string) (edits []api.Edit) {
	for _, line := range lines {
		fields := append(strings.SplitN(line, " ", 3), "")
		edit := api.Edit{Kind: api.EditKind(fields[0]), Path: core.Path(fields[1])}
		switch edit.Kind {
		case api.EditMove:
			edit.To = core.Path(fields[2])
		case api.EditCreate, api.EditSetContent:
			edit.Content = []byte(fields[2])
		}
		edits = append(edits, edit)
	}
	return edits
}

func (c *client) writeOn(base, key string, edits ...api.Edit) answer {
	body, err := json.Marshal(api.Write{Base: base, Ops: edits})
	must(c.t, err)
	r := c.request(http.MethodPost, "spaces/me/ops", bytes.NewReader(body))
	if key != "" {
		r.Header.Set(api.HeaderIdempotencyKey, key)
	}
	return c.exchange(r, body)
}

// edit writes on the newest version, and returns the next.
func (c *client) edit(lines ...string) string {
	c.t.Helper()
	return string(decode[api.Written](c.writeOn(c.version(), "", parseEdits(lines...)...)).Version)
}

func (c *client) file(version string, path core.Path, header ...string) answer {
	r := c.request(http.MethodGet, "versions/"+url.PathEscape(version)+"/files/"+(&url.URL{Path: string(path)}).EscapedPath(), nil)
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return c.serve(r)
}

// page has the fields of every listing.
type page struct {
	api.Listing
	Nodes     []api.Entry
	Changes   []api.Difference
	Entries   []api.Event
	Conflicts []api.Clash
}

// all joins a listing's pages, and calls between after each.
func (c *client) all(route string, between func()) (all page) {
	c.t.Helper()
	for {
		p := decode[page](c.get(route + "&cursor=" + all.Next))
		if all.Next != "" && p.Version != all.Version {
			c.t.Fatalf("%s went from version %s to %s", route, all.Version, p.Version)
		}
		all = page{p.Listing, append(all.Nodes, p.Nodes...), append(all.Changes, p.Changes...), append(all.Entries, p.Entries...), append(all.Conflicts, p.Conflicts...)}
		if p.Next == "" {
			return all
		}
		if between != nil {
			between()
		}
	}
}

func (c *client) paths(route string) string {
	c.t.Helper()
	var paths []string
	for _, n := range c.all(route, nil).Nodes {
		paths = append(paths, string(n.Path))
	}
	return strings.Join(paths, " ")
}

func summary(d api.Difference) string {
	return strings.TrimSpace(string(d.Change) + " " + string(d.Path) + " " + string(d.From))
}

// thin keeps only the newest version and the checkpoints.
func (r *rig) thin(c *client) {
	pass := retention.Pass{Lists: paged.Reader{Store: r.meta}, Space: c.space.ID, Now: time.Now().Add(time.Hour), Counts: &retention.Counts{}}
	must(r.t, pass.Run(r.t.Context()))
}

func expect[T comparable](c *client, got, want T) {
	c.t.Helper()
	if got != want {
		c.t.Errorf("got  %v\nwant %v", got, want)
	}
}
