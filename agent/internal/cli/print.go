package cli

import (
	"fmt"
	"io"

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

func (p printer) report(r engine.Report) {
	p.list("Skipped:", len(r.Skipped), func(i int) string { return string(r.Skipped[i].Path) + " " + r.Skipped[i].Reason })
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
}
