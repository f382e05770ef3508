package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

func newToken() *cobra.Command {
	return newGroup("token", "Let scripts, render nodes and CI use your files over HTTP", newTokenCreate(), newTokenList(), newTokenRevoke())
}

func newTokenCreate() *cobra.Command {
	var wanted api.TokenRequest
	var scope, expires string
	cmd := &cobra.Command{
		Use:   "create --scope read|write",
		Short: "Make a token, and print it once",
		Long: `Makes a token for the header "Authorization: Bearer TOKEN". It reaches the files of
one space, and not your account. Only the token goes to standard output, and it
cannot be shown again.`,
		Example: `  craft-cloud-agent token create --scope read
  craft-cloud-agent token create --scope write --name "render farm" --expires 30d`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) (err error) {
			if wanted.Scope = core.Scope(strings.ToLower(scope)); wanted.Scope != core.ScopeRead && wanted.Scope != core.ScopeWrite {
				return usageError(cmd, errors.New("a token needs --scope read or --scope write"))
			}
			if wanted.ExpiresIn, err = parseLife(expires); err != nil {
				return usageError(cmd, err)
			}
			wanted.NeverExpires = wanted.ExpiresIn == nil
			// A token may be for a space that this machine does not sync.
			if wanted.Space = agent.SpaceName(cmd.Flag(spaceFlag).Value.String()); wanted.Space == "" {
				in, _ := caller{home: home, notes: printer{cmd.ErrOrStderr()}}.chosenOrFirst() // the server's refusal says more
				wanted.Space = cmp.Or(in.Name, api.OwnSpace)
			}
			token, err := home.CreateToken(cmd.Context(), wanted)
			if err != nil {
				return err
			}
			printer{cmd.ErrOrStderr()}.line("Made the %s token %s. Expires: %s. It is shown only this once.", token.Scope, token.ID, expiry(token.Token))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), console.Text(token.Secret))
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&scope, "scope", "", "read, or write, which includes read")
	flags.StringVar(&expires, "expires", fmt.Sprintf("%dd", api.DefaultTokenLife/(24*time.Hour)), "how long it lasts, as in 30d, 12h or never")
	flags.StringVar(&wanted.Name, "name", "", "what lists and the history of files call it (default: token)")
	_ = cmd.RegisterFlagCompletionFunc("scope", cobra.FixedCompletions([]string{"read", "write"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return inSpace("the first", cmd)
}

var (
	lifeForm    = regexp.MustCompile(`^(\d{1,9})([smhdwy])$`)
	unitSeconds = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
)

// parseLife returns seconds, or nil for never.
func parseLife(typed string) (*int64, error) {
	if strings.EqualFold(typed, "never") {
		return nil, nil
	}
	parts := lifeForm.FindStringSubmatch(strings.ToLower(typed))
	if parts == nil {
		return nil, fmt.Errorf("--expires takes a whole number and a unit, as in 90d, 12h or 30m, or never; not %.40q", typed)
	}
	count, err := strconv.ParseInt(parts[1], 10, 64)
	return new(count * unitSeconds[parts[2]]), err
}

func expiry(token api.Token) string {
	switch {
	case token.Expired:
		return "expired"
	case token.Expires.IsZero():
		return "never"
	}
	return localTime(token.Expires)
}

func newTokenList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List your tokens",
		Example: "  craft-cloud-agent token list",
		Args:    noArgs,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, _ []string) error {
			out := printer{cmd.OutOrStdout()}
			all, err := home.Tokens(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(out.w, all)
			case len(all.Tokens) == 0:
				out.line("You have no tokens.")
				return nil
			}
			rows := [][]string{{"ID", "SCOPE", "SPACE", "EXPIRES", "LAST USED", "NAME"}}
			for _, t := range all.Tokens {
				rows = append(rows, []string{t.ID.String(), string(t.Scope), t.Space, expiry(t), localTime(t.LastUsed), t.Name})
			}
			out.table(rows)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func newTokenRevoke() *cobra.Command {
	return &cobra.Command{
		Use:               "revoke ID",
		Short:             "End a token at once",
		Example:           "  craft-cloud-agent token revoke 019a3c5e-7b1d-7f42-9c0a-5d2e8f6b4a17",
		Args:              argsBetween(1, 1, "an ID from `craft-cloud-agent token list`"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withHome(func(cmd *cobra.Command, home agent.Home, args []string) error {
			token, err := home.RevokeToken(cmd.Context(), args[0])
			if err == nil {
				printer{cmd.OutOrStdout()}.line("Revoked the %s token %s (%s).", token.Scope, token.ID, token.Name)
			}
			return err
		}),
	}
}
