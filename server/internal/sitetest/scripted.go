package sitetest

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/craft-cloud/craft-cloud/core"
)

// scripted is what scripts leave in a store.
type scripted struct {
	Token   core.Device
	Keys    []core.SSHKey
	Receipt core.Receipt
}

// scriptedOf returns the same values every time, since a backup's fixture holds them.
func scriptedOf(user core.User) scripted {
	created := time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC)
	expires := created.Add(time.Hour)
	return scripted{
		Token: core.Device{
			ID: core.DeviceID{1}, User: user.ID, Name: "farm", Token: core.TokenHash{2}, Created: created, LastUsed: created,
			Access: core.Access{Scope: core.ScopeRead, Space: user.Space, Expires: expires},
		},
		Keys:    []core.SSHKey{{Hash: core.KeyHash{3}, User: user.ID, Public: []byte{0, 0xff}, Name: "laptop", Created: created}},
		Receipt: core.Receipt{Key: core.ReceiptKey{4}, Request: [32]byte{5}, Answer: []byte{0xff, 0}, Expires: expires},
	}
}

// AddScripted gives ana a token, a key, and a commit with a receipt.
func AddScripted(t testing.TB, store core.MetaStore) {
	t.Helper()
	ctx := t.Context()
	ana, err := store.UserByName(ctx, "ana")
	Must(t, err)
	space, err := store.Space(ctx, ana.Space)
	Must(t, err)
	s := scriptedOf(ana)
	Must(t, store.CreateDevice(ctx, s.Token))
	Must(t, store.AddKey(ctx, s.Keys[0]))
	Must(t, store.Apply(ctx, space.ID, core.ChangeSet{
		Commit: core.NewID[core.CommitID](), Seq: space.Head.Seq + 1, Epoch: space.Head.Epoch,
		Time: s.Token.Created, Device: s.Token.ID, Tally: space.Tally, Receipt: &s.Receipt,
	}))
}

// WantScripted fails the test unless the store has all that [AddScripted] adds.
func WantScripted(t testing.TB, store core.MetaStore) {
	t.Helper()
	ctx := t.Context()
	ana, err := store.UserByName(ctx, "ana")
	Must(t, err)
	want, got := scriptedOf(ana), scripted{}
	got.Token, _, err = store.DeviceByToken(ctx, want.Token.Token)
	Must(t, err)
	got.Keys, err = store.Keys(ctx, ana.ID)
	Must(t, err)
	got.Receipt, err = store.FindReceipt(ctx, ana.Space, want.Receipt.Key, want.Token.Created)
	Must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
