package storetest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// racePromises cover each call that checks and then writes. The racers take turns
// between two stores on one database, so a lock that is only in memory shows too.
var racePromises = []promise[[2]core.MetaStore]{
	{"exactly one of racing commits wins", racingCommits},
	{"a commit that races a new epoch does not undo it", racingEpoch},
	{"exactly one of racing users gets a name", racingUsers},
	{"exactly one of racing devices gets a token, and one call revokes it", racingDevices},
	{"exactly one of racing calls begins a pack, and one indexes it", racingIndex},
	{"racing additions all count", racingCounts},
}

func inOneProcess(shared []promise[[2]core.MetaStore]) (alone []promise[core.MetaStore]) {
	for _, p := range shared {
		alone = append(alone, promise[core.MetaStore]{p.name, func(t T, store core.MetaStore) { p.check(t, [2]core.MetaStore{store, store}) }})
	}
	return alone
}

func racingCommits(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	var won []node
	for range raceRounds {
		var files [racers]node
		var changes [racers]core.ChangeSet
		for i := range changes {
			files[i] = f.file(f.space.Root, core.NewID[core.NodeID]().String())
			changes[i] = f.change(files[i])
		}
		errs := race(func(i int) error { return stores[i%2].Apply(t.Context(), f.space.ID, changes[i]) })
		winner := wantOneWinner(t, errs, core.ErrStale)
		f.space.Head = positionOf(changes[winner])
		won = append(won, files[winner])
		f.wantNodes(won...)
	}
}

func racingEpoch(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	for range raceRounds {
		change, epoch := f.change(), core.NewID[core.Epoch]()
		errs := race(func(i int) error {
			switch i {
			case 0:
				return stores[0].Apply(t.Context(), f.space.ID, change)
			case 1:
				return stores[1].SetEpoch(t.Context(), f.space.ID, epoch)
			}
			return nil
		})
		if must(t, errs[1]); errs[0] == nil {
			f.space.Head = positionOf(change)
		} else {
			wantError(t, "a commit that came second", errs[0], core.ErrStale)
		}
		f.space.Head.Epoch = epoch
		wantSpaces(t, f.store, f.space)
	}
}

func racingUsers(t T, stores [2]core.MetaStore) {
	var wonUsers []core.User
	var wonSpaces []core.Space
	for round := range raceRounds {
		var users [racers]core.User
		var spaces [racers]core.Space
		winner := wantOneWinner(t, race(func(i int) error {
			users[i], spaces[i] = newAccount(fmt.Sprintf("user%02d", round))
			return stores[i%2].CreateUser(t.Context(), users[i], spaces[i])
		}), core.ErrExists)
		wonUsers, wonSpaces = append(wonUsers, users[winner]), append(wonSpaces, spaces[winner])
	}
	wantUsers(t, stores[0], wonUsers...)
	wantSpaces(t, stores[0], wonSpaces...)
}

func racingDevices(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	for range raceRounds {
		var devices [racers]core.Device
		for i := range devices {
			devices[i] = newDevice(f.user.ID, second(0))
			devices[i].Token = devices[0].Token
		}
		created := race(func(i int) error { return stores[i%2].CreateDevice(t.Context(), devices[i]) })
		device := devices[wantOneWinner(t, created, core.ErrExists)]

		must(t, errors.Join(race(func(i int) error { return stores[i%2].TouchDevice(t.Context(), device.ID, second(int64(100-i))) })...))
		device.LastUsed = second(100)
		f.wantSignIn(device)

		revoked := race(func(i int) error { return stores[i%2].RevokeDevice(t.Context(), device.ID, second(101)) })
		wantOneWinner(t, revoked, core.ErrNotFound)
	}
}

func racingIndex(t T, stores [2]core.MetaStore) {
	f := newFixture(t, stores[0], "ana")
	for range raceRounds {
		pack := f.newPack()
		wantOneWinner(t, race(func(i int) error { return stores[i%2].BeginPack(t.Context(), pack) }), core.ErrExists)
		entries := newEntries(core.BlobChunk, pack.ID.String(), racers)
		errs := race(func(i int) error {
			return stores[i%2].IndexPack(t.Context(), core.PackContents{Pack: pack.ID, Entries: entries[i : i+1], At: second(2)})
		})
		winner := wantOneWinner(t, errs, core.ErrStale)
		f.wantBlobs(core.BlobChunk, blobIDs(entries), inPack(pack.ID, entries[winner:winner+1]))
	}
}

func racingCounts(t T, stores [2]core.MetaStore) {
	// Each round races to restart the counter that the one before has left.
	for round := range raceRounds {
		got, want := make([]int64, racers), make([]int64, racers)
		must(t, errors.Join(race(func(i int) error {
			count, err := stores[i%2].AddCount(t.Context(), "key", 1, second(0).Add(time.Duration(round)*window), window)
			got[i], want[i] = count.Value, int64(i+1)
			return err
		})...))
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("racing calls saw the values %v, want %v", got, want)
		}
	}
}
