package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// printer writes lines in which names and messages from outside stay text.
type printer struct{ w io.Writer }

func (p printer) line(format string, args ...any) {
	fmt.Fprintln(p.w, console.Text(fmt.Sprintf(format, args...)))
}

func (p printer) table(rows [][]string) {
	w := tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = console.Text(cell)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // as for any other line
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// printJSON also escapes what JSON allows and a terminal would act on.
func printJSON[Value any](w io.Writer, value Value) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range string(data) + "\n" {
		if char := string(r); r > '~' && console.Text(char) != char {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteString(char) // Flush reports a failure
		}
	}
	return out.Flush()
}

// listed is the most lines that one list prints.
const listed = 50

func (p printer) list(heading string, count int, item func(i int) string) {
	if count == 0 {
		return
	}
	p.line("")
	p.line("%s", heading)
	for i := range min(count, listed) {
		p.line("  %s", item(i))
	}
	if count > listed {
		p.line("  and %d more, which `craft-cloud-agent status --json` lists", count-listed)
	}
}

func (p printer) paths(heading string, paths []core.Path) {
	p.list(heading, len(paths), func(i int) string { return string(paths[i]) })
}

func (p printer) skips(heading string, skips []engine.Skip) {
	p.list(heading, len(skips), func(i int) string { return string(skips[i].Path) + " " + skips[i].Reason })
}
