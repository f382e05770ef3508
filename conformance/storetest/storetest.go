// Package storetest checks a [core.MetaStore] or a [core.BlobBackend] against its
// contract. A store's own test is one call:
//
//	func TestConformance(t *testing.T) {
//		storetest.BlobBackend(t, func(t *testing.T) core.BlobBackend { return mystore.New(t.TempDir()) })
//	}
//
// It does not import package testing, so a program can run the suites with a
// [Runner] of its own. No case can cut the power, so none proves durability.
package storetest

import (
	"context"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// T is the part of *testing.T that a case uses, and only from the case's own goroutine.
type T interface {
	Context() context.Context
	Helper()
	Errorf(format string, args ...any)
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Runner is a [T] that runs named cases, as *testing.T does.
type Runner[R any] interface {
	T
	Run(name string, run func(R)) bool
}

// promise is one case, named for what it checks.
type promise[S any] struct {
	name  string
	check func(T, S)
}

// BlobBackend checks a blob store. Each call to open must return an empty one.
func BlobBackend[R Runner[R]](t R, open func(R) core.BlobBackend) {
	for _, p := range backendPromises {
		t.Run(p.name, func(t R) { p.check(t, open(t)) })
	}
}

// MetaStore checks a metadata store. Each call to open must return an empty one,
// which the suite closes.
func MetaStore[R Runner[R]](t R, open func(R) core.MetaStore) {
	all := slices.Concat(generalPromises, accountPromises, keyPromises, applyPromises, receiptPromises, readTreePromises,
		listPromises, waitPromises, indexPromises, switchPromises, historyPromises, placePromises, sweepPromises, packPromises,
		teamPromises, logPromises, leasePromises, counterPromises, exportPromises,
		inOneProcess(racePromises), inOneProcess(upkeepRacePromises))
	for _, p := range all {
		t.Run(p.name, func(t R) {
			store := open(t)
			defer closeStore(t, store)
			p.check(t, store)
		})
	}
}

// SharedMetaStore checks what a metadata store promises to several processes. Each
// call to open must return two stores on one empty database, which the suite closes.
func SharedMetaStore[R Runner[R]](t R, open func(R) [2]core.MetaStore) {
	for _, p := range slices.Concat(sharedPromises, racePromises, upkeepRacePromises) {
		t.Run(p.name, func(t R) {
			stores := open(t)
			defer closeStore(t, stores[0])
			defer closeStore(t, stores[1])
			p.check(t, stores)
		})
	}
}

// SharedBlobBackend checks what a blob store promises to several processes. Each
// call to open must return two backends on one empty store.
func SharedBlobBackend[R Runner[R]](t R, open func(R) [2]core.BlobBackend) {
	t.Run("what one process put or deleted, the other sees at once", func(t R) { objectsAreShared(t, open(t)) })
}

// Process runs a store in a process of its own.
type Process[S any] struct {
	// Start opens the store: an empty one at first, and then the same one again.
	Start func() S
	// Kill ends the process without warning, and returns once it is gone.
	Kill func()
}

// KilledBlobBackend checks what a blob store holds after its process is killed.
func KilledBlobBackend[R Runner[R]](t R, open func(R) Process[core.BlobBackend]) {
	t.Run("a put that is killed is whole or absent, and one that returned lasts", func(t R) { killedPuts(t, open(t)) })
}

// KilledMetaStore checks what a metadata store holds after its process is killed.
func KilledMetaStore[R Runner[R]](t R, open func(R) Process[core.MetaStore]) {
	t.Run("a commit that is killed is whole or absent, and one that returned lasts", func(t R) { killedCommits(t, open(t)) })
}

func closeStore(t T, store core.MetaStore) {
	if err := store.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
}
