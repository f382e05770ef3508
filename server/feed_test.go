package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// walk follows a listing to its end, and returns each page's names. A deleted node has a minus.
func (c *client) walk(route string) string {
	var pages []string
	for cursor := ""; ; {
		page := decode[api.Page](c.get(route + cursor))
		var names []string
		for _, n := range page.Nodes {
			if n.Deleted {
				n.Name = "-" + n.Name
			}
			names = append(names, n.Name)
		}
		if pages = append(pages, strings.Join(names, " ")); page.Next == nil {
			return strings.Join(pages, " | ")
		}
		cursor = fmt.Sprintf("&after_seq=%d&after_node=%s", page.Next.Seq, page.Next.Node)
	}
}

func TestListings(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	if body := ana.get("tree").Body.String(); !strings.Contains(body, `"nodes":[]`) {
		t.Errorf("an empty tree is %s", body)
	}
	a := ana.mkdir("a")
	ana.commit(a, ana.mkdir("b"), ana.mkdir("c"), ana.mkdir("d")).is(http.StatusOK)
	ana.commit(ana.mkdir("e")).is(http.StatusOK)
	ana.commit(api.Op{Kind: api.OpDelete, Node: a.Node}).is(http.StatusOK)
	for route, want := range map[string]string{
		"tree?":                             "b c d e",
		"tree?limit=2":                      "b c | d e",
		"spaces/me/tree?limit=999999999999": "b c d e",
		"changes?since=0&limit=2":           "b c | d e | -a",
		"changes?since=1&limit=1&wait=60":   "e | -a",
		"changes?since=2&after_seq=1":       "-a",
		"changes?since=3":                   "",
	} {
		if got := ana.walk(route); got != want {
			t.Errorf("%s: got %q, want %q", route, got, want)
		}
	}
	for _, query := range []string{"since=-1", "since=x", "limit=-1", "wait=1.5", "after_seq=99999999999999999999", "after_node=7"} {
		name, _, _ := strings.Cut(query, "=")
		ana.get("changes?"+query).refused(api.CodeInvalid, name+" must be")
	}
	ana.get("tree?limit=%zz").refused(api.CodeInvalid, "malformed")

	r.meta.oldestSeq = 2
	ana.get("changes?since=2").is(http.StatusOK)
	if ana.get("changes?since=1").refused(api.CodeResyncRequired, "no longer").Diverged {
		t.Error("a client that is only behind was told that it diverged")
	}
	if !ana.get("changes?since=9223372036854775807&wait=60").refused(api.CodeResyncRequired, "restored").Diverged {
		t.Error("a client that is ahead was not told that it diverged")
	}
}

func (c *client) poll() answer { return c.get("changes?since=0&wait=999") }

func TestWhatEndsALongPoll(t *testing.T) {
	newEpoch := core.NewID[core.Epoch]()
	empty := func(page api.Page) bool { return len(page.Nodes) == 0 }
	for _, c := range []struct {
		name  string
		event func(r *rig, ana *client)
		after time.Duration
		holds func(api.Page) bool
	}{
		{"a commit", func(_ *rig, ana *client) { ana.commit(ana.mkdir("a")) }, 0,
			func(page api.Page) bool { return page.Seq == 1 && len(page.Nodes) == 1 }},
		{"a new epoch", func(r *rig, ana *client) { must(r.t, r.meta.SetEpoch(r.t.Context(), ana.space.ID, newEpoch)) }, 0,
			func(page api.Page) bool { return page.Epoch == newEpoch }},
		{"closing", func(r *rig, _ *client) { r.server.Close() }, 0, empty},
		{"time, not another account", func(r *rig, _ *client) { bo := r.newUser("bo"); bo.commit(bo.mkdir("a")) }, api.MaxWait, empty},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig, ana *client) {
				start, polled := time.Now(), later(ana.poll)
				c.event(r, ana)
				if page := decode[api.Page](<-polled); !c.holds(page) || time.Since(start) != c.after {
					t.Errorf("after %v: %+v", time.Since(start), page)
				}
			})
		})
	}
}

func TestDeviceRevokedWhileWaitingGetsNothing(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig, stolen *client) {
		polled, ana := later(stolen.poll), r.signIn("ana")
		ana.send("DELETE", "devices/"+stolen.device.String(), nil).is(http.StatusNoContent)
		ana.commit(ana.mkdir("secret")).is(http.StatusOK)
		(<-polled).refused(api.CodeUnauthorized, "revoked")
	})
}

func TestWaitingPollsAreLimited(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		polls := []chan answer{later(r.newUser("bo").poll)}
		for range 16 {
			polls = append(polls, later(ana.poll))
		}
		limited := ana.poll()
		limited.refused(api.CodeRateLimited, "16 requests")
		if limited.Header().Get("Retry-After") == "" || slices.ContainsFunc(polls, func(p chan answer) bool { return len(p) > 0 }) {
			t.Error("the refusal has no Retry-After, or a poll within the limit did not wait")
		}
		ana.get("changes?since=0").is(http.StatusOK)
		for _, polled := range polls {
			(<-polled).is(http.StatusOK)
		}
		ana.poll().is(http.StatusOK)
	})
}
