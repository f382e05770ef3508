package replica

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
)

// slowToFail holds back a download's failure until it is told.
type slowToFail struct {
	*Replica
	told chan struct{}
}

func (s slowToFail) Download(ctx context.Context, kind core.BlobKind, ids []core.BlobID, each func(core.Blob) error) error {
	err := s.Replica.Download(ctx, kind, ids, each)
	if err != nil {
		<-s.told
	}
	return err
}

func TestADownloadThatFailsAsTheServerReturnsIsTriedAgain(t *testing.T) {
	inTeam(t, func(t *team, ana, bo *member) {
		told := make(chan struct{})
		ana.wrap = func(r *Replica) engine.Remote { return slowToFail{r, told} }
		ana.restart()
		bo.write("large", t.art(2<<20))
		t.must(errors.Join(bo.sync(), ana.Flush(t.Context())))
		ana.goOffline()
		t.must(ana.engine.Round(t.Context()))
		synctest.Wait()
		ana.goOnline()
		t.must(errors.Join(ana.Flush(t.Context()), ana.engine.CatchUp(t.Context())))
		close(told)
		ana.record()
		t.expect(len(ana.files()) == 1, "it has not come; skipped: %v", ana.skipped())
	})
}
