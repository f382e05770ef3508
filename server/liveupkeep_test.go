package server_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/verify"
)

// collect also holds a dry run to what the real one does.
func (s *studio) collect(keep server.Retention) server.CollectReport {
	s.t.Helper()
	time.Sleep(time.Second)
	dry, err := server.Collect(s.t.Context(), s.meta, s.backend, server.CollectOptions{Retention: keep, DryRun: true})
	must(s.t, err)
	done, err := server.Collect(s.t.Context(), s.meta, s.backend, server.CollectOptions{Retention: keep})
	if must(s.t, err); dry.Manifests != done.Manifests {
		s.t.Errorf("a dry run would free %d manifests, and a real one freed %d", dry.Manifests, done.Manifests)
	}
	return done
}

func (s *studio) verify() (damaged []string) {
	s.t.Helper()
	report, err := verify.Run(s.t.Context(), s.meta, s.backend, server.Mark{}, io.Discard)
	must(s.t, err)
	for _, file := range report.Files {
		damaged = append(damaged, fmt.Sprint(file.Space, " ", file.Path, " ", file.Standing))
	}
	return damaged
}

func (s *studio) entry(b core.Blob) []core.BlobEntry {
	found, err := s.meta.FindBlobs(s.t.Context(), s.ID, b.Kind, []core.BlobID{b.ID})
	must(s.t, err)
	return found
}

func (s *studio) keeps(text string) bool { return len(s.entry(manifestOf(chunk(text)))) > 0 }

func (s *studio) lose(b core.Blob) {
	must(s.t, s.backend.Delete(s.t.Context(), blobs.PackKey(s.entry(b)[0].Pack)))
}

// saves lists the texts in a file's history.
func (s *studio) saves(c *client, file core.NodeID) (texts []string) {
	for _, version := range decode[api.History](c.get("nodes/" + file.String() + "/history")).Versions {
		texts = append(texts, string(s.files[version.Manifest]))
	}
	return texts
}

const firstDraft, anasSide, bosSide, bothSides = "1\n2\n3\n", "ana\n2\n3\n", "1\n2\nbo\n", "ana\n2\nbo\n"

// merge leaves a.txt merged from two saves, of which it never showed bo's.
func (s *studio) merge(ana, bo *client) (a *peer, file core.NodeID) {
	a = s.join(ana)
	a.save("create a.txt " + firstDraft)
	b := s.join(bo)
	a.save("set-content a.txt " + anasSide)
	b.save("set-content a.txt " + bosSide)
	close(b.conn.in)
	a.catchUp()
	return a, a.lookUp("a.txt").ID
}

func TestTheSidesOfAMergeAreKeptWhileTheyAreHeadsOrRecent(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		a, file := s.merge(ana, bo)
		a.save("mkdir later")
		s.collect(server.Retention{})
		expect(ana, fmt.Sprint(s.saves(ana, file)), fmt.Sprint([]string{bothSides, bosSide, anasSide}))
		s.checkDerived(s.on(s.start(s.meta, server.Options{}), ana))

		a.save("set-content a.txt next\n")
		expect(ana, s.collect(server.Retention{}).Manifests, 3)
		expect(ana, fmt.Sprint(s.saves(ana, file)), "[next\n]")
		expect(ana, len(s.verify()), 0)
	})
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		a, file := s.merge(ana, bo)
		a.save("set-content a.txt next\n")
		expect(ana, s.collect(server.Retention{All: time.Hour}).Manifests, 0)
		expect(ana, fmt.Sprint(s.saves(ana, file)), fmt.Sprint([]string{"next\n", bothSides, bosSide, anasSide, firstDraft}))
		entries := decode[api.Lineage](ana.get("history?path=a.txt")).Entries
		expect(ana, fmt.Sprint(len(entries), len(entries[0].Saves), len(entries[1].Saves)), "4 0 1")
		expect(ana, string(s.files[entries[1].Saves[0].Manifest]), bosSide)
	})
}

func TestAMergedFileInTheTrashCanStillBeRevived(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		a, _ := s.merge(ana, bo)
		late := s.enrol(bo)
		move := late.author("move a.txt b.txt")
		time.Sleep(time.Minute)
		a.save("mkdir later")
		close(a.conn.in)
		time.Sleep(2 * time.Hour)
		ana.edit("delete a.txt")
		s.collect(server.Retention{All: time.Hour})
		late.dial()
		expect(ana, late.push(move), "")
		expect(ana, ana.file("head", "b.txt").Body.String(), bothSides)
	})
}

