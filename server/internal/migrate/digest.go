package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/craft-cloud/craft-cloud/core"
)

// digest stands for an export, whatever the order and the parts that its records come in.
type digest map[string]tally

// tally stands for the records of one kind.
type tally struct {
	count int
	sum   core.BlobID // of their hashes; unlike XOR, a sum tells a repeat from an absence
}

// digestOf reads a whole export, and shows each part to visit.
func digestOf(ctx context.Context, store core.Exports, visit func(core.Records)) (digest, error) {
	d := digest{}
	for part, err := range store.Export(ctx) {
		if err == nil {
			err = d.add(part)
		}
		if err != nil {
			return nil, err
		}
		visit(part)
	}
	return d, nil
}

func (d digest) add(part core.Records) error {
	var none core.SpaceID
	var generation []int64
	if part.Generation != 0 {
		generation = append(generation, part.Generation)
	}
	return errors.Join(
		addAll(d, "generations", none, generation),
		addAll(d, "spaces", none, part.Spaces),
		addAll(d, "users", none, part.Users),
		addAll(d, "devices", none, part.Devices),
		addAll(d, "keys", none, part.Keys),
		addAll(d, "packs", none, part.Packs),
		addAll(d, "commits", part.Space, part.Commits),
		addAll(d, "nodes", part.Space, part.Nodes),
		addAll(d, "history", part.Space, part.History),
		addAll(d, "versions", part.Space, part.Versions),
		addAll(d, "blobs", part.Space, part.Blobs),
		addAll(d, "checkpoints", part.Space, part.Checkpoints),
		addAll(d, "receipts", part.Space, part.Receipts),
		addAll(d, "members", none, part.Members),
		addAll(d, "replicas", none, part.Replicas),
		addAll(d, "former devices", none, part.FormerDevices),
		addAll(d, "ops", part.Space, part.Ops),
		addAll(d, "frontiers", part.Space, part.Frontiers),
	)
}

func addAll[R any](d digest, kind string, space core.SpaceID, records []R) error {
	t := d[kind]
	for _, record := range records {
		text, err := json.Marshal(record)
		if err != nil {
			return err
		}
		carry := 0
		for i, b := range core.HashBlob(append(text, space[:]...)) {
			carry += int(t.sum[i]) + int(b)
			t.sum[i], carry = byte(carry), carry>>8
		}
		t.count++
	}
	d[kind] = t
	return nil
}

func (d digest) records() (count int) {
	for _, t := range d {
		count += t.count
	}
	return count - d["generations"].count
}

// differences names the kinds of record in which other is not the same as d.
func (d digest) differences(other digest) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(kind string) bool { return d[kind] == other[kind] })
}
