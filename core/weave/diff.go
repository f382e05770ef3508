package weave

import (
	"cmp"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// diff returns what has changed, in order. The library's search gives up after about a
// hundred lines, so it is run between the lines that are plainly the same in both texts.
func diff(before, after []string) (changes []lcs.Diff) {
	from := pair{}
	for _, to := range append(anchors(before, after), pair{len(before), len(after)}) {
		if a, b := before[from.before:to.before], after[from.after:to.after]; !slices.Equal(a, b) {
			for _, d := range lcs.DiffLines(a, b) {
				changes = append(changes, lcs.Diff{
					Start: from.before + d.Start, End: from.before + d.End,
					ReplStart: from.after + d.ReplStart, ReplEnd: from.after + d.ReplEnd,
				})
			}
		}
		from = pair{to.before + 1, to.after + 1}
	}
	return changes
}

// pair is a line's index in each text.
type pair struct{ before, after int }

// anchors returns the most lines that each text has just once, and in the same order.
func anchors(before, after []string) []pair {
	inBefore, inAfter := uniqueLines(before), uniqueLines(after)
	type link struct {
		pair
		previous *link
	}
	var ends []*link // of the best chain of each length
	for i, line := range before {
		j, shared := inAfter[line]
		if !shared || j < 0 || inBefore[line] < 0 {
			continue
		}
		length, _ := slices.BinarySearchFunc(ends, j, func(end *link, j int) int { return cmp.Compare(end.after, j) })
		next := &link{pair: pair{i, j}}
		if length > 0 {
			next.previous = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, nil)
		}
		ends[length] = next
	}
	if len(ends) == 0 {
		return nil
	}
	var chain []pair
	for l := ends[len(ends)-1]; l != nil; l = l.previous {
		chain = append(chain, l.pair)
	}
	slices.Reverse(chain)
	return chain
}

// uniqueLines gives each line's index, or -1 if it is there more than once.
func uniqueLines(lines []string) map[string]int {
	index := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, repeated := index[line]; repeated {
			i = -1
		}
		index[line] = i
	}
	return index
}
