package cli

import (
	"github.com/dustin/go-humanize/english"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// report lists what needs the user in a space. The deletions in it are then the ones last shown.
func (c caller) report(in agent.Space, r engine.Report) {
	p := c.out
	c.home.NoteShown(in, r.PendingDeletes)
	if r.StorageFull {
		p.line("")
		p.line("The storage on the server is full, so new and changed files wait. Ask its admin for more room.")
		p.line("Downloads, moves and deletions go on.")
	}
	p.skips("Skipped:", r.Skipped)
	copies, others := byCopy(r.Conflicts)
	p.list("Conflict copies (`craft-cloud-agent conflicts` helps you choose):", len(copies), func(i int) string { return string(copies[i].Path) })
	c.sideless(in, others)
	if set := r.HeldDeletes; set != nil {
		p.paths("Missing here but not deleted elsewhere, as they may only be out of sight:", set.Paths)
		p.paths("They may be behind:", set.Behind)
		p.line("If they are gone for good, run `craft-cloud-agent approve-deletes %s`.", set.Set)
	}
	if set := r.PendingDeletes; set != nil {
		p.paths("Waiting for approval to delete or empty "+english.Plural(len(set.Paths), "file", "")+":", set.Paths)
		p.line("To let them go, run `craft-cloud-agent approve-deletes %s`.", set.Set)
		p.line("To keep the files everywhere, run `craft-cloud-agent reject-deletes%s`.", c.home.Flag(in))
	}
	if burst := c.home.AdviseOn(in, r.Burst); burst != nil {
		p.line("")
		p.line("Many files were overwritten around %s. If that was not meant, this undoes it:", localTime(burst.Time))
		p.line("  %s", burst.Rewind)
		p.line("If it was, this dismisses the notice:")
		p.line("  %s", burst.Dismiss)
	}
}

// cloudOnly says what is not on this disk, and how to get it.
func (c caller) cloudOnly(in agent.Space, paths []core.Path) {
	if len(paths) == 0 {
		return
	}
	c.out.list("Cloud-only, so on the server and not on this disk:", len(paths), func(i int) string { return target{path: paths[i]}.String() })
	c.out.line("To get one, run for example `craft-cloud-agent pin %s`.", console.ShellWord(in.OnDisk(paths[0])))
}
