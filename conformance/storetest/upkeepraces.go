package storetest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// upkeepRacePromises are [racePromises] between those who use a space and those who clear it out.
var upkeepRacePromises = []promise[[2]core.MetaStore]{
	{"a manifest is either condemned or claimed by a racing commit", condemnRaces(byCommit)},
	{"a chunk is either condemned or claimed by a racing pack that needs it", condemnRaces(byNeed)},
	{"a blob that is uploaded while it is condemned is there afterwards", condemnRacesCopy},
	{"a blob that is moved while it is condemned stays gone", condemnRacesMove},
	{"damage that is reported during a move does not follow the blob", damageRacesMove},
	{"a commit is either thinned or given a racing checkpoint", thinRacesCheckpoint},
	{"a node that a racing commit brings back is not purged", purgeRacesCommit},
	{"a pending pack is either retired or indexed", retireRacesIndex},
	{"exactly one of racing calls takes a lease, and one renews it", racingLeases},
	{"the highest of racing generations stays", racingGenerations},
	{"a device that races its user's removal does not outlive it", removalRacesDevice},
}

// duel races two calls. Each in turn starts later, by more in each round, so that
// one falls between any two steps of the other.
func duel(round int, calls ...func() error) []error {
	return race(func(i int) error {
		if i >= len(calls) {
			return nil
		}
		if i == round%len(calls) {
			time.Sleep(time.Duration(round*round) * 2 * time.Microsecond)
		}
		return calls[i]()
	})[:len(calls)]
}

// condemner returns a call that condemns blobs as upload left them, and keeps their number.
func (f *fixture) condemner(store core.MetaStore, held []core.BlobEntry, count *int) func() error {
	return func() (err error) {
		*count, err = store.CondemnBlobs(f.t.Context(), f.space.ID, recordsOf(held, second(1)))
		return err
	}
}

func condemnRaces(by claim) func(T, [2]core.MetaStore) {
	return func(t T, stores [2]core.MetaStore) {
		f := newFixture(t, stores[0], "ana")
		for round := range raceRounds {
			held := f.upload(newEntries(by.kind, fmt.Sprint(round, "blob"), 10))
			var condemned int
			errs := duel(round, by.prepare(f, held, second(0)), f.condemner(stores[1], held, &condemned))
			if must(t, errs[1]); errs[0] == nil {
				wantEqual(t, "the number condemned of claimed blobs", condemned, 0)
				f.wantBlobs(by.kind, blobIDs(held), held)
			} else {
				wantError(t, "a claim that came second", errs[0], core.ErrStale)
				wantEqual(t, "the number condemned", condemned, len(held))
			}
		}
	}
}

func condemnRacesCopy(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	for round := range raceRounds {
		held := f.upload(newEntries(core.BlobChunk, fmt.Sprint(round, "blob"), 10))
		again := core.PackContents{Pack: f.beginPack().ID, Entries: held, At: second(0)}
		var condemned int
		index := func() error { return f.store.IndexPack(t.Context(), again) }
		must(t, errors.Join(duel(round, index, f.condemner(stores[1], held, &condemned))...))
		if condemned > 0 {
			held = inPack(again.Pack, held)
		}
		f.wantBlobs(core.BlobChunk, blobIDs(held), held)
	}
}

// mover returns a call that moves blobs to a new pack, and where they then are.
func (f *fixture) mover(held []core.BlobEntry) (func() error, []core.BlobEntry) {
	to := core.PackContents{Pack: f.beginPack().ID, Entries: held}
	return func() error { return f.store.MoveBlobs(f.t.Context(), []core.PackID{held[0].Pack}, to) }, inPack(to.Pack, held)
}

func condemnRacesMove(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	for round := range raceRounds {
		held := f.upload(newEntries(core.BlobChunk, "blob", 10))
		move, _ := f.mover(held)
		anywhere := inPack(core.PackID{}, held)
		must(t, errors.Join(duel(round, move, f.condemner(stores[1], anywhere, new(int)))...))
		wantEqual(t, "the chunks", f.allBlobs(core.BlobChunk), nil)
	}
}

