package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usageError(cmd, fmt.Errorf("%s does not take %q", cmd.Name(), args[0]))
	}
	return nil
}

// argsBetween accepts from least to most arguments, none of them empty.
func argsBetween(least, most int, needs string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least, slices.Contains(args, ""):
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), needs))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("%s does not take %q; put quotes around what has spaces in it", cmd.Name(), args[most]))
		}
		return nil
	}
}

// absolute also expands a leading ~, which shells leave alone in quotes and after "=".
func absolute(path string) (string, error) {
	if rest, cut := strings.CutPrefix(path, "~"); cut && (rest == "" || os.IsPathSeparator(rest[0])) {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; write %s in full", err, path)
		}
		path = user + rest
	}
	return agent.Absolute(path)
}
