package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core"
)

// writeThroughKills has several writers write while the plugin is killed again and
// again. It returns how many writes, numbered from 0, each was told had succeeded.
func writeThroughKills(t *testing.T, plugin *supervisor, write func(writer, n int) error) (acknowledged [4]int) {
	var writes, refusals atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	writers, ctx := errgroup.WithContext(ctx)
	for writer := range acknowledged {
		writers.Go(func() error {
			for ctx.Err() == nil {
				switch err := write(writer, acknowledged[writer]); {
				case err == nil:
					acknowledged[writer]++
					writes.Add(1)
				case errors.Is(err, core.ErrUnavailable):
					refusals.Add(1)
					time.Sleep(time.Millisecond)
				default:
					return err
				}
			}
			return nil
		})
	}
	for range 5 {
		p, enough := plugin.awaitProcess(t), writes.Load()+10
		eventually(t, "more writes", func() bool { return writes.Load() >= enough || ctx.Err() != nil })
		must(t, p.cmd.Process.Kill())
		<-p.exited
	}
	plugin.awaitProcess(t)
	stop()
	must(t, writers.Wait())
	if refusals.Load() == 0 {
		t.Error("no write met a kill")
	}
	return acknowledged
}

func TestKillsLoseNoAcknowledgedPut(t *testing.T) {
	blobs := openBlobs(t, newConfig(t, as("blobs")))
	object := func(writer, n int) (core.Key, []byte) {
		key := fmt.Sprintf("%d/%d", writer, n)
		return core.Key(key), bytes.Repeat([]byte(key), 1<<(6*writer)*2) // up to several pieces
	}
	acknowledged := writeThroughKills(t, blobs.plugin, func(writer, n int) error {
		key, data := object(writer, n)
		if err := blobs.Put(t.Context(), key, data); err != nil {
			return err
		}
		return blobs.Get(t.Context(), key, 0, data) // so that kills meet reads too
	})
	for writer, count := range acknowledged {
		for n := range count {
			key, want := object(writer, n)
			got := make([]byte, len(want))
			if must(t, blobs.Get(t.Context(), key, 0, got)); !bytes.Equal(got, want) {
				t.Errorf("%s is not what was put", key)
			}
		}
	}
}

func TestKillsLoseNoAcknowledgedCommit(t *testing.T) {
	meta, ctx := openMeta(t), t.Context()
	var spaces [4]core.Space
	for i := range spaces {
		spaces[i] = core.Space{ID: core.NewID[core.SpaceID](), Root: core.NewID[core.NodeID](), Head: core.Position{Epoch: core.NewID[core.Epoch]()}}
		must(t, meta.CreateUser(ctx, core.User{ID: core.NewID[core.UserID](), Name: fmt.Sprint(i), Space: spaces[i].ID}, spaces[i]))
	}
	commit := func(n int) core.CommitID { return core.CommitID{1, byte(n >> 16), byte(n >> 8), byte(n)} }
	acknowledged := writeThroughKills(t, meta.plugin, func(writer, n int) error {
		space := spaces[writer]
		err := meta.Apply(ctx, space.ID, core.ChangeSet{Commit: commit(n), Seq: int64(n + 1), Epoch: space.Head.Epoch, Time: time.Now()})
		if errors.Is(err, core.ErrStale) { // Only the answer to the last try was lost, or else a commit was.
			_, err = meta.FindCommit(ctx, space.ID, commit(n))
		}
		return err
	})
	for writer, count := range acknowledged {
		for n := range count {
			_, err := meta.FindCommit(ctx, spaces[writer].ID, commit(n))
			must(t, err)
		}
	}
}

func wantRecovery(t *testing.T, blobs *Blobs) {
	t.Helper()
	eventually(t, "a call to succeed", func() bool { return blobs.Put(t.Context(), "a", nil) == nil })
}

func TestAPanicIsLoggedAndSurvived(t *testing.T) {
	config := newConfig(t, as("blobs"))
	log := record(&config)
	blobs := openBlobs(t, config)
	wantUnavailable(t, blobs.Delete(t.Context(), "panic"))
	log.await(t, "it said: panic: out of cheese")
	log.await(t, "quirky.Delete")
	wantRecovery(t, blobs)
}

func TestAnUnansweredCallRestartsThePlugin(t *testing.T) {
	config := newConfig(t, as("blobs"))
	config.Options, config.limits.call = map[string]string{"open": "memory"}, 300*time.Millisecond
	log := record(&config)
	blobs := openBlobs(t, config)
	wantUnavailable(t, blobs.Delete(t.Context(), "hang"))
	log.await(t, "no answer to /craftcloud.v1.Blobs/Delete")
	wantRecovery(t, blobs)
}

func TestAFailedPingRestartsThePlugin(t *testing.T) {
	config := newConfig(t, bareCommand)
	config.limits.exit = time.Millisecond
	log := record(&config)
	openBlobs(t, config)
	log.await(t, "it failed a ping")
	log.await(t, "running again")
}

func TestALongWaitIsNoHang(t *testing.T) {
	meta := openMeta(t)
	space := core.Space{ID: core.NewID[core.SpaceID]()}
	must(t, meta.CreateUser(t.Context(), core.User{Name: "ana", Space: space.ID}, space))
	meta.plugin.state.Load().running.limits.call = time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := meta.WaitForChange(ctx, space.ID, space.Head); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the wait ended with %v", err)
	}
}

func TestARestartOnAnotherStoreTakesNoCalls(t *testing.T) {
	config := newConfig(t, as("blobs"))
	log := record(&config)
	blobs := openBlobs(t, config)
	must(t, blobs.Put(t.Context(), "mark", nil))
	blobs.CheckRestarts(func(ctx context.Context, store core.BlobBackend) error { return store.Get(ctx, "mark", 0, nil) })

	objects := config.Dir + "/objects"
	must(t, os.Rename(objects, objects+"-away"))
	must(t, blobs.plugin.awaitProcess(t).cmd.Process.Kill())
	log.await(t, "did not come back with the store that it had")
	wantUnavailable(t, blobs.Put(t.Context(), "a", nil))
	must(t, os.Rename(objects+"-away/mark", objects+"/mark"))
	wantRecovery(t, blobs)
}
