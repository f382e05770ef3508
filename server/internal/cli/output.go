package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/platform/console"
)

// row is one item of a listing. Its fields are the JSON form.
type row interface {
	cells() []string
}

// printListing writes a table, or a JSON object that holds the rows under name.
func printListing[R row](out io.Writer, asJSON bool, name string, heading []string, rows []R) error {
	if asJSON {
		return printJSON(out, map[string][]R{name: append([]R{}, rows...)})
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(heading, "\t"))
	for _, r := range rows {
		cells := r.cells()
		for i, cell := range cells {
			cells[i] = console.Text(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func printJSON[V any](out io.Writer, value V) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

func byteSize(n int64) string { return humanize.IBytes(uint64(n)) }

func limit(bytes int64) string {
	if bytes == 0 {
		return "none"
	}
	return byteSize(bytes)
}

// holder names an account or else a live space, in a column that has both.
func holder(user, space string) string { return cmp.Or(user, "space "+space) }

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord makes text one word of a command that is printed to be pasted.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