func damageRacesMove(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	held := f.upload(newEntries(core.BlobChunk, "blob", 10))
	for round := range raceRounds {
		move, moved := f.mover(held)
		must(t, errors.Join(duel(round, move, func() error { return stores[1].SetDamaged(t.Context(), f.space.ID, held, true) })...))
		held = moved
		wantEqual(t, "the chunks", f.allBlobs(core.BlobChunk), recordsOf(held, second(1)))
	}
}

func thinRacesCheckpoint(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	f.commit()
	var thinned []int64
	for round := range raceRounds {
		seq := f.commit().Seq - 1
		errs := duel(round,
			func() error { return f.checkpoint(fmt.Sprint(seq), seq) },
			func() error { return stores[1].ThinCommits(t.Context(), f.space.ID, []int64{seq}) })
		if must(t, errs[1]); errs[0] != nil {
			wantError(t, "a checkpoint that came second", errs[0], core.ErrStale)
			thinned = append(thinned, seq)
		}
		f.wantThinned(thinned...)
	}
}

func purgeRacesCommit(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	file := f.file(f.space.Root, "a")
	for round := range raceRounds {
		f.commit(remove(file))
		deleted := file.Node
		file.Deleted = false
		change := f.change(file)
		must(t, errors.Join(duel(round,
			func() error { return f.store.Apply(t.Context(), f.space.ID, change) },
			func() error { return stores[1].PurgeNodes(t.Context(), f.space.ID, []core.StateKey{stateOf(deleted)}) })...))

		f.space.Head = positionOf(change)
		history, err := f.store.NodeHistory(t.Context(), f.space.ID, file.ID)
		must(t, err)
		if !slices.Contains(history, deleted) { // The purge came first.
			f.space.OldestSeq = deleted.Seq
			wantEqual(t, "the history", history, []core.Node{file.Node})
		}
		f.wantView(core.TreeQuery{Nodes: []core.NodeID{file.ID}, Folders: []core.NodeID{f.space.Root}},
			view{nodes: []node{file}, children: map[core.NodeID]int{f.space.Root: 1}})
		f.wantAt(change.Seq, []core.NodeID{file.ID}, file.Node)
	}
}

func retireRacesIndex(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	var stored int64
	for range raceRounds {
		pack := f.beginPack()
		winner := wantOneWinner(t, race(func(i int) error {
			switch i % 3 {
			case 0:
				return stores[i%2].IndexPack(t.Context(), core.PackContents{Pack: pack.ID})
			case 1:
				return stores[i%2].MoveBlobs(t.Context(), nil, core.PackContents{Pack: pack.ID})
			}
			retired, err := stores[i%2].RetirePacks(t.Context(), []core.PackID{pack.ID}, core.PackPending)
			if err == nil && len(retired) == 0 {
				return core.ErrStale
			}
			return err
		}), core.ErrStale)
		if winner%3 != 2 {
			stored += pack.Size
		}
		f.wantStored(stored)
	}
}

func racingLeases(t T, stores [2]core.MetaStore) {
	// Each round races for the lease that the one before has let expire.
	for round := range int64(raceRounds) {
		now, was := second(100*round), noLease
		for _, from := range []int64{100*round + 10, 100*round + 50} {
			winner := wantOneWinner(t, race(func(i int) error { return setLease(t, stores[i%2], second(from+int64(i)), was, now) }), core.ErrStale)
			was = second(from + int64(winner))
			wantLeases(t, stores[0], now, core.Lease{Name: "lease", Expires: was})
		}
	}
}

func racingGenerations(t T, stores [2]core.MetaStore) {
	for round := range raceRounds {
		highest := int64(racers * (round + 1))
		must(t, errors.Join(race(func(i int) error { return stores[i%2].RaiseGeneration(t.Context(), highest-int64(i)) })...))
		wantGeneration(t, stores[0], highest)
	}
}

func removalRacesDevice(t T, stores [2]core.MetaStore) {
	for round := range raceRounds {
		f := newFixture(t, stores[0], "ana")
		device := newDevice(f.user.ID, second(0))
		errs := duel(round,
			func() error { return stores[0].CreateDevice(t.Context(), device) },
			func() error { return stores[1].RemoveUser(t.Context(), f.user.ID) })
		if must(t, errs[1]); errs[0] != nil {
			wantError(t, "a device that came second", errs[0], core.ErrNotFound)
		}
		wantDeviceNames(t, stores[0], []core.DeviceID{device.ID}, nil)
	}
}
