package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
)

type deviceRow struct {
	ID       core.DeviceID `json:"id"`
	User     string        `json:"user"`
	Name     string        `json:"name"`
	Created  time.Time     `json:"created"`
	LastUsed time.Time     `json:"last_used"`
}

func (r deviceRow) cells() []string {
	return []string{r.ID.String(), r.User, r.Name, localTime(r.Created), localTime(r.LastUsed)}
}

func (p *program) deviceListCommand() *cobra.Command {
	return listByUser(p, "device", []string{"ID", "USER", "NAME", "SIGNED IN", "LAST USED"}, (*auth.Accounts).Devices,
		func(user core.User, d core.Device) deviceRow {
			return deviceRow{ID: d.ID, User: user.Name, Name: d.Name, Created: d.Created, LastUsed: d.LastUsed}
		})
}

// listByUser makes the list command of something that accounts have.
func listByUser[T any, R row](p *program, noun string, heading []string,
	list func(*auth.Accounts, context.Context, core.User) ([]T, error), toRow func(core.User, T) R,
) *cobra.Command {
	var asJSON bool
	var only string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List every account's " + noun + "s",
		Example: fmt.Sprintf("  %s %s list\n  %[1]s %s list --user bo --json", programName, noun),
		Args:    noArgs,
		RunE: p.withMeta(func(cmd *cobra.Command, _ []string, meta core.MetaStore) error {
			users, err := p.chooseUsers(cmd.Context(), meta, only)
			if err != nil {
				return err
			}
			accounts := auth.New(meta, auth.DefaultCost)
			var rows []R
			for _, user := range users {
				items, err := list(accounts, cmd.Context(), user)
				if err != nil {
					return err
				}
				for _, item := range items {
					rows = append(rows, toRow(user, item))
				}
			}
			return printListing(cmd.OutOrStdout(), asJSON, noun+"s", heading, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&only, "user", "", "list only the "+noun+"s of `NAME`")
	return cmd
}

func (p *program) chooseUsers(ctx context.Context, accounts core.Accounts, only string) ([]core.User, error) {
	if only == "" {
		return accounts.Users(ctx)
	}
	user, err := p.findUser(ctx, accounts, only)
	return []core.User{user}, err
}

func (p *program) deviceRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke ID",
		Short:   "Sign a device out at once; the files on it stay",
		Example: "  craft-cloud-server device revoke 019a3c5e-7b1d-7f42-9c0a-5d2e8f6b4a17",
		Args:    oneArg,
		RunE: p.withMeta(func(cmd *cobra.Command, args []string, meta core.MetaStore) error {
			unknown := fmt.Errorf("no signed-in device has the ID %q; `%s` shows the IDs", args[0], p.command("device list"))
			var id core.DeviceID
			if id.UnmarshalText([]byte(args[0])) != nil {
				return unknown
			}
			if err := meta.RevokeDevice(cmd.Context(), id, time.Now()); errors.Is(err, core.ErrNotFound) {
				return unknown
			} else if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Revoked the device %s.\n", id)
			return nil
		}),
	}
}
