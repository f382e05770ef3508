package storetest

import (
	"bytes"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

var receiptPromises = []promise[core.MetaStore]{
	{"a receipt is found in its space until it expires", receiptIsFound},
	{"a receipt takes the place of one with its key", receiptIsReplaced},
	{"a commit that is refused changes no receipt", receiptNeedsItsCommit},
	{"new receipts clear away their space's expired ones, and no others", receiptsAreForgotten},
	{"the largest receipts are kept whole, and exported a few at a time", largestReceipts},
}

func newReceipt(key byte, expires time.Time) core.Receipt {
	request := core.NewID[core.CommitID]()
	return core.Receipt{Key: core.ReceiptKey{31: key}, Request: core.HashBlob(request[:]), Answer: append(request[:], 0, 0xff), Expires: expires}
}

func withReceipt(change core.ChangeSet, receipt core.Receipt) core.ChangeSet {
	change.Receipt = &receipt
	return change
}

// keep makes a commit that has only a receipt.
func (f *fixture) keep(receipt core.Receipt) core.Receipt {
	f.t.Helper()
	must(f.t, f.apply(withReceipt(f.change(), receipt)))
	return receipt
}

func (f *fixture) wantReceipt(now time.Time, want core.Receipt) {
	f.t.Helper()
	got, err := f.store.FindReceipt(f.t.Context(), f.space.ID, want.Key, now)
	must(f.t, err)
	if !bytes.Equal(got.Answer, want.Answer) { // which may be too long to show
		f.t.Errorf("the receipt has another answer, of %d bytes for %d", len(got.Answer), len(want.Answer))
	}
	got.Answer, want.Answer = nil, nil
	wantEqual(f.t, "the receipt", got, want)
}

func (f *fixture) wantNoReceipt(now time.Time, key core.ReceiptKey) {
	f.t.Helper()
	wantError(f.t, "FindReceipt", errorOf(f.store.FindReceipt(f.t.Context(), f.space.ID, key, now)), core.ErrNotFound)
}

func receiptIsFound(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	receipt, file := newReceipt(1, second(60)), f.file(f.space.Root, "a")
	must(t, f.apply(withReceipt(f.change(file), receipt)))
	f.commit()
	f.wantNodes(file)
	f.wantReceipt(second(60).Add(-time.Microsecond), receipt)
	f.wantNoReceipt(second(60), receipt.Key)
	f.wantNoReceipt(second(0), core.ReceiptKey{31: 2})
	f.twin().wantNoReceipt(second(0), receipt.Key)
}

func receiptIsReplaced(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	twin := f.twin()
	twins := twin.keep(newReceipt(1, second(60)))
	empty := newReceipt(1, second(70))
	empty.Answer = nil
	// The first has expired when the second comes, and the others have not.
	for _, receipt := range []core.Receipt{newReceipt(1, second(2)), newReceipt(1, second(90)), empty} {
		f.wantReceipt(second(0), f.keep(receipt))
	}
	twin.wantReceipt(second(0), twins)
}

func receiptNeedsItsCommit(t T, store core.MetaStore) {
	f := newFixture(t, store, "ana")
	f.commit(dir(f.space.Root, "taken"))
	kept := f.keep(newReceipt(1, second(60)))
	behind, lacking, repeated := f.change(), f.change(), f.change()
	behind.Seq--
	lacking.Manifests = []core.BlobID{{1}}
	repeated.Commit = f.space.Head.Commit
	for _, key := range []byte{1, 2} {
		receipt := newReceipt(key, second(90))
		wantError(t, "an old head", f.apply(withReceipt(behind, receipt)), core.ErrStale)
		wantError(t, "a missing manifest", f.apply(withReceipt(lacking, receipt)), core.ErrStale)
		wantError(t, "a taken ID", f.apply(withReceipt(repeated, receipt)), core.ErrExists)
		wantError(t, "a taken slot", f.apply(withReceipt(f.change(dir(f.space.Root, "taken")), receipt)), core.ErrExists)
	}
	f.wantReceipt(second(0), kept)
	f.wantNoReceipt(second(0), core.ReceiptKey{31: 2})
}

func receiptsAreForgotten(t T, store core.MetaStore) {
	const expired = 40
	f, now := newFixture(t, store, "ana"), second(1000)
	twin := f.twin()
	twins, alive := twin.keep(newReceipt(0, now)), f.keep(newReceipt(expired, now.Add(time.Microsecond)))
	for key := range byte(expired) {
		f.keep(newReceipt(key, now))
	}
	for key := range byte(expired / 2) {
		change := withReceipt(f.change(), newReceipt(100+key, second(2000)))
		change.Time = now
		must(t, f.apply(change))
	}
	for key := range byte(expired) {
		f.wantNoReceipt(second(0), core.ReceiptKey{31: key})
	}
	f.wantReceipt(second(0), alive)
	twin.wantReceipt(second(0), twins)
}

func largestReceipts(t T, store core.MetaStore) {
	const count = core.MaxReceipts + 1
	f := newFixture(t, store, "ana")
	for key := range byte(count) {
		receipt := newReceipt(key, second(60))
		receipt.Answer = bytes.Repeat([]byte{key, 0xff}, core.MaxReceiptAnswer/2)
		f.wantReceipt(second(0), f.keep(receipt))
	}
	exported := 0
	for part, err := range store.Export(t.Context()) {
		must(t, err)
		if len(part.Receipts) > core.MaxReceipts {
			t.Errorf("a part of the export has %d receipts", len(part.Receipts))
		}
		for _, receipt := range part.Receipts {
			exported += len(receipt.Answer)
		}
	}
	wantEqual(t, "the bytes of answers exported", exported, count*core.MaxReceiptAnswer)
}
