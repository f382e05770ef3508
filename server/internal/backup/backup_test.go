package backup

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/packs"
	"github.com/craft-cloud/craft-cloud/server/internal/sitetest"
	"github.com/craft-cloud/craft-cloud/server/internal/verify"
)

var must, wantError = sitetest.Must, sitetest.WantError

func trySave(t *testing.T, s *sitetest.Site, dir core.BlobBackend, options Options) (Saved, error) {
	return Save(t.Context(), Source{Meta: s.Meta, Blobs: s.Blobs, Mark: s.Mark, Certificate: []byte("pem")}, dir, options, io.Discard)
}

func save(t *testing.T, s *sitetest.Site, dir core.BlobBackend) Saved {
	t.Helper()
	saved, err := trySave(t, s, dir, Options{})
	must(t, err)
	return saved
}

func check(t *testing.T, dir core.BlobBackend) verify.Report {
	t.Helper()
	b, err := Open(t.Context(), dir)
	must(t, err)
	report, err := b.Check(t.Context(), sitetest.Empty(t).Meta, io.Discard)
	must(t, err)
	return report
}

func restore(t *testing.T, dir core.BlobBackend, to *sitetest.Site) (Restored, error) {
	b, err := Open(t.Context(), dir)
	if err != nil {
		return Restored{}, err
	}
	r, err := b.Plan(t.Context(), to.Meta, to.Blobs, io.Discard)
	if err != nil {
		return Restored{}, err
	}
	restored, err := r.Run(t.Context())
	if err != nil {
		return restored, err
	}
	return restored, to.Tie(t.Context(), restored.Packs)
}

func wantSound(t *testing.T, s *sitetest.Site, versions int64) {
	t.Helper()
	if report, err := verify.Run(t.Context(), s.Meta, s.Blobs, s.Mark, io.Discard); err != nil || !report.Sound() || report.Cleared > 0 || report.Versions != versions {
		t.Fatalf("%+v, %v", report, err)
	}
}

func objects(t *testing.T, dir core.BlobBackend, prefix core.Key) int {
	sizes, err := packs.Sizes(t.Context(), dir, prefix)
	must(t, err)
	return len(sizes)
}

func leases(t *testing.T, s *sitetest.Site) []core.Lease {
	all, err := s.Meta.Leases(t.Context(), time.Now())
	must(t, err)
	return all
}

var errCut = errors.New("the power is cut")

// cutAfter lets a backend make so many changes.
func cutAfter(backend *sitetest.Backend, changes int) {
	var made atomic.Int64
	backend.Before = func(verb string, _ core.Key) error {
		if verb != "get" && made.Add(1) > int64(changes) {
			return errCut
		}
		return nil
	}
}

func TestABackupCopiesWhatIsNewAndDropsWhatIsGone(t *testing.T) {
	s, dir := sitetest.New(t), sitetest.NewBackend()
	s.Save("a", "one")
	s.Save("b", "two")
	save(t, s, dir)
	s.Repack("one")
	if saved := save(t, s, dir); saved.Copied != 1 || objects(t, dir, blobs.PackPrefix) != 4 || objects(t, dir, recordsPrefix)+objects(t, dir, wholePrefix) != 2 {
		t.Errorf("it copied or kept too much: %+v", saved)
	}
	if left := leases(t, s); len(left) > 0 {
		t.Errorf("gc is still paused by %v", left)
	}
}

func TestACutBackupLeavesAWholeOne(t *testing.T) {
	for changes, finished := 0, false; !finished; changes++ {
		s, dir := sitetest.New(t), sitetest.NewBackend()
		s.Save("a", "one")
		save(t, s, dir)
		s.Repack("one")
		s.Save("b", "two")
		cutAfter(dir, changes)
		_, err := trySave(t, s, dir, Options{})
		finished, dir.Before = err == nil, nil
		if report := check(t, dir); !report.Sound() || report.Versions == 0 || len(leases(t, s)) > 0 {
			t.Fatalf("after %d changes: %+v", changes, report)
		}
		if save(t, s, dir); check(t, dir).Versions != 2 {
			t.Fatalf("after %d changes, another run did not finish it", changes)
		}
	}
}

