// Package cli is the command line of craft-cloud-server. Results go to standard
// output; logs, prompts and errors go to standard error.
package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

const (
	programName   = "craft-cloud-server"
	defaultConfig = "craft-cloud.toml"
)

// Main runs the command in os.Args and returns the exit code.
func Main() int {
	root := newRoot()
	err := root.Execute()
	if err == nil {
		return 0
	}
	message := err.Error()
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		message = refusal.Message
	}
	root.PrintErrln(programName + ": " + message)
	return 1
}

// program holds the flags that every command has.
type program struct {
	configPath string
}

func newRoot() *cobra.Command {
	p := &program{}
	root := &cobra.Command{
		Use:   programName,
		Short: "Keep the files that Craft Cloud's agents sync, with their history",
		Example: `  craft-cloud-server init --admin ana --listen 0.0.0.0:8420
  craft-cloud-server serve
  craft-cloud-server user add bo`,
		Version:       console.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&p.configPath, "config", defaultConfig, "the config `FILE`")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		p.initCommand(),
		p.serveCommand(),
		p.healthCommand(),
		group("config", "Check the config file", p.configCheckCommand()),
		group("user", "Manage accounts", p.userAddCommand(), p.userListCommand(), p.resetPasswordCommand(),
			p.userDisableCommand(), p.userEnableCommand(), p.userRemoveCommand(), p.userQuotaCommand()),
		group("space", "Manage the live spaces of teams", p.spaceCreateCommand(), p.spaceListCommand(), p.spaceMembersCommand(),
			p.spaceGrantCommand(), p.spaceRevokeCommand(), p.spaceQuotaCommand(), p.spaceMergeCommand(), p.spaceRemoveCommand()),
		p.usageCommand(),
		group("device", "List and revoke signed-in devices", p.deviceListCommand(), p.deviceRevokeCommand()),
		group("token", "List and revoke the tokens of scripts", p.tokenListCommand(), p.tokenRevokeCommand()),
		group("key", "List and remove the SSH keys that can sign in", p.keyListCommand(), p.keyRemoveCommand()),
		group("cert", "Show or replace the TLS certificate", p.certShowCommand(), p.certRotateCommand()),
		p.gcCommand(),
		p.verifyCommand(),
		p.backupCommand(),
		p.restoreCommand(),
		p.resetEpochCommand(),
		p.migrateCommand(),
		group("plugin", "Test a store's plugin", pluginTestCommand()),
	)
	p.auditAll(root)
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.HasSubCommands() {
			// Without these two, cobra would answer a mistyped command with success.
			command.Args = noArgs
			command.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var examples []string
	for _, command := range commands {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	parent := &cobra.Command{Use: name, Short: short, Example: strings.Join(examples, "\n")}
	parent.AddCommand(commands...)
	return parent
}

func noArgs(cmd *cobra.Command, args []string) error {
	return usageError(cmd, cobra.NoArgs(cmd, args))
}

func oneArg(cmd *cobra.Command, args []string) error  { return exactly(1, cmd, args) }
func twoArgs(cmd *cobra.Command, args []string) error { return exactly(2, cmd, args) }

func exactly(n int, cmd *cobra.Command, args []string) error {
	if len(args) != n {
		return fmt.Errorf("usage: %s", cmd.UseLine())
	}
	return nil
}

func usageError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// loadConfig is for a command that may make files in the data folder, as opening a store does.
func (p *program) loadConfig() (config.Config, error) {
	cfg, err := p.readConfig()
	if err != nil {
		return cfg, err
	}
	return cfg, checkOwner(cfg.DataDir)
}

func (p *program) readConfig() (config.Config, error) {
	cfg, err := config.Load(p.configPath)
	if errors.Is(err, fs.ErrNotExist) {
		return cfg, fmt.Errorf("there is no config file %s; name yours with --config, or make one with `%s`",
			p.configPath, p.command("init --admin NAME"))
	}
	return cfg, err
}

// command spells out a command line that uses the same config file.
func (p *program) command(words string) string {
	if p.configPath == defaultConfig {
		return programName + " " + words
	}
	return programName + " " + words + " --config " + shellWord(p.configPath)
}
