package oplog

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/weave"
)

var update = flag.Bool("update", false, "rewrite the golden files, which a released format must never need")

// everyKind returns a member who has each kind of op, and a merge, a copy and a cycle.
func everyKind(t testing.TB) *member {
	ana, bo := pair(t, "mkdir x; mkdir y; put f.txt 1,2,3,; put g 0; put h 0; put gone 0")
	ana.run("put f.txt a,2,3,; put g a; put h a; mv x y/x")
	bo.run("put f.txt 1,2,b,; put g b; put h b; mv y x/y; rm gone")
	ana.pull()
	ana.run("rm gCOPY")
	return ana
}

func golden(t *testing.T, name string, records ...[]byte) {
	var got []byte
	for _, record := range records {
		got = append(hex.AppendEncode(got, record), '\n')
	}
	if *update {
		if err := os.WriteFile("testdata/"+name, got, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile("testdata/" + name); err != nil || !slices.Equal(strings.Fields(string(got)), strings.Fields(string(want))) {
		t.Errorf("the format differs from testdata/%s (%v)", name, err)
	}
}

func TestTheFormatsStayAsTheyAre(t *testing.T) {
	ana := everyKind(t)
	var ops [][]byte
	for _, op := range ana.log {
		ops = append(ops, op.Encode())
	}
	golden(t, "ops-1.hex", ops...)
	golden(t, "snapshot-1.hex", ana.Snapshot())
	commit := ana.Frontier().Commit()
	golden(t, "derived-1.hex", commit[:], new(ana.find("h" + copyLabel).ID)[:])
}

func TestANewerFormatIsNamedAsSuch(t *testing.T) {
	_, opErr := Decode([]byte{opFormat + 1})
	_, frameErr := DecodeFrame([]byte{frameFormat + 1})
	_, loadErr := Load(sealed([]byte{snapshotFormat + 1}))
	for _, err := range []error{opErr, frameErr, loadErr} {
		if !errors.Is(err, core.ErrNewerFormat) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOpsThatCouldBeValidNowhere(t *testing.T) {
	ana, _ := pair(t, "put f.txt 1,; put f.txt 2,")
	for name, spoil := range map[string]func(*Op){
		"no such kind":       func(op *Op) { op.Kind = 7 },
		"no node":            func(op *Op) { op.Node = core.NodeID{} },
		"no replica":         func(op *Op) { op.ID.Replica = core.ReplicaID{} },
		"before its dep":     func(op *Op) { op.Deps[0].Counter = op.ID.Counter },
		"a leap":             func(op *Op) { op.ID.Counter += maxLeap },
		"too many deps":      func(op *Op) { op.Deps = slices.Repeat(op.Deps, maxListed+1) },
		"too many runs":      func(op *Op) { op.Content.Weave = slices.Repeat(op.Content.Weave, MaxRuns) },
		"too many bytes":     func(op *Op) { op.Content.Author = strings.Repeat("a", MaxOpBytes) },
		"too long a text":    func(op *Op) { op.Content.Size = weave.MaxBytes + 1 },
		"an empty run":       func(op *Op) { op.Content.Weave[0].Count = 0 },
		"a later op's lines": func(op *Op) { op.Content.Weave[0].Op.Counter = 3 },
		"a seed for no edit": func(op *Op) { op.Kind = SetContent },
		"an edit of no seed": func(op *Op) { op.Content.Seed = core.BlobID{} },
		"the year 10000":     func(op *Op) { op.Content.Time = lastSecond + 1 },
		"a name with a path": func(op *Op) { *op = ana.log[0]; op.To.Name = "../f" },
	} {
		op, err := Decode(ana.log[1].Encode())
		ana.must(err)
		spoil(&op)
		if _, err := Decode(op.Encode()); !errors.Is(err, ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func fullFrame() Frame {
	return Frame{
		Kind: Committed, Replica: core.ReplicaID{1}, At: core.Position{Epoch: core.Epoch{2}, Seq: 3, Commit: core.CommitID{4}, Time: time.UnixMicro(5).UTC()},
		Scope: "write", Merges: Merges{"*.txt"}, Ops: [][]byte{{6}}, Blobs: []core.Blob{{Kind: core.BlobManifest, ID: core.BlobID{7}, Data: []byte{8}}},
		More: true, Digest: Digest{{9}: {10, Hash{11}}}, Op: core.OpID{Counter: 12, Replica: core.ReplicaID{1}}, Reason: ReasonBehind, Message: "13",
	}
}

func TestFramesUpToTheLimits(t *testing.T) {
	want := fullFrame()
	if got, err := DecodeFrame(want.Encode()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for over := range 2 {
		filler := MaxFrameBytes - len((&Frame{Kind: Push}).Encode()) - 4 // its length takes four bytes
		for name, f := range map[string]Frame{
			"ops":      {Ops: make([][]byte, MaxFrameOps+over)},
			"blobs":    {Blobs: make([]core.Blob, maxFrameBlobs+over)},
			"patterns": {Merges: make(Merges, maxMerges+over)},
			"bytes":    {Ops: [][]byte{make([]byte, filler+over)}},
		} {
			f.Kind = Push
			if _, err := DecodeFrame(f.Encode()); (err != nil) != (over > 0) || err != nil && !strings.Contains(err.Error(), name) {
				t.Errorf("%s, %d over the limit: got %v", name, over, err)
			}
		}
	}
}

// frugally fails if reading an input takes more memory than its bytes can account for.
func frugally(t *testing.T, input []byte, read func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(512*len(input)+256<<10) {
		t.Errorf("%d bytes took %d of memory", len(input), used)
	}
}

func FuzzDecode(f *testing.F) {
	ana := everyKind(f)
	for _, op := range ana.log {
		f.Add(op.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var op Op
		var err error
		if frugally(t, data, func() { op, err = Decode(data) }); err != nil {
			return
		}
		if !bytes.Equal(op.Encode(), data) {
			t.Fatal("the op has two forms")
		}
		s := &space{TB: t, texts: ana.texts}
		r := s.replay(slices.DeleteFunc(slices.Clone(ana.log), func(other Op) bool { return other.ID == op.ID }))
		_, _ = r.Receive(op) // it need not fit
		walk(t, r, ana.texts)
		if _, err := Load(r.Snapshot()); err != nil {
			t.Fatal(err)
		}
	})
}

// walk projects a replica, whose texts may be missing, and reads all that it shows.
func walk(t *testing.T, r *Replica, texts shelf) {
	_, _ = r.Project(texts)
	all, manifests := treeOf(r), slices.Collect(r.Manifests())
	for id, n := range all {
		if !all.holds(r.Root(), id) || r.Path(id) == "" || !n.Dir && !slices.Contains(manifests, n.Manifest) {
			t.Fatalf("%v is not in the tree", n)
		}
	}
	for _, c := range r.Conflicts() {
		if _, found := all[c.Node]; !found {
			t.Fatalf("%v is about no node", c)
		}
	}
}

func FuzzDecodeFrame(f *testing.F) {
	f.Add(new(fullFrame()).Encode())
	f.Add((&Frame{Kind: Ping}).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		var err error
		if frugally(t, data, func() { frame, err = DecodeFrame(data) }); err != nil {
			return
		}
		if again, err := DecodeFrame(frame.Encode()); err != nil || !reflect.DeepEqual(again, frame) {
			t.Fatalf("%+v came back as %+v, %v", frame, again, err)
		}
	})
}

func sealed(body []byte) []byte {
	sum := HashOf(body)
	return slices.Concat(body, sum[:])
}

// FuzzLoad puts the checksum right, and varies the nodes apart from the sums, which would take most of its tries.
func FuzzLoad(f *testing.F) {
	ana := everyKind(f)
	snapshot := ana.Snapshot()
	body := snapshot[:len(snapshot)-len(Hash{})]
	sums := bytes.LastIndex(body, ana.sums[ana.join("bo").id].bytes()) + 2*lanes
	f.Add(true, body[sums:])
	f.Add(false, body)
	f.Fuzz(func(t *testing.T, afterSums bool, data []byte) {
		if afterSums {
			data = slices.Concat(body[:sums], data)
		}
		var r *Replica
		var err error
		if frugally(t, data, func() { r, err = Load(sealed(data)) }); err == nil {
			walk(t, r, ana.texts)
		}
	})
}

func TestADamagedSnapshotIsRefused(t *testing.T) {
	snapshot := everyKind(t).Snapshot()
	for i := range snapshot {
		damaged := slices.Clone(snapshot)
		damaged[i] ^= 1
		_, flipped := Load(damaged)
		if _, cut := Load(snapshot[:i]); flipped == nil || cut == nil {
			t.Fatalf("at byte %d: got %v and %v", i, flipped, cut)
		}
	}
}
