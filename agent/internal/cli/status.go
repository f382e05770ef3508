package cli

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/agent/control"
	"github.com/craft-cloud/craft-cloud/core/names"
	"github.com/craft-cloud/craft-cloud/engine"
)

func newStatus() *cobra.Command {
	var asJSON, ignored bool
	cmd := &cobra.Command{
		Use:   "status [PATH]",
		Short: "Show whether your work is safe, or how one path stands",
		Long: `Says whether your work is safe, what the agent is doing, and what it skips or waits for.

With a PATH, says whether that is synced, waiting, cloud-only, skipped or ignored, and why.`,
		Example: "  craft-cloud-agent status\n  craft-cloud-agent status renders/frame-12.exr\n  craft-cloud-agent status --ignored",
		Args:    argsBetween(0, 1, "a path that is not empty, or none"),
		RunE: withAgent(func(c caller, args []string) error {
			if len(args) == 0 && !ignored {
				return c.status(asJSON)
			}
			at, err := c.locateOrAll(args, c.chosenOrFirst)
			switch {
			case err != nil:
				return err
			case ignored:
				return c.ignored(at, asJSON)
			}
			return c.explain(at, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&ignored, "ignored", false, "list what is ignored, and by which rule")
	return cmd
}

func (c caller) status(asJSON bool) error {
	s, err := control.Status.Do(c.ctx, c.Conn, "")
	if err != nil {
		return err
	}
	if asJSON {
		for _, one := range s.Spaces {
			c.home.NoteShown(one.Space, one.PendingDeletes)
		}
		return printJSON(c.out.w, s)
	}
	c.out.line("%s", s.Summary)
	if len(s.Spaces) < 2 {
		c.out.condition(s.Condition)
	}
	if s.Warning != "" {
		c.out.field("Warning", "%s", s.Warning)
	}
	if s.Limit > 0 {
		c.out.field("Limit", "%s each way", agent.FormatRate(s.Limit))
	}
	if s.User != "" {
		c.out.field("Account", "%s at %s, on the device %s", s.User, s.Server, s.Device)
	}
	for _, one := range s.Spaces {
		if len(s.Spaces) > 1 {
			c.heading(one.Space, false)
			c.out.line("%s", one.Summary)
			c.out.condition(one.Condition)
		}
		c.folderStatus(one)
	}
	return nil
}

func (p printer) field(name, format string, args ...any) {
	p.line("  %-12s %s", name+":", fmt.Sprintf(format, args...))
}

func (p printer) condition(s agent.Condition) {
	p.field("Agent", "%s", s.State)
	if s.Problem != nil {
		p.field("Problem", "%s", s.Problem.Error())
	}
	if s.Error != "" {
		p.field("Last error", "%s", s.Error)
	}
	if !s.NextTry.IsZero() {
		p.field("Next try", "%s", localTime(s.NextTry))
	}
	if s.Outbox > 0 {
		p.field("Outbox", "%s", english.Plural(s.Outbox, "change", ""))
	}
	if s.Refused != "" {
		p.field("Refused", "the server would not take some saved versions, which are kept in %s", s.Refused)
	}
	if s.Progress != nil {
		for way, pace := range []engine.Pace{s.Progress.Up, s.Progress.Down} {
			if pace.Files > 0 {
				p.field(directionNames[way], "%s", describePace(pace))
			}
		}
	}
	if s.Polling != "" {
		p.line("  Polling for changes, so they are noticed later: %s", s.Polling)
	}
}

func (c caller) folderStatus(s agent.SpaceStatus) {
	if s.ReadOnly {
		c.out.field("Space", "%s, which is live and which you may only read", s.Name)
	} else if s.Live() {
		c.out.field("Space", "%s, which is live", s.Name)
	}
	c.out.field("Folder", "%s (%s synced)", s.Folder, english.Plural(s.Files, "file", ""))
	if !s.LastSynced.IsZero() {
		c.out.field("Last synced", "%s", localTime(s.LastSynced))
	}
	if s.Burst != nil {
		s.Report.Burst = &s.Burst.Burst // in JSON the advice takes its place
	}
	c.cloudOnly(s.Space, s.CloudOnly)
	c.report(s.Space, s.Report)
}

func (c caller) explain(at target, asJSON bool) error {
	why, err := control.Explain.Do(c.ctx, c.Conn, at.onDisk)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(c.out.w, why)
	}
	c.out.line("%s: %s", at, why.State)
	c.out.line("  %s %s.", cmp.Or(string(why.Cause), "It"), why.Reason)
	switch _, name := cmp.Or(why.Cause, why.Path).Split(); {
	case why.State == engine.PathCloudOnly:
		c.out.line("  To get it, run `craft-cloud-agent pin %s`.", at.word())
	case why.Rule == nil, name == names.Private:
	case why.Rule.File == "":
		c.out.line("  To sync it, add the line !%s to a file named %s in its folder or one above.", globSigns.ReplaceAllString(name, `\$0`), names.Rules)
	default:
		c.out.line("  To sync it, change that line, or add the line !%s after it.", globSigns.ReplaceAllString(name, `\$0`))
	}
	return nil
}

// globSigns are those that a name which syncs can hold.
var globSigns = regexp.MustCompile(`[\[\]]`)

func (c caller) ignored(within target, asJSON bool) error {
	list, err := control.Ignored.Do(c.ctx, c.Conn, within.onDisk)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(c.out.w, list)
	case len(list.Ignored) == 0:
		c.out.line("Nothing in %s is ignored.", within)
		return nil
	}
	rows := [][]string{{"IGNORED", "RULE", "FROM"}}
	for _, item := range list.Ignored {
		from := "built in"
		if item.Rule.File != "" {
			from = fmt.Sprintf("%s, line %d", item.Rule.File, item.Rule.Line)
		}
		rows = append(rows, []string{string(item.Path), item.Rule.Pattern, from})
	}
	c.out.table(rows)
	return nil
}
