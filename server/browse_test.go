package server_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestTheNamesOfAVersion(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	empty := ana.version()
	first := ana.edit("create a one")
	ana.checkpoint("cut/1")
	second := ana.edit("set-content a two")
	ana.checkpoint(first[:9])
	ana.checkpoint(first)
	for name, want := range map[string]string{
		"head": second, first: first, first[:8]: first, strings.ToUpper(first): first, "cut/1": first, first[:9]: second,
	} {
		expect(ana, ana.file(name, "a").is(http.StatusOK).Header().Get(api.HeaderVersion), want)
	}
	expect(ana, ana.paths("versions/"+empty+"/tree?"), "")
	for _, name := range []string{first[:7], first + "0", "19" + first[2:], "ffffffffffffffffffff", "00000000", "\x00", bo.version(), bo.edit("create a his")} {
		ana.file(name, "a").refused(api.CodeNotFound, "no version or checkpoint")
	}
	listed := decode[api.VersionedCheckpoints](ana.get("checkpoints"))
	expect(ana, string(listed.Version+listed.Checkpoints[0].Version), second+first)
	ana.post("checkpoints", api.NewCheckpoint{Name: "head"}).refused(api.CodeInvalid, "newest version")
}

func TestTreeByPathAndDepth(t *testing.T) {
	ana := newRig(t).newUser("ana")
	old := ana.edit("mkdir Café", "mkdir Café/b", "create Café/b/c 1", "create Café/d 2", "create Café.txt 3", "create Gone 4")
	ana.edit("move Gone gone2", "create gone 5")
	for query, want := range map[string]string{
		"":                        "Café Café/b Café/b/c Café/d Café.txt Gone",
		"depth=1":                 "Café Café.txt Gone",
		"depth=2":                 "Café Café/b Café/d Café.txt Gone",
		"path=Caf%C3%A9&depth=1":  "Café/b Café/d",
		"path=CAFE%CC%81/B":       "Café/b/c",
		"path=Cafe%CC%81/d":       "Café/d",
		"path=Gone&depth=3":       "Gone",
		"path=Caf%C3%A9&depth=99": "Café/b Café/b/c Café/d",
	} {
		for _, limit := range []int{1, 2, 99_999} {
			expect(ana, ana.paths(fmt.Sprintf("versions/%s/tree?%s&limit=%d", old, query, limit)), want)
		}
	}
	ana.file(old, "gone").refused(api.CodeNotFound, "nothing at")
}

func TestHistoryFollowsMoves(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	var versions []string
	for _, line := range []string{"mkdir src", "create src/a 1", "set-content src/a 2", "move src lib", "move lib/a b", "delete b"} {
		versions = append(versions, ana.edit(line))
	}
	story := func(query string) string {
		var lines []string
		for _, e := range ana.all("history?limit=1&"+query, nil).Entries {
			lines = append(lines, fmt.Sprint(slices.Index(versions, string(e.Version)), " ", e.Device, " ", summary(e.Difference)))
		}
		return strings.Join(lines, "; ")
	}
	const ofFile = "4 laptop moved b src/a; 2 laptop modified src/a; 1 laptop created src/a"
	expect(ana, story("path=b"), "5 laptop deleted b; "+ofFile)
	expect(ana, story("path=b&v="+versions[4]), ofFile)
	expect(ana, story("path=lib"), "3 laptop moved lib src; 0 laptop created src")
	expect(ana, story("node="+decode[api.Found](ana.get("lookup?path=lib")).Node.String()+"&v="+versions[2]), "0 laptop created src")
	ana.get("history?path=b&v="+versions[2]).refused(api.CodeNotFound, "nothing at")

	ana.edit("create c old")
	ana.edit("mkdir d")
	ana.checkpoint("kept")
	ana.edit("set-content c dropped")
	ana.edit("set-content c new")
	r.thin(ana)
	entries := ana.all("history?path=c", nil).Entries
	if len(entries) != 2 || entries[0].ReadAt != "" {
		t.Fatalf("got %+v", entries)
	}
	ana.file(string(entries[1].Version), "c").refused(api.CodeResyncRequired, "no longer kept")
	expect(ana, ana.file(string(entries[1].ReadAt), "c").Body.String(), "old")
}

func TestTheOldestKeptSaveDidNotCreateItsFile(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	ana.edit("create saved 1", "create untouched 1")
	ana.edit("set-content saved 2")
	r.thin(ana)
	for path, want := range map[string]api.DifferenceKind{"saved": api.Modified, "untouched": api.Created} {
		if entries := ana.all("history?path="+path, nil).Entries; len(entries) != 1 || entries[0].Change != want {
			t.Errorf("%s: got %+v, want it %s", path, entries, want)
		}
	}
}

func TestDiffOfOnePath(t *testing.T) {
	ana := newRig(t).newUser("ana")
	old := ana.edit("mkdir a", "mkdir a/in", "create a/in/x 1", "create a/in/y 1", "create a/inn 1", "create z 1")
	ana.edit("move a b", "move b/in/x x", "set-content b/in/y 2", "set-content b/inn 2", "set-content z 1")
	var lines []string
	for _, d := range ana.all("diff?limit=1&path=a/in&from="+old, nil).Changes {
		lines = append(lines, summary(d))
	}
	slices.Sort(lines)
	expect(ana, strings.Join(lines, "; "), "modified b/in/y; moved b a; moved x a/in/x")
}

