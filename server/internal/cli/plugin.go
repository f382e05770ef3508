package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/plugintest"
)

func pluginTestCommand() *cobra.Command {
	var (
		test    plugintest.Test
		options []string
		pattern string
	)
	cmd := &cobra.Command{
		Use:   "test meta|blobs [flags] -- COMMAND...",
		Short: "Check that a plugin keeps every promise of a store",
		Long: `Check that a plugin, in any language, keeps every promise of a store. The exit code
is 1 if a case fails. No config file is read.

It is safe on a store in use. A blob plugin is tested below a new key prefix, which is
emptied afterwards. A metadata plugin is asked for a scratch store for each case, and
the test stops if it gets one that is not empty.`,
		Example: `  craft-cloud-server plugin test blobs --option root=/tmp/try -- ./my-plugin
  craft-cloud-server plugin test meta --run 'racing' -- python3 plugin.py`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			suite := map[string]func(plugintest.Test, context.Context) error{"meta": plugintest.Test.Meta, "blobs": plugintest.Test.Blobs}[args[0]]
			if suite == nil {
				return usageError(cmd, fmt.Errorf("a plugin is tested as meta or blobs, not %q", args[0]))
			}
			if test.Timeout <= 0 {
				return usageError(cmd, errors.New("--timeout must be above zero"))
			}
			if test.Only, err = regexp.Compile(pattern); err != nil {
				return usageError(cmd, fmt.Errorf("--run: %w", err))
			}
			if test.Options, err = parseOptions(options); err != nil {
				return usageError(cmd, err)
			}
			test.Command, test.Out = args[1:], cmd.OutOrStdout()
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return suite(test, ctx)
		},
	}
	cmd.Flags().StringArrayVar(&options, "option", nil, "give the plugin an option, as `KEY=VALUE` or KEY_file=FILE")
	cmd.Flags().StringVar(&pattern, "run", "", "run only the cases whose names match the regular expression `PATTERN`")
	cmd.Flags().DurationVar(&test.Timeout, "timeout", 5*time.Minute, "fail a case that takes longer than this")
	return cmd
}

func parseOptions(pairs []string) (config.Options, error) {
	options := config.Options{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, errors.New("--option takes KEY=VALUE")
		}
		if _, twice := options[key]; twice {
			return nil, fmt.Errorf("--option %s is given twice", key)
		}
		options[key] = value
	}
	return options, options.ReadFiles("--option ", ".")
}
