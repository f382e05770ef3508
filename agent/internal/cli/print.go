package cli

import (
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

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

var plainWord = regexp.MustCompile(`^[\w./:+-]+$`)

// shellWord writes text so that it can be pasted into a command.
func shellWord(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case runtime.GOOS == "windows":
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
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

// burstAdvice is a burst, with the commands that end it.
type burstAdvice struct {
	engine.Burst
	Rewind  string `json:"rewind"`
	Dismiss string `json:"dismiss"`
}

func adviseOn(burst *engine.Burst) *burstAdvice {
	if burst == nil {
		return nil
	}
	name := shellWord(burst.Checkpoint)
	return &burstAdvice{*burst, "craft-cloud-agent rewind --to " + name, "craft-cloud-agent checkpoint --delete " + name}
}

func (p printer) report(r engine.Report) {
	if r.StorageFull {
		p.line("")
		p.line("The account's storage on the server is full, so new and changed files wait. Ask its admin for more room.")
		p.line("Downloads, moves and deletions go on.")
	}
	p.skips("Skipped:", r.Skipped)
	p.list("Conflict copies (keep, rename or delete them like any file):", len(r.Conflicts), func(i int) string { return string(r.Conflicts[i].Path) })
	if set := r.HeldDeletes; set != nil {
		p.paths("Missing here but not deleted elsewhere, as they may only be out of sight:", set.Paths)
		p.paths("They may be behind:", set.Behind)
		p.line("If they are gone for good, run `craft-cloud-agent sync --approve-deletes=%s`.", set.Set)
	}
	if set := r.PendingDeletes; set != nil {
		p.paths("Waiting for approval to delete or empty "+english.Plural(len(set.Paths), "file", "")+":", set.Paths)
		p.line("Check the list, then run `craft-cloud-agent sync --approve-deletes=%s`.", set.Set)
	}
	if burst := adviseOn(r.Burst); burst != nil {
		p.line("")
		p.line("Many files were overwritten around %s. If that was not meant, this undoes it:", localTime(burst.Time))
		p.line("  %s", burst.Rewind)
		p.line("If it was, this dismisses the notice:")
		p.line("  %s", burst.Dismiss)
	}
}
