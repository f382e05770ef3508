package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/craft-cloud/craft-cloud/server/internal/audit"
)

// unaudited are the commands that change nothing and copy nothing out. Any other, new ones too, is recorded.
var unaudited = []string{"check", "health", "list", "members", "serve", "show", "test", "usage"}

// auditAll has the commands below parent record themselves when they end.
func (p *program) auditAll(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		p.auditAll(command)
		run := command.RunE
		if run == nil || slices.Contains(unaudited, command.Name()) {
			continue
		}
		command.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			p.record(cmd, args, err != nil)
			return err
		}
	}
}

func (p *program) record(cmd *cobra.Command, args []string, failed bool) {
	cfg, err := p.loadConfig()
	if err != nil {
		return // So the command has reached no data folder.
	}
	event := audit.Event{Action: strings.TrimPrefix(cmd.CommandPath(), programName+" "), Failed: failed, Operator: operator()}
	if !failed { // What was refused may be a secret in the wrong place.
		event.Args = args
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if flag.Name != "config" {
				event.Args = append(event.Args, "--"+flag.Name+"="+flag.Value.String())
			}
		})
	}
	err = audit.In(cfg.DataDir).Record(event)
	if err != nil && (!failed || !errors.Is(err, fs.ErrNotExist)) {
		cmd.PrintErrf("%s: warning: %v\n", programName, err)
	}
}

// operator is who runs this command, looking through sudo.
func operator() string {
	name := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name)
}