func TestConflictCopiesOfAVersion(t *testing.T) {
	ana := newRig(t).newUser("ana")
	ana.edit("mkdir art", "create art/a.psd 1")
	copyPath := core.Path("art").Join(names.Conflict("a.psd", false, "desk", time.Now(), 1))
	with := decode[api.Written](ana.writeOn(ana.version(), "", api.Edit{Kind: api.EditCreate, Path: copyPath, Content: []byte{}}))
	ana.writeOn(ana.version(), "", api.Edit{Kind: api.EditDelete, Node: with.Nodes[0]}).is(http.StatusOK)
	found := ana.all("conflicts?limit=1&v="+string(with.Version), nil).Conflicts
	if len(found) != 1 || found[0].Path != copyPath || found[0].Original != "art/a.psd" || found[0].Reason != api.ClashCopy {
		t.Errorf("got %+v", found)
	}
	expect(ana, len(ana.all("conflicts?", nil).Conflicts), 0)
}

// watchedMeta calls a function before each read of a tree.
type watchedMeta struct {
	core.MetaStore
	beforeRead func()
	listed     int
}

func (m *watchedMeta) NodesNamed(ctx context.Context, space core.SpaceID, seq int64, places []core.Place) ([]core.Node, error) {
	m.beforeRead()
	return m.MetaStore.NodesNamed(ctx, space, seq, places)
}

func (m *watchedMeta) ListNodes(ctx context.Context, space core.SpaceID, query core.NodeQuery) (core.NodePage, error) {
	m.beforeRead()
	page, err := m.MetaStore.ListNodes(ctx, space, query)
	m.listed += len(page.Nodes)
	return page, err
}

func TestAVersionThinnedUnderAReadIsGone(t *testing.T) {
	for _, route := range []string{"versions/%s/tree?path=a", "versions/%s/files/a", "diff?from=%s", "history?path=a&v=%s", "conflicts?v=%s"} {
		r := newRig(t)
		ana := r.newUser("ana")
		route := fmt.Sprintf(route, ana.edit("create a 1"))
		ana.edit("set-content a 2")
		racing := ana.via(r.start(&watchedMeta{MetaStore: r.meta, beforeRead: func() { r.thin(ana) }}, server.Options{}))
		racing.get(route).refused(api.CodeResyncRequired, "no longer kept")
		ana.get(route).refused(api.CodeResyncRequired, "no longer kept")
	}
}

func TestPagingThroughAnOldDiffIsLinear(t *testing.T) {
	const count = 600
	r := newRig(t)
	ana := r.newUser("ana")
	from := ana.version()
	files := ana.createFiles(count, "old")
	to := ana.version()
	ana.overwrite(files, "new")
	meta := &watchedMeta{MetaStore: r.meta, beforeRead: func() {}}
	expect(ana, len(ana.via(r.start(meta, server.Options{})).all("diff?limit=20&from="+from+"&to="+to, nil).Changes), count)
	if meta.listed > 2*count {
		t.Errorf("read %d nodes to list %d", meta.listed, count)
	}
}

func TestBadReads(t *testing.T) {
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	old := ana.edit("mkdir d", "create d/a 1", "create d/b 1", "mkdir e")
	ana.edit("mkdir f")
	next := decode[api.Tree](ana.get("versions/head/tree?limit=2")).Next
	for route, saying := range map[string]string{
		"versions/head/files/d/../d/a":             `".."`,
		"versions/head/files/d/..":                 `".."`,
		"versions/head/files/./d/a":                `"."`,
		"versions/head/files/d//a":                 "empty name",
		"versions/head/files/d/%2e%2e/a":           "another folder",
		"versions/head/files/d/a/":                 "none at either end",
		"versions/head/files/%ff":                  "UTF-8",
		"versions/head/files/d":                    "is a folder",
		"versions/head/tree?path=/d":               "none at either end",
		"versions/head/tree?depth=0":               "depth must",
		"versions/head/tree?limit=many":            "limit must",
		"versions/head/tree?cursor=x":              "cursor",
		"versions/head/tree?path=e&cursor=" + next: "cursor",
		"versions/" + old + "/tree?cursor=" + next: "cursor",
		"conflicts?cursor=" + next:                 "cursor",
		"diff":                                     "needs from",
		"diff?from=head&path=..":                   "another folder",
		"history":                                  "needs the path",
		"history?node=7":                           "UUID",
		"nodes/7/content":                          "UUID",
	} {
		ana.get(route).refused(api.CodeInvalid, saying)
	}
	hers := decode[api.Found](ana.get("lookup?path=d/a")).Node
	expect(ana, ana.get(nodeRoute(hers, "content?v="+old)).is(http.StatusOK).Body.String(), "1")
	for _, route := range []string{nodeRoute(hers, "content"), "history?node=" + hers.String(), "versions/head/tree?cursor=" + next} {
		bo.get(route).refused(api.CodeNotFound, "")
	}
}