func TestASaveThatBecameACopyIsInItsFilesHistory(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		a := s.join(ana)
		a.save("create a.psd first")
		b := s.join(bo)
		a.save("set-content a.psd second")
		a.save("set-content a.psd third")
		b.save("set-content a.psd bo's")
		file := a.lookUp("a.psd").ID
		expect(ana, strings.Join(s.saves(ana, file), " "), "third bo's second first")
		version := decode[api.Lineage](ana.get("history?path=a.psd&limit=1")).Entries[0].Saves[0].ID
		ana.post("nodes/"+file.String()+"/restore", api.Restore{Version: version}).is(http.StatusOK)
		expect(ana, ana.file("head", "a.psd").Body.String(), "bo's")
	})
}

func TestABaseIsKeptUnlessItIsDamaged(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, _ *client) {
		ana.edit("create a.txt kept")
		snapshot := ana.get("base").Body.String()
		ana.upload(blobsOf(snapshot)...).is(http.StatusNoContent)
		must(t, s.meta.SetBase(t.Context(), s.ID, core.Base{Seq: 1, Manifest: manifestOf(chunk(snapshot)).ID}))
		s.collect(server.Retention{})
		expect(ana, s.keeps(snapshot), true)

		s.lose(chunk(snapshot))
		expect(ana, len(s.verify()), 0)
		s.collect(server.Retention{})
		expect(ana, s.keeps(snapshot), false)
		expect(ana, decode[api.Space](ana.get("space")).Damaged, false)
		expect(ana, s.on(s.start(s.meta, server.Options{}), ana).get("base").Body.String(), snapshot)
	})
}

func TestVerifyNamesALostSideOfAMerge(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
		s.merge(ana, bo)
		expect(ana, len(s.verify()), 0)
		s.lose(chunk(bosSide))
		s.lose(chunk(firstDraft))
		expect(ana, strings.Join(s.verify(), ";"), "studio a.txt old;studio a.txt old")
	})
}

func TestALogThatDoesNotLeadToTheHeadFreesNoContent(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, _ *client) {
		ana.edit("create a.txt first")
		ana.edit("set-content a.txt second")
		must(t, s.meta.Apply(t.Context(), s.ID, core.ChangeSet{Commit: core.NewID[core.CommitID](), Seq: 3, Epoch: s.Head.Epoch, Time: time.Now()}))
		time.Sleep(time.Second)
		_, collecting := server.Collect(t.Context(), s.meta, s.backend, server.CollectOptions{})
		_, verifying := verify.Run(t.Context(), s.meta, s.backend, server.Mark{}, io.Discard)
		expect(ana, strings.Count(fmt.Sprint(collecting, verifying), "the log of studio does not lead"), 2)
		expect(ana, s.keeps("first"), true)
	})
}

func TestALiveSpaceHasACapOfItsOwnUntilItIsRemoved(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio, ana, _ *client) {
		capped := s.start(s.meta, server.Options{StoredBytesPerUser: 1500})
		noise := func(seed byte) core.Blob {
			data := make([]byte, 1000)
			_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
			return blob(core.BlobChunk, data)
		}
		s.on(capped, ana).upload(noise(1)).is(http.StatusNoContent)
		s.on(capped, ana).upload(noise(2)).refused(api.CodeQuotaExceeded, "stored_bytes_per_user")
		ana.via(capped).upload(noise(2)).is(http.StatusNoContent)

		ana.edit("create a.txt text")
		must(t, s.meta.RemoveSpace(t.Context(), s.ID))
		s.collect(server.Retention{All: time.Hour})
		stored, err := s.meta.StoredBytes(t.Context(), s.ID)
		must(t, err)
		expect(ana, stored, 0)
	})
}

func TestCollectingNeverHarmsALiveSpace(t *testing.T) {
	seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		inStudio(t, func(_ *testing.T, s *studio, ana, bo *client) {
			peers := []*peer{s.join(ana), s.join(bo), s.join(bo)}
			for step := range 40 {
				p := peers[random.IntN(len(peers))]
				if p.push(p.author(p.randomEdit(random, 3))) != "" { // It would have revived what has expired.
					p.catchUp()
				}
				if step%8 == 7 {
					s.collect(server.Retention{All: time.Duration(random.IntN(2)) * time.Second * 3 / 2})
					expect(ana, len(s.verify()), 0)
					s.checkDerived(s.on(s.start(s.meta, server.Options{}), ana))
				}
			}
		})
	})
}
