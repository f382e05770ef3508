package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

func newRestore() *cobra.Command {
	var as string
	var all bool
	cmd := &cobra.Command{
		Use:   "restore PATH [VERSION]",
		Short: "Bring back an earlier version, or something from the trash",
		Long: `With a VERSION from "history", makes that the file's newest version. What the file
held until now stays in its history.

Without one, takes a file or folder out of the trash. A folder comes back with
what was deleted along with it.

With --as, saves a copy instead and changes nothing else.`,
		Example: `  craft-cloud-agent restore poster.psd 5c1e09ab
  craft-cloud-agent restore poster.psd 5c1e09ab --as ~/Desktop/old-poster.psd
  craft-cloud-agent restore "shot 12"`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch copying := cmd.Flags().Changed("as"); {
			case copying && as == "":
				return usageError(cmd, errors.New("--as needs the path of a new file"))
			case all && (copying || len(args) > 1):
				return usageError(cmd, errors.New("--all is for a folder, and goes with neither VERSION nor --as"))
			}
			return argsBetween(1, 2, "a path, and perhaps a version")(cmd, args)
		},
		RunE: withPast(func(v visit, args []string) error {
			path, err := v.locate(args[0])
			switch {
			case err != nil:
				return err
			case as != "":
				return v.saveCopy(path, args[1:], as)
			case len(args) > 1:
				return v.restoreVersion(path, args[1])
			}
			return v.restoreDeleted(path, all)
		}),
	}
	cmd.Flags().StringVar(&as, "as", "", "save a copy as the new `FILE`, anywhere; without VERSION, of the latest")
	cmd.Flags().BoolVar(&all, "all", false, "for a folder, also bring back what was deleted from it at other times")
	return cmd
}

func (v visit) saveCopy(path core.Path, named []string, as string) error {
	to, err := absolute(as)
	if err != nil {
		return err
	}
	_, versions, err := v.Versions(v.ctx, path)
	if err != nil {
		return err
	}
	version := versions[0]
	if len(named) > 0 {
		if version, err = agent.PickVersion(versions, named[0]); err != nil {
			return err
		}
	}
	if err := v.SaveCopy(v.ctx, version, to); err != nil {
		return err
	}
	v.out.line("Saved the version of %s as %s.", localTime(version.Time), to)
	return nil
}

func (v visit) restoreVersion(path core.Path, name string) error {
	standing, err := v.sendWork()
	if err != nil {
		return err
	}
	found, versions, err := v.Versions(v.ctx, path)
	if err != nil {
		return err
	}
	version, err := agent.PickVersion(versions, name)
	if err != nil {
		return err
	}
	if v.deletedHere(standing, path) {
		return v.approveFirst(standing.PendingDeletes, "restore "+shellWord(v.OnDisk(path))+" "+name)
	}
	done, err := v.Restore(v.ctx, found.Node, version.ID, false)
	if err != nil {
		return err
	}
	v.out.line("Restored %s to its version of %s.", path, localTime(version.Time))
	v.out.newName(path, done)
	return v.receive(done, path)
}

func (v visit) restoreDeleted(path core.Path, all bool) error {
	standing, err := v.sendWork()
	if err != nil {
		return err
	}
	found, err := v.Find(v.ctx, path)
	if err != nil {
		return err
	}
	switch {
	case found.Deleted:
	case v.deletedHere(standing, path):
		return v.restoreAfterApproval(standing.PendingDeletes, path, all)
	case found.Kind == core.KindFile:
		return fmt.Errorf("%s is not in the trash; to go back to an earlier version, add one from `craft-cloud-agent history`", v.OnDisk(path))
	case !all:
		return fmt.Errorf("%s is not in the trash; add --all to bring back all that was deleted from it", v.OnDisk(path))
	}
	done, err := v.Restore(v.ctx, found.Node, core.VersionID{}, all)
	if err != nil {
		return err
	}
	if len(done.Changes) == 0 {
		v.out.line("The trash has nothing from %s.", v.OnDisk(path))
		return nil
	}
	v.out.line("Restored from the trash:")
	if v.out.changes(done); done.Left > 0 {
		v.out.line("The trash still has %s deleted from it at other times. To get those too, run `craft-cloud-agent restore %s --all`.",
			english.Plural(done.Left, "item", ""), shellWord(v.OnDisk(path)))
	}
	return v.receive(done, path)
}

// restoreAfterApproval gives the command that brings back what is deleted or emptied at a path.
func (v visit) restoreAfterApproval(set *engine.DeleteSet, path core.Path, all bool) error {
	command := "restore " + shellWord(v.OnDisk(path))
	switch info, err := os.Lstat(v.OnDisk(path)); {
	case all, err == nil && info.IsDir():
		command += " --all"
	case err == nil:
		_, versions, err := v.Versions(v.ctx, path)
		if err != nil {
			return err
		}
		command += " " + versions[0].ID.String()
	}
	return v.approveFirst(set, command)
}

// newName tells where a file has come back, if its own name was taken.
func (p printer) newName(path core.Path, done api.Outcome) {
	if len(done.Changes) > 0 && !slices.ContainsFunc(done.Changes, func(c api.Change) bool { return c.Path == path }) {
		p.changes(done)
	}
}

func isWithin(path, dir core.Path) bool {
	return dir == "" || strings.HasPrefix(string(path)+"/", string(dir)+"/")
}
