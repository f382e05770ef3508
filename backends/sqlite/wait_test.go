package sqlite

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/core"
)

func TestWhenAWaitEnds(t *testing.T) {
	for _, test := range []struct {
		name    string
		act     func(t *testing.T, s *metatest.Space, db *database)
		within  time.Duration // of simulated time
		wantErr bool
	}{
		{name: "a commit here", act: func(t *testing.T, s *metatest.Space, _ *database) {
			must(t, s.Store.Apply(t.Context(), s.ID, s.NextChange(nil)))
		}},
		{name: "a new epoch here", act: func(t *testing.T, s *metatest.Space, _ *database) {
			must(t, s.Store.SetEpoch(t.Context(), s.ID, core.NewID[core.Epoch]()))
		}},
		{name: "a commit elsewhere", within: time.Second, act: func(t *testing.T, _ *metatest.Space, db *database) {
			_, err := db.writer.ExecContext(t.Context(), `UPDATE spaces SET head_seq = 1`)
			must(t, err)
		}},
		{name: "closing the store", wantErr: true, act: func(t *testing.T, s *metatest.Space, _ *database) {
			must(t, s.Store.Close())
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, err := connectMemory()
				must(t, err)
				store, err := start(t.Context(), db)
				must(t, err)
				defer store.Close()
				s := metatest.NewSpace(t, store)

				ended := make(chan error, 1)
				go func(seen core.Position) { ended <- store.WaitForChange(t.Context(), s.ID, seen) }(s.Head)
				time.Sleep(10*time.Second + time.Millisecond)
				if len(ended) > 0 {
					t.Fatalf("it ended by itself: %v", <-ended)
				}

				test.act(t, s, db)
				time.Sleep(test.within)
				synctest.Wait()
				if len(ended) == 0 {
					t.Fatal("it still waits")
				}
				if err := <-ended; (err != nil) != test.wantErr {
					t.Errorf("the error is %v", err)
				}
			})
		})
	}
}