func TestACutFirstBackupIsNone(t *testing.T) {
	s, dir := sitetest.New(t), sitetest.NewBackend()
	s.Save("a", "one")
	cutAfter(dir, 4) // all but the last
	_, err := trySave(t, s, dir, Options{})
	wantError(t, err, errCut.Error())
	if _, err := Open(t.Context(), dir); !errors.Is(err, ErrNoneWhole) {
		t.Error(err)
	}
}

func TestACutRestoreIsNotServedAndGoesOn(t *testing.T) {
	s, dir := sitetest.New(t), sitetest.NewBackend()
	s.Save("a", "one")
	must(t, s.Meta.RaiseGeneration(t.Context(), 3))
	save(t, s, dir)
	before, err := s.Meta.Space(t.Context(), s.Space)
	must(t, err)
	for changes, finished := 0, false; !finished; changes++ {
		to := sitetest.Empty(t)
		cutAfter(to.Backend, changes)
		_, err := restore(t, dir, to)
		if finished, to.Backend.Before = err == nil, nil; !finished {
			if tied, err := to.Meta.BlobStore(t.Context()); err != nil || !tied.IsZero() {
				t.Fatalf("after %d changes it can be served (%v)", changes, err)
			}
			_, err = restore(t, dir, to)
			must(t, err)
		}
		wantSound(t, to, 1)
		if after, err := to.Meta.Space(t.Context(), s.Space); err != nil || after.Head.Commit != before.Head.Commit || after.Head.Epoch == before.Head.Epoch {
			t.Fatalf("the head went from %v to %v (%v)", before.Head, after.Head, err)
		}
	}
}

func TestDamageOnTheServerSpoilsNothingElse(t *testing.T) {
	s, dir := sitetest.New(t), sitetest.NewBackend()
	s.Save("a", "early")
	save(t, s, dir)
	s.Save("b", "late")
	s.Save("c", "sound")
	s.Backend.Alter(t, s.PackOf("early"), sitetest.Rot)
	s.Backend.Alter(t, s.PackOf("late"), sitetest.Rot)
	must(t, s.Meta.SetDamaged(t.Context(), s.Space, []core.BlobEntry{s.Chunk("early").BlobEntry}, true))
	for range 2 {
		if saved := save(t, s, dir); !slices.Equal(saved.Damaged, []core.Key{s.PackOf("late")}) || !slices.Equal(saved.Spared, []core.Key{s.PackOf("early")}) {
			t.Fatalf("%+v", saved)
		}
	}
	if report := check(t, dir); len(report.Files) != 1 || report.Files[0].Path != "b" {
		t.Errorf("%+v", report)
	}
	to := sitetest.Empty(t)
	to.Space = s.Space
	if restored, err := restore(t, dir, to); err != nil || restored.Damaged != 1 || !to.Chunk("late").Damaged {
		t.Errorf("%+v, %v", restored, err)
	}

	s.Save("d", "early")
	s.Save("e", "late")
	if saved := save(t, s, dir); len(saved.Damaged)+len(saved.Spared) > 0 || !check(t, dir).Sound() || objects(t, dir, damagedPrefix) > 0 {
		t.Errorf("after the repair: %+v", saved)
	}
}

func TestDamageToARewrittenPackIsMendedFromTheOldOne(t *testing.T) {
	for _, harm := range []func([]byte) []byte{sitetest.Rot, sitetest.Cut, sitetest.Lose} {
		s, dir := sitetest.New(t), sitetest.NewBackend()
		s.Save("a", "one")
		save(t, s, dir)
		s.Repack("one")
		s.Backend.Alter(t, s.PackOf("one"), harm)
		for range 2 {
			if saved := save(t, s, dir); len(saved.Damaged) > 0 || !slices.Equal(saved.Spared, []core.Key{s.PackOf("one")}) || !check(t, dir).Sound() {
				t.Fatalf("%+v", saved)
			}
		}
		to := sitetest.Empty(t)
		_, err := restore(t, dir, to)
		must(t, err)
		wantSound(t, to, 1)
	}
}

