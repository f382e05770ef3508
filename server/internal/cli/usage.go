package cli

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
)

func (p *program) userQuotaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "quota NAME SIZE|none",
		Short: "Limit the size of an account's files",
		Long: `Limit the size of an account's files together. Old versions and the trash do not
count. An account that is over its quota loses nothing, but cannot grow.`,
		Example: `  craft-cloud-server user quota bo 50GiB
  craft-cloud-server user quota bo none`,
		Args: twoArgs,
		RunE: p.withUser(func(cmd *cobra.Command, args []string, meta core.MetaStore, user core.User) error {
			quota, err := parseQuota(args[1])
			if err != nil {
				return err
			}
			if err := meta.SetQuota(cmd.Context(), user.Space, quota); err != nil {
				return err
			}
			space, err := meta.Space(cmd.Context(), user.Space)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s's quota is now %s. Their files take %s.\n", user.Name, limit(quota), byteSize(space.Tally.Bytes))
			return nil
		}),
	}
}

func parseQuota(typed string) (int64, error) {
	if strings.EqualFold(typed, "none") {
		return 0, nil
	}
	// The parser would drop a comma, and read 1,5GiB as 15 GiB.
	quota, err := humanize.ParseBytes(typed)
	if err != nil || int64(quota) <= 0 || strings.Contains(typed, ",") {
		return 0, fmt.Errorf("%.40q is not a quota; give a size above zero, such as 500MiB or 1.5TiB, or none for no limit", typed)
	}
	return int64(quota), nil
}

// usageRow's limits are zero where there is none.
type usageRow struct {
	User        string `json:"user,omitempty"`
	Space       string `json:"space,omitempty"` // a live one, in place of User
	Files       int64  `json:"files"`
	Bytes       int64  `json:"bytes"`
	Quota       int64  `json:"quota"`
	StoredBytes int64  `json:"stored_bytes"`
	StoredCap   int64  `json:"stored_cap"`
}

func (r usageRow) cells() []string {
	return []string{holder(r.User, r.Space), humanize.Comma(r.Files), byteSize(r.Bytes), limit(r.Quota), byteSize(r.StoredBytes), limit(r.StoredCap)}
}

func (p *program) usageCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show what each account and live space stores, and its limits",
		Long: `Show what each account and live space stores, and its limits.

SIZE is that of its present files, which QUOTA limits. STORED is what the
blob store holds for it, with old versions and the trash, which CAP limits.`,
		Example: `  craft-cloud-server usage
  craft-cloud-server usage --json`,
		Args: noArgs,
		RunE: p.withMeta(func(cmd *cobra.Command, _ []string, meta core.MetaStore) error {
			cfg, err := p.loadConfig()
			if err != nil {
				return err
			}
			rows, err := usageRows(cmd, meta, int64(cfg.StoredBytesPerUser))
			if err != nil {
				return err
			}
			return printListing(cmd.OutOrStdout(), asJSON, "usage", []string{"USER", "FILES", "SIZE", "QUOTA", "STORED", "CAP"}, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// usageRows has the accounts, and then the live spaces.
func usageRows(cmd *cobra.Command, meta core.MetaStore, storedCap int64) ([]usageRow, error) {
	users, err := meta.Users(cmd.Context())
	if err != nil {
		return nil, err
	}
	spaces, owners := make([]core.Space, len(users)), map[core.SpaceID]string{}
	for i, user := range users {
		if spaces[i], err = meta.Space(cmd.Context(), user.Space); err != nil {
			return nil, err
		}
		owners[user.Space] = user.Name
	}
	live, err := liveSpaces(cmd, meta)
	if err != nil {
		return nil, err
	}
	var rows []usageRow
	for _, space := range append(spaces, live...) {
		stored, err := meta.StoredBytes(cmd.Context(), space.ID)
		if err != nil {
			return nil, err
		}
		rows = append(rows, usageRow{
			User: owners[space.ID], Space: space.Name, Files: space.Tally.Files, Bytes: space.Tally.Bytes, Quota: space.Quota,
			StoredBytes: stored, StoredCap: storedCap,
		})
	}
	return rows, nil
}
