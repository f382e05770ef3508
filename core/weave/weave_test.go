package weave

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

func op(counter, author int) core.OpID {
	return core.OpID{Counter: int64(counter), Replica: core.ReplicaID{byte(author + 1)}}
}

func edit(t testing.TB, text Text, saved string, id core.OpID) Text {
	t.Helper()
	edited, err := text.Edit([]byte(saved), id)
	if err = errors.Join(err, edited.Check()); err != nil {
		t.Fatalf("%.200q to %.200q: %v", text.Data, saved, err)
	}
	return edited
}

func merge(t testing.TB, texts ...Text) (Text, bool) {
	t.Helper()
	merged, overlap, err := Merge(texts)
	if err = errors.Join(err, merged.Check()); err != nil {
		t.Fatal(err)
	}
	return merged, overlap
}

func concurrently(t testing.TB, seed string, saves ...string) (string, bool) {
	t.Helper()
	var texts []Text
	for i, saved := range saves {
		texts = append(texts, edit(t, Seed([]byte(seed)), saved, op(1, i)))
	}
	merged, overlap := merge(t, texts...)
	return string(merged.Data), overlap
}

func TestMerge(t *testing.T) {
	const bom = "\ufeff"
	for name, c := range map[string]struct {
		seed    string
		saves   []string
		want    string
		overlap bool
	}{
		"separate edits":             {"a\nb\nc\n", []string{"A\nb\nc\n", "a\nb\nC\n"}, "A\nb\nC\n", false},
		"an insert and a delete":     {"a\nb\nc\n", []string{"0\na\nb\nc\n", "a\nb\n"}, "0\na\nb\n", false},
		"the same line":              {"a\nb\nc\n", []string{"a\n1\nc\n", "a\n2\nc\n"}, "a\n2\n1\nc\n", true},
		"inserts at one place":       {"a\n", []string{"a\n1\n1\n", "a\n2\n2\n"}, "a\n2\n2\n1\n1\n", true},
		"an edit of a deleted line":  {"a\nb\nc\n", []string{"a\nc\n", "a\nB\nc\n"}, "a\nB\nc\n", true},
		"the same delete":            {"a\nb\nc\nd\n", []string{"a\nc\nd\n", "a\nc\nD\n"}, "a\nc\nD\n", false},
		"the same edit":              {"a\nb\nc\nd\n", []string{"a\nB\nc\nd\n", "a\nB\nc\nD\n"}, "a\nB\nc\nD\n", false},
		"the same edit by two of 3":  {"a\nb\nc\n", []string{"A\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n"}, "A\nb\nC\n", false},
		"the same edit, and another": {"a\n", []string{"1\n", "2\n", "1\n"}, "1\n2\n", true},
		"CRLF":                       {"a\r\nb\r\nc\r\n", []string{"A\r\nb\r\nc\r\n", "a\r\nb\r\nC\n"}, "A\r\nb\r\nC\n", false},
		"no final newline":           {"a\nb\nc", []string{"A\nb\nc", "a\nb\nC"}, "A\nb\nC", false},
		"a final newline added":      {"a\nb\nc", []string{"a\nb\nc\n", "A\nb\nc"}, "A\nb\nc\n", false},
		"a final newline removed":    {"a\nb\nc\n", []string{"a\nb\nc", "A\nb\nc\n"}, "A\nb\nc", false},
		"both add to an open line":   {"a\r\nb", []string{"a\r\nb\r\n1", "a\r\nb\r\n2"}, "a\r\nb\r\n2\r\n1", true},
		"a BOM stays in front":       {bom + "a\n", []string{bom + "1\na\n", bom + "2\na\n"}, bom + "2\n1\na\n", true},
		"a BOM added":                {"a\nb\nc\n", []string{bom + "a\nb\nc\n", "a\nb\nC\n"}, bom + "a\nb\nC\n", false},
		"a BOM removed":              {bom + "a\nb\nc\n", []string{"a\nb\nc\n", bom + "a\nb\nC\n"}, "a\nb\nC\n", false},
		"only a BOM":                 {bom, []string{bom + "a", bom}, bom + "a", false},
		"an empty seed":              {"", []string{"1", "2"}, "2\n1", true},
		"emptied":                    {"a\nb\n", []string{"", "a\n"}, "", false},
	} {
		if got, overlap := concurrently(t, c.seed, c.saves...); got != c.want || overlap != c.overlap {
			t.Errorf("%s: got %q, %t; want %q, %t", name, got, overlap, c.want, c.overlap)
		}
	}
}