func TestAnOlderOrDivergedDatabaseIsRefused(t *testing.T) {
	s, early, dir := sitetest.New(t), sitetest.NewBackend(), sitetest.NewBackend()
	restored := func(from core.BlobBackend) *sitetest.Site {
		to := sitetest.Empty(t)
		to.Space = s.Space
		_, err := restore(t, from, to)
		must(t, err)
		return to
	}
	wantRefused := func(site *sitetest.Site) {
		t.Helper()
		if _, err := trySave(t, site, dir, Options{}); !errors.Is(err, errOlderDatabase) {
			t.Fatalf("got %v", err)
		}
	}
	s.Save("a", "one")
	save(t, s, early)
	s.Save("b", "two")
	save(t, s, dir)
	other := restored(early)
	for _, content := range []string{"three", "four", "five"} {
		wantRefused(other)
		other.Save("c", content)
	}

	next := restored(dir)
	save(t, next, dir)
	wantRefused(s) // It has the same commits, and an earlier generation.
	next.Save("c", "three")
	ana, err := next.Meta.UserByName(t.Context(), "ana")
	must(t, err)
	must(t, next.Meta.RemoveUser(t.Context(), ana.ID))
	for range 2 {
		save(t, next, dir)
	}
}

func TestDamagedMetadataIsNeverRestored(t *testing.T) {
	for _, prefix := range []core.Key{recordsPrefix, wholePrefix} {
		s, dir := sitetest.New(t), sitetest.NewBackend()
		save(t, s, dir)
		dir.Alter(t, prefix, sitetest.Rot)
		_, err := restore(t, dir, sitetest.Empty(t))
		wantError(t, err, "is damaged")
	}
}

func TestTheLeaseLastsAsLongAsTheCopy(t *testing.T) {
	for _, lapse := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s, dir := sitetest.New(t), sitetest.NewBackend()
			s.Upload(core.BlobChunk, []byte("one"))
			s.Backend.Before = func(string, core.Key) error {
				time.Sleep(3*leaseLength + time.Second)
				held := leases(t, s)
				if len(held) != 1 || !strings.HasPrefix(held[0].Name, "backup/") {
					return errors.New("gc is not paused")
				}
				if lapse {
					return s.Meta.SetLease(t.Context(), core.Lease{Name: held[0].Name, Expires: time.Now()}, held[0].Expires, time.Now())
				}
				return nil
			}
			if _, err := trySave(t, s, dir, Options{}); lapse && !errors.Is(err, errLapsed) || !lapse && err != nil || lapse != (objects(t, dir, wholePrefix) == 0) {
				t.Errorf("with lapse %v: %v", lapse, err)
			}
		})
	}
}

func TestABackupOfTheMetadataHoldsPacksAndFlagsThoseThatAreAbsent(t *testing.T) {
	s, dir := sitetest.New(t), sitetest.NewBackend()
	s.Save("a", "one")
	_, err := trySave(t, s, dir, Options{MetadataOnly: true, Hold: time.Hour})
	must(t, err)
	if held := leases(t, s); len(held) != 1 || time.Until(held[0].Expires) < 2*leaseLength || objects(t, dir, blobs.PackPrefix) > 0 {
		t.Errorf("the leases are %v", held)
	}
	to := sitetest.Empty(t)
	if _, err := restore(t, dir, to); !errors.Is(err, ErrNoContent) {
		t.Errorf("with no content: %v", err)
	}
	s.Backend.Alter(t, s.PackOf("one"), sitetest.Lose)
	to.Blobs, to.Space = s.Blobs, s.Space
	if restored, err := restore(t, dir, to); err != nil || restored.Damaged != 1 || !to.Chunk("one").Damaged {
		t.Errorf("%+v, %v", restored, err)
	}
}

