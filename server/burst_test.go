package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// writeNow overwrites files in one commit, a millisecond apart.
func (c *client) writeNow(files []api.Op, text string) {
	for i := range files {
		time.Sleep(time.Millisecond)
		files[i].Version.ModTime = time.Now().UnixNano()
	}
	c.overwrite(files, text)
}

// lock renames files that have kept the place where they were created.
func (c *client) lock(files []api.Op) {
	var moves []api.Op
	for _, op := range files {
		moves = append(moves, api.Op{Kind: api.OpMove, Node: op.Node, From: op.To, To: core.Place{Parent: op.To.Parent, Name: op.To.Name + ".locked"}})
	}
	c.commitAll(moves)
}

func TestABurstsCheckpointIsJustBeforeIt(t *testing.T) {
	nothing := func(*client, []api.Op) {}
	save := func(pause time.Duration, count int) func(*client, []api.Op) {
		return func(c *client, files []api.Op) {
			c.writeNow(files[:count], "work")
			c.createFiles(1, "new")
			time.Sleep(pause)
		}
	}
	atOnce := func(c *client, files []api.Op) { c.writeNow(files, "bad") }
	firstFew := func(c *client, files []api.Op) { c.writeNow(files[:2], "bad"); c.writeNow(files[2:], "bad") }
	slowly := func(c *client, files []api.Op) {
		for i := range 60 {
			c.writeNow(files[i:i+1], "bad")
			time.Sleep(3 * time.Second)
		}
	}
	for name, c := range map[string]struct{ before, burst func(*client, []api.Op) }{
		"a save just before": {save(100*time.Millisecond, 1), atOnce},
		"a small beginning":  {save(2*time.Second, 1), firstFew},
		"a slow one":         {save(20*time.Second, 1), slowly},
		"after a small job":  {save(20*time.Second, 20), atOnce},
		"after tidying up":   {func(c *client, files []api.Op) { c.lock(files); time.Sleep(20 * time.Second) }, atOnce},
		"renamed first":      {nothing, func(c *client, files []api.Op) { c.lock(files); atOnce(c, files) }},
		"renamed one by one": {nothing, func(c *client, files []api.Op) {
			for i := range 60 {
				files[i].Version.ModTime = time.Now().UnixNano()
				time.Sleep(time.Millisecond)
				c.lock(files[i : i+1])
				c.overwrite(files[i:i+1], "bad")
			}
		}},
		"a stall": {nothing, func(c *client, files []api.Op) {
			c.writeNow(files[:20], "bad")
			time.Sleep(2 * time.Second)
			c.writeNow(files[20:], "bad")
		}},
		"times kept": {nothing, func(c *client, files []api.Op) {
			for i := range files {
				files[i].Version.ModTime--
			}
			c.overwrite(files[:2], "bad")
			time.Sleep(2 * time.Second)
			c.overwrite(files[2:], "bad")
		}},
		"again after a dismissal": {func(c *client, files []api.Op) {
			c.writeNow(files, "meant")
			c.send("DELETE", "checkpoints/"+c.describe().Burst.Name, nil).is(http.StatusNoContent)
		}, firstFew},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, _ *rig, ana *client) {
				files := ana.createFiles(100, "good")
				c.before(ana, files)
				good := ana.describe()
				if good.Burst != nil {
					t.Fatalf("ordinary work is a burst: %+v", good.Burst)
				}
				c.burst(ana, files)
				if burst := ana.describe().Burst; burst == nil || burst.Seq != good.Seq {
					t.Errorf("the burst is %+v, want one at %d", burst, good.Seq)
				}
			})
		})
	}
}