func TestAnOverlapThatWasResolvedStaysSo(t *testing.T) {
	seed := Seed([]byte("a\nb\nc\n"))
	ana, bo := edit(t, seed, "1\nb\nc\n", op(1, 0)), edit(t, seed, "2\nb\nc\n", op(1, 1))
	both, _ := merge(t, ana, bo)
	merged, overlap := merge(t, edit(t, both, "3\nb\nc\n", op(2, 1)), edit(t, ana, "1\nb\nC\n", op(2, 0)))
	if string(merged.Data) != "3\nb\nC\n" || overlap {
		t.Errorf("got %q, %t", merged.Data, overlap)
	}
}

func TestMergesInEitherOrderDropTheSameRepeat(t *testing.T) {
	seed := Seed([]byte("a\n"))
	ana, bo := edit(t, seed, "a\nx\n", op(1, 0)), edit(t, seed, "a\nx\n", op(1, 1))
	one, _ := merge(t, ana, bo)
	other, _ := merge(t, bo, ana)
	if merged, overlap := merge(t, one, other); string(merged.Data) != "a\nx\n" || overlap {
		t.Errorf("got %q, %t", merged.Data, overlap)
	}
}

// history is random edits and merges, each of any texts so far.
type history struct {
	texts   []Text
	written map[string]bool // false once anyone has deleted such a line
}

func randomHistory(t *testing.T, r *rand.Rand, newLine func(step int) string) history {
	h := history{texts: []Text{Seed([]byte("s1\ns2\r\ns3\n"))}, written: map[string]bool{}}
	latest := []int{0}
	for step := range 30 {
		i, j := r.IntN(len(h.texts)), r.IntN(len(h.texts))
		text, counter := h.texts[i], latest[i]+1
		if r.IntN(2) == 0 {
			text, _ = merge(t, text, h.texts[j])
			counter = max(counter, latest[j]+1)
		}
		saved := lines(text.Data)
		for n := range 1 + r.IntN(2) {
			at, line := r.IntN(len(saved)+1), newLine(2*step+n)
			if _, known := h.written[line]; !known {
				h.written[line] = true
			}
			saved = slices.Insert(saved, at, line)
			if at = r.IntN(3 * len(saved)); at < len(saved) {
				h.written[saved[at]] = false
				saved = slices.Delete(saved, at, at+1)
			}
		}
		h.texts, latest = append(h.texts, edit(t, text, strings.Join(saved, ""), op(counter, step))), append(latest, counter)
	}
	return h
}

func TestAnyOrderOfMergesGivesOneText(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		h := randomHistory(t, r, func(step int) string { return fmt.Sprintln(step) })
		want, _ := merge(t, h.texts...)
		for pool := slices.Clone(h.texts); len(pool) > 1; {
			r.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
			some := 2 + r.IntN(min(len(pool)-1, 3))
			pool[some-1], _ = merge(t, pool[:some]...)
			if pool = pool[some-1:]; len(pool) == 1 && string(pool[0].Data) != string(want.Data) {
				t.Fatalf("seed %d: got %q, want %q", seed, pool[0].Data, want.Data)
			}
		}
		for line, kept := range h.written {
			if has := slices.Contains(lines(want.Data), line); kept && !has {
				t.Fatalf("seed %d: %q is lost from %q", seed, line, want.Data)
			}
		}
	}
}

func TestRepeatedLinesMergeAlikeInAnyOrderAndAreNotLost(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		h := randomHistory(t, r, func(int) string { return fmt.Sprintln(r.IntN(3)) })
		texts := h.texts[r.IntN(len(h.texts)):]
		want, wantOverlap := merge(t, texts...)
		r.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		if got, overlap := merge(t, texts...); !reflect.DeepEqual(got, want) || overlap != wantOverlap {
			t.Fatalf("seed %d: got %q, want %q", seed, got.Data, want.Data)
		}
		// Authors who only add, and often the same line at the same place.
		added := []Text{Seed([]byte("s\n"))}
		for step := range 12 {
			text, _ := merge(t, added[r.IntN(len(added))], added[r.IntN(len(added))])
			if line := fmt.Sprintln(r.IntN(3)); !strings.Contains(string(text.Data), line) {
				text = edit(t, text, "s\n"+line+string(text.Data[2:]), op(step+1, 0))
			}
			added = append(added, text)
		}
		all, _ := merge(t, added...)
		for _, text := range added {
			if slices.ContainsFunc(lines(text.Data), func(line string) bool { return !slices.Contains(lines(all.Data), line) }) {
				t.Fatalf("seed %d: %q lacks a line of %q", seed, all.Data, text.Data)
			}
		}
	}
}

