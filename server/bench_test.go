package server_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

func BenchmarkCommitOfManyFiles(b *testing.B) {
	ana := newRig(b).newUser("ana")
	content := manifestOf()
	ana.upload(content).is(http.StatusNoContent)
	ops := make([]api.Op, api.MaxCommitOps)
	for round := 0; b.Loop(); round++ {
		for i := range ops {
			ops[i] = ana.create(fmt.Sprint(round, "-", i), content)
		}
		ana.commit(ops...).is(http.StatusOK)
	}
}

func BenchmarkBatchOfSmallFiles(b *testing.B) {
	ana := newRig(b).newUser("ana")
	for round := uint64(0); b.Loop(); round++ {
		var batch []core.Blob
		for i := range uint64(1000) {
			c := blob(core.BlobChunk, binary.BigEndian.AppendUint64(make([]byte, 1<<10), round<<32|i))
			batch = append(batch, c, manifestOf(c))
		}
		ana.upload(batch...).is(http.StatusNoContent)
	}
}

func BenchmarkRewind(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count, " files"), func(b *testing.B) {
			ana := newRig(b).newUser("ana")
			files := ana.createFiles(count, "good")
			back := ana.checkpoint("good").Name
			ana.overwrite(files, "scrambled")
			for b.Loop() {
				outcome := decode[api.Outcome](ana.post("rewind", api.Rewind{Checkpoint: back}))
				if back = outcome.Undo; outcome.Counts[api.ChangeReverted] != count {
					b.Fatal(outcome.Counts)
				}
			}
		})
	}
}