func TestWhatIsInUseIsRefused(t *testing.T) {
	s, other, dir := sitetest.New(t), sitetest.New(t), sitetest.NewBackend()
	save(t, s, dir)
	_, err := trySave(t, other, dir, Options{})
	wantError(t, err, "another server")
	_, err = trySave(t, s, other.Blobs, Options{})
	wantError(t, err, ErrForeign.Error())
	for _, used := range []*sitetest.Site{s, other} {
		_, err = restore(t, dir, used)
		wantError(t, err, ErrMetaInUse.Error())
		to := sitetest.Empty(t)
		to.Blobs = used.Blobs
		_, err = restore(t, dir, to)
		wantError(t, err, ErrBlobsInUse.Error())
	}

	path := filepath.Join(t.TempDir(), "new")
	folder, err := FolderToWrite(path)
	must(t, err)
	defer folder.Close()
	save(t, s, folder)
	for _, open := range []func(string) (*Folder, error){FolderToWrite, FolderToRead} {
		_, err = open(path)
		wantError(t, err, "is using it")
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	s, dir := sitetest.New(t), sitetest.NewBackend()
	save(t, s, dir)
	must(t, dir.Put(t.Context(), "format/v2/x", nil))
	_, saveErr := trySave(t, s, dir, Options{})
	if _, err := Open(t.Context(), dir); !errors.Is(err, core.ErrNewerFormat) || !errors.Is(saveErr, core.ErrNewerFormat) {
		t.Errorf("opening: %v; saving: %v", err, saveErr)
	}
}

func TestTokensKeysAndReceiptsAreRestored(t *testing.T) {
	s, dir, to := sitetest.New(t), sitetest.NewBackend(), sitetest.Empty(t)
	sitetest.AddScripted(t, s.Meta)
	save(t, s, dir)
	_, err := restore(t, dir, to)
	must(t, err)
	sitetest.WantScripted(t, to.Meta)
}

func TestALiveSpaceIsRestoredInANewEpoch(t *testing.T) {
	s, dir, to := sitetest.New(t), sitetest.NewBackend(), sitetest.Empty(t)
	s.AddTeam()
	save(t, s, dir)
	_, err := restore(t, dir, to)
	must(t, err)
	sitetest.WantTeam(t, to.Meta)
	was, err := s.Meta.SpaceByName(t.Context(), "studio")
	must(t, err)
	is, err := to.Meta.Space(t.Context(), was.ID)
	if must(t, err); is.Head.Epoch == was.Head.Epoch || is.Head.Commit != was.Head.Commit {
		t.Errorf("the head %+v was restored as %+v", was.Head, is.Head)
	}
}

func TestALiveSpaceThatWentAnotherWayIsNotTakenForARemovedOne(t *testing.T) {
	s, dir, copied := sitetest.New(t), sitetest.NewBackend(), sitetest.Empty(t)
	s.AddTeam()
	must(t, copied.Meta.Import(t.Context(), s.Meta.Export(t.Context())))
	studio, err := s.Meta.SpaceByName(t.Context(), "studio")
	must(t, err)
	s.In(studio.ID).Save("new", "in the backup")
	save(t, s, dir)
	for seq := studio.Head.Seq + 1; seq <= studio.Head.Seq+2; seq++ {
		must(t, copied.Meta.Apply(t.Context(), studio.ID, core.ChangeSet{Commit: core.NewID[core.CommitID](), Seq: seq, Epoch: studio.Head.Epoch}))
	}
	last, err := Open(t.Context(), dir)
	must(t, err)
	sitetest.WantError(t, last.checkKnownTo(t.Context(), copied.Meta), "does not know")
	must(t, copied.Meta.RemoveSpace(t.Context(), studio.ID))
	must(t, last.checkKnownTo(t.Context(), copied.Meta))
}

// restoreFixture restores a backup in a stored format. Never write one of those again.
func restoreFixture(t *testing.T, name string) *sitetest.Site {
	path := t.TempDir()
	must(t, os.CopyFS(path, os.DirFS(filepath.Join("testdata", name))))
	folder, err := FolderToRead(path)
	must(t, err)
	defer folder.Close()
	to := sitetest.Empty(t)
	_, err = restore(t, folder, to)
	must(t, err)
	return to
}

func TestVersionOneRestoresTokensKeysAndReceipts(t *testing.T) {
	sitetest.WantScripted(t, restoreFixture(t, "v1-scripted").Meta)
}

func TestVersionOneRestoresLiveSpaces(t *testing.T) {
	sitetest.WantTeam(t, restoreFixture(t, "v1-team").Meta)
}

func TestVersionOneRestores(t *testing.T) {
	to := restoreFixture(t, "v1")
	wantSound(t, to, 2)

	_, user, err := to.Meta.DeviceByToken(t.Context(), core.TokenHash{1})
	must(t, err)
	space, err := to.Meta.Space(t.Context(), user.Space)
	must(t, err)
	checkpoints, err := to.Meta.Checkpoints(t.Context(), user.Space)
	if err != nil || user.Name != "ana" || !user.Admin || space.Quota != 1000 || len(checkpoints) != 1 || checkpoints[0].Name != "first" {
		t.Errorf("%+v, %+v, %+v, %v", user, space, checkpoints, err)
	}
}
