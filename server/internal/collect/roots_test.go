package collect

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/commit"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
	"github.com/craft-cloud/craft-cloud/server/internal/retention"
)

var keepAnHour = Options{Retention: retention.Policy{All: time.Hour}}

// team is a site's use of a live space.
type team struct {
	*site
	host *live.Host
	user core.User
	root core.NodeID
}

func (s site) withTeam() team {
	user, err := s.meta.UserByName(s.ctx, "ana")
	must(s.t, err)
	space := core.Space{ID: core.NewID[core.SpaceID](), Name: "film", Root: core.NewID[core.NodeID](), Merges: "*.txt"}
	must(s.t, s.meta.CreateSpace(s.ctx, space))
	host := live.NewHost(live.Config{
		Meta: s.meta, Blobs: s.store, Log: hclog.NewNullLogger(),
		Record: func(_ context.Context, stamp commit.Stamp, before core.Space, edits []commit.Edit) (core.ChangeSet, error) {
			return commit.Record(stamp, before, edits), nil
		},
		Apply: func(ctx context.Context, before core.Space, change core.ChangeSet) error {
			return s.meta.Apply(ctx, before.ID, change)
		},
	})
	s.t.Cleanup(host.Close)
	s.space = space.ID
	return team{&s, host, user, space.Root}
}

// write commits an operation from a new device, which has seen the commits up to base.
func (m team) write(base int64, op api.Op) error {
	return m.host.Write(m.ctx, live.Write{
		By:      auth.Pass{User: m.user, Device: core.Device{ID: core.NewID[core.DeviceID]()}, Space: core.Space{ID: m.space}},
		Base:    base,
		Plan:    func(context.Context, core.Space) ([]api.Op, error) { return []api.Op{op}, nil },
		Receipt: func(live.Result) (*core.Receipt, error) { return nil, nil },
	})
}

func (m team) version(text string) api.NewVersion {
	stored, err := m.store.PutFile(m.ctx, m.space, strings.NewReader(text), int64(len(text)))
	must(m.t, err)
	return api.NewVersion{ID: core.NewID[core.VersionID](), Manifest: stored.Blob}
}

// mergeLongAgo leaves a file that shows the merge of two saves, whose commits keepAnHour thins.
func (m team) mergeLongAgo() core.Node {
	id, seed := core.NewID[core.NodeID](), m.version("one\ntwo\nthree\n")
	must(m.t, m.write(live.AtHead, api.Op{Kind: api.OpCreate, Node: id, To: core.Place{Parent: m.root, Name: "a.txt"}, Version: seed}))
	for _, side := range []string{"ONE\ntwo\nthree\n", "one\ntwo\nTHREE\n"} {
		must(m.t, m.write(1, api.Op{Kind: api.OpUpdate, Node: id, Base: seed.ID, Version: m.version(side)}))
	}
	must(m.t, m.write(live.AtHead, api.Op{Kind: api.OpMkdir, Node: core.NewID[core.NodeID](), To: core.Place{Parent: m.root, Name: "later"}}))
	time.Sleep(2 * time.Hour)
	states, err := m.meta.NodeHistory(m.ctx, m.space, id)
	must(m.t, err)
	return states[0]
}

func TestMergedFileDeletedDuringARunCanBeRevived(t *testing.T) {
	t.Parallel()
	for step, reached := 1, true; reached && !t.Failed(); step++ {
		simulate(t, func(t *testing.T, s *site) {
			m, calls := s.withTeam(), 0
			merged := m.mergeLongAgo()
			_, err := m.gcWith(func(call string) error {
				if calls++; calls != step {
					return nil
				}
				t.Logf("before call %d, %s", calls, call)
				return m.write(live.AtHead, api.Op{Kind: api.OpDelete, Node: merged.ID, Base: merged.Version.ID})
			}, keepAnHour)
			must(t, err)
			reached = calls >= step
			must(t, m.write(merged.Seq, api.Op{Kind: api.OpMove, Node: merged.ID, To: core.Place{Parent: m.root, Name: "b.txt"}}))
			view, err := m.meta.ReadTree(m.ctx, m.space, core.TreeQuery{Nodes: []core.NodeID{merged.ID}})
			must(t, err)
			if got := view.Nodes[0]; got.Deleted || got.Name != "b.txt" || got.Version.Manifest != merged.Version.Manifest {
				t.Errorf("a move that knew nothing of the delete left %+v", got)
			}
		})
	}
}
