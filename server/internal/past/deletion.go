package past

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// One large delete arrives as several commits of one device, all but the last of them full.
const (
	// fullCommit is far below the most operations in a commit, as some nodes may have changed again.
	fullCommit = 200
	commitGap  = 5 * time.Minute
)

// deletions counts what one commit deleted below a folder, and is still in the trash.
type deletions struct{ nodes, files int }

// chooseDeletions adds to now the deleted nodes that come back with a folder, and returns them with
// the number of all that are inside it. It counts first, so that a refusal costs no memory.
func (r Reader) chooseDeletions(ctx context.Context, now *tree, folder *core.Node, inside func(*core.Node) bool, all bool) (chosen []*core.Node, total int, err error) {
	scanInside := func(after int64, visit func(core.Node)) error {
		return r.scan(ctx, deletedAfter(after), func(page []core.Node) error {
			if err := r.loadAbove(ctx, now, page); err != nil {
				return err
			}
			for i, n := range page {
				if inside(&page[i]) {
					visit(n)
				}
			}
			return nil
		})
	}
	bySeq := map[int64]deletions{}
	err = scanInside(0, func(n core.Node) {
		count := bySeq[n.Seq]
		if count.nodes++; n.Kind == core.KindFile {
			count.files++
		}
		bySeq[n.Seq] = count
		total++
	})
	if err == nil && !all {
		err = r.keepLastDelete(ctx, bySeq, folder.Seq)
	}
	if err != nil || len(bySeq) == 0 {
		return nil, total, err
	}
	nodes := 0
	for _, count := range bySeq {
		nodes += count.nodes
	}
	if err := checkSize(nodes); err != nil {
		return nil, 0, err
	}
	err = scanInside(slices.Min(slices.Collect(maps.Keys(bySeq)))-1, func(n core.Node) {
		if _, wanted := bySeq[n.Seq]; wanted {
			chosen = append(chosen, now.add(n))
		}
	})
	return chosen, total, err
}

// keepLastDelete narrows a folder's deletions to those that went with it, in the commit numbered
// seq and those that led up to it. If no file did, it keeps the latest delete before that too.
func (r Reader) keepLastDelete(ctx context.Context, bySeq map[int64]deletions, seq int64) error {
	if len(bySeq) == 0 {
		return nil
	}
	seqs := slices.Sorted(maps.Keys(bySeq))
	kept := map[int64]bool{}
	if err := r.traceDelete(ctx, kept, seq, seqs[0]); err != nil {
		return err
	}
	hasFiles := func(seq int64) bool { return bySeq[seq].files > 0 }
	if !slices.ContainsFunc(seqs, func(seq int64) bool { return kept[seq] && hasFiles(seq) }) {
		for _, latest := range slices.Backward(seqs) {
			if kept[latest] = true; hasFiles(latest) {
				if err := r.traceDelete(ctx, kept, latest, seqs[0]); err != nil {
					return err
				}
				break
			}
		}
	}
	maps.DeleteFunc(bySeq, func(seq int64, _ deletions) bool { return !kept[seq] })
	return nil
}

// traceDelete adds to seqs the commits of the delete that ended with last, back to oldest.
func (r Reader) traceDelete(ctx context.Context, seqs map[int64]bool, last, oldest int64) error {
	seqs[last] = true
	next, err := r.commit(ctx, last)
	if err != nil {
		return err
	}
	for end := last - 1; end >= oldest; end -= core.MaxRecords {
		records, err := r.commitsUpTo(ctx, end)
		if err != nil {
			return err
		}
		for _, record := range slices.Backward(records) {
			if record.Seq < oldest || next.Time.Sub(record.Time) > commitGap {
				return nil
			}
			if record.Device != next.Device {
				continue
			}
			if full, err := r.wasFull(ctx, record.Seq); err != nil || !full {
				return err
			}
			seqs[record.Seq], next = true, record
		}
	}
	return nil
}

func (r Reader) wasFull(ctx context.Context, seq int64) (bool, error) {
	query := changedAfter(seq - 1)
	query.Limit = fullCommit
	page, err := r.store.ListNodes(ctx, r.space.ID, query)
	return len(page.Nodes) == fullCommit && page.Nodes[fullCommit-1].Seq == seq, err
}