func TestASaveMergedWithWhatItWasMadeFromKeepsItsBytes(t *testing.T) {
	parts := []string{"a", "b", "\n", "\n", "\r\n", "\r"}
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 2))
		var data [2]string
		for i := range data {
			for range r.IntN(6) * int(1+seed%100/99*200) { // some are more than the diff searches
				data[i] += parts[r.IntN(len(parts))]
			}
			if data[i] != "" && r.IntN(3) == 0 {
				data[i] = "\ufeff" + data[i] + "."
			}
		}
		if got, overlap := concurrently(t, data[0], data[0], data[1]); got != data[1] || overlap {
			t.Fatalf("seed %d: %q saved as %q merged to %q, %t", seed, data[0], data[1], got, overlap)
		}
	}
}

func TestScatteredEditsMergeToTheExpectedText(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 3))
		var before, want string
		saves := make([]string, 3)
		for i := range 1200 {
			old, by := fmt.Sprintf("old %d\n", i), r.IntN(len(saves))
			changed, rest := []string{"", "new " + old, old + "after " + old}[r.IntN(3)], fmt.Sprintf("same %d\n}\n\n", i)
			before, want = before+old+rest, want+changed+rest
			for author := range saves {
				saves[author] += map[bool]string{true: changed, false: old}[author == by] + rest
			}
		}
		if got, overlap := concurrently(t, before, saves...); got != want || overlap {
			t.Fatalf("seed %d: as expected: %t, overlap: %t", seed, got == want, overlap)
		}
	}
}

// Work that grew with the square of these would not end.
func TestTheLargestTexts(t *testing.T) {
	var short strings.Builder
	for i := 0; short.Len() < MaxBytes-100; i++ {
		fmt.Fprintf(&short, "%x\n", i)
	}
	for name, seed := range map[string]string{"empty": strings.Repeat("\n", MaxBytes-100), "alternating": strings.Repeat("a\nb\n", MaxBytes/4-25), "short": short.String()} {
		if got, overlap := concurrently(t, seed, "first\n"+seed, seed+"last\n"); got != "first\n"+seed+"last\n" || overlap {
			t.Errorf("%s lines: wrong, or overlap: %t", name, overlap)
		}
		reversed := lines([]byte(seed))
		slices.Reverse(reversed)
		saved := strings.ReplaceAll(strings.Join(reversed, ""), "a\nb\na\n", "a\n")
		if got, _ := concurrently(t, seed, seed, saved); got != saved {
			t.Errorf("%s lines, reversed: wrong", name)
		}
	}
}

func TestWeavesThatNoEditMadeStillMerge(t *testing.T) {
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 4))
		texts := make([]Text, MaxTexts)
		for i := range texts {
			for range 1024 {
				run := Run{Op: op(r.IntN(1+int(seed)*9), 0), Start: r.IntN(4), Count: 1 + r.IntN(3)}
				if r.IntN(2) == 0 {
					run.Deleter, run.Count = op(99, r.IntN(64)), run.Count*r.IntN(MaxBytes/4)+1
				} else {
					texts[i].Data = append(texts[i].Data, strings.Repeat("x\n", run.Count)...)
				}
				texts[i].Weave = append(texts[i].Weave, run)
			}
		}
		if merged, _ := merge(t, texts...); len(merged.Weave) > MaxTexts*1024 {
			t.Errorf("seed %d: the merge has %d runs, more than went in", seed, len(merged.Weave))
		}
	}
}

func TestAWeaveMustDescribeItsText(t *testing.T) {
	for _, w := range []Weave{nil, {{Count: 2}}, {{Count: 1}, {}}, {{Count: 2}, {Count: -1}}, {{Start: -1, Count: 1}}, {{Start: MaxBytes, Count: 1}}} {
		text := Text{w, []byte("a\n")}
		_, editErr := text.Edit(nil, op(1, 0))
		if _, _, err := Merge([]Text{text}); !errors.Is(err, ErrMismatch) || !errors.Is(editErr, ErrMismatch) {
			t.Errorf("%v: got %v and %v", w, err, editErr)
		}
	}
	if _, _, err := Merge(make([]Text, MaxTexts+1)); err == nil {
		t.Error("too many texts were merged")
	}
}
