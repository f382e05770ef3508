package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/platform/console"
	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

// certReport is the JSON form of `cert show`.
type certReport struct {
	Source      string    `json:"source"`
	File        string    `json:"file,omitempty"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	Names       []string  `json:"names,omitempty"`
	Issuer      string    `json:"issuer,omitempty"`
	SelfSigned  bool      `json:"self_signed"`
	NotBefore   time.Time `json:"not_before,omitzero"`
	NotAfter    time.Time `json:"not_after,omitzero"`
	Warning     string    `json:"warning,omitempty"`
}

var certSources = map[config.Transport]string{
	config.PlainHTTP: "none", config.OwnCertificate: "own", config.GivenCertificate: "given", config.ACMECertificate: "acme",
}

func (p *program) certShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Show the certificate's fingerprint, names and dates, and how agents sign in",
		Example: `  craft-cloud-server cert show
  craft-cloud-server cert show --json`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.readConfig()
			if err != nil {
				return err
			}
			pair, err := p.loadCertificate(cfg)
			if err != nil {
				return err
			}
			report, out := reportCertificate(cfg, pair), cmd.OutOrStdout()
			if asJSON {
				return printJSON(out, report)
			}
			if err := report.print(out); err != nil {
				return err
			}
			_, err = fmt.Fprintf(out, "%s\n  %s\n", signInAdvice(cfg, pair), loginCommand(cfg, pair, "NAME"))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func reportCertificate(cfg config.Config, pair *certificates.Pair) certReport {
	report := certReport{Source: certSources[cfg.Transport()]}
	if pair == nil {
		return report
	}
	leaf := pair.Leaf
	report.File, report.Fingerprint, report.Names = certificates.Path(cfg), pair.Fingerprint(), leaf.DNSNames
	for _, address := range leaf.IPAddresses {
		report.Names = append(report.Names, address.String())
	}
	report.Issuer, report.SelfSigned = leaf.Issuer.String(), pair.SelfSigned()
	report.NotBefore, report.NotAfter = leaf.NotBefore, leaf.NotAfter
	if err := pair.CheckDates(time.Now()); err != nil {
		report.Warning = err.Error() + "; " + certificates.Remedy(cfg, pair)
	}
	return report
}

func (r certReport) print(out io.Writer) error {
	if r.Fingerprint == "" {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range [][2]string{
		{"Fingerprint", r.Fingerprint},
		{"Source", r.Source},
		{"File", r.File},
		{"Names", strings.Join(r.Names, ", ")},
		{"Issuer", r.Issuer},
		{"Valid", localTime(r.NotBefore) + " to " + localTime(r.NotAfter)},
		{"Warning", r.Warning},
	} {
		if line[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", line[0], console.Text(line[1]))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func signInAdvice(cfg config.Config, pair *certificates.Pair) string {
	switch {
	case cfg.BehindProxy:
		return "Agents see the proxy's certificate, which this server does not know. They sign in with:"
	case cfg.Transport() == config.PlainHTTP:
		return "There is no certificate: the server speaks plain HTTP, to this machine alone. Sign in with:"
	case pair == nil:
		return "No certificate has been issued yet. serve asks for one, and logs any failure. Then sign in with:"
	case pair.SelfSigned():
		return "It is self-signed, so agents pin it:"
	default:
		return "Agents trust it through its issuer. Give no --fingerprint, as a pin would break at each renewal:"
	}
}

func (p *program) certRotateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rotate",
		Short: "Replace the server's self-signed certificate and its key",
		Long: `Replace the server's self-signed certificate and its key, as after a leak.

Every agent then stops until it signs in again with the new fingerprint, and
loses nothing. A running server shows the new certificate within seconds. The
old one is kept in the data folder. It asks first only on a terminal.`,
		Example: "  craft-cloud-server cert rotate",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.loadConfig()
			if err != nil {
				return err
			}
			if err := p.checkRotatable(cfg); err != nil {
				return err
			}
			if err := confirmRotation(cmd); err != nil {
				return err
			}
			retired, err := certificates.RotateOwn(cfg, describeHost(cfg).Subject)
			if err != nil {
				return err
			}
			pair, err := p.loadCertificate(cfg)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), rotated, loginCommand(cfg, pair, "NAME"), certificates.OwnPath(cfg), retired)
			return err
		},
	}
}

const rotated = `Made a new certificate. A running server shows it within seconds.

Every agent now stops, and keeps its files and its unsent changes. On each machine, run:
  %s

Scripts that trust the old certificate need the new one too. If other servers use
these stores, copy %s to each.

To undo this, move %s back over tls.pem.
Otherwise delete that tls-until file once every agent has signed in.
`

func (p *program) checkRotatable(cfg config.Config) error {
	switch transport := cfg.Transport(); {
	case transport == config.GivenCertificate:
		return fmt.Errorf("the certificate is the one under [tls] in %s; replace cert_file and key_file, and a running server picks them up", p.configPath)
	case transport == config.ACMECertificate:
		return fmt.Errorf("serve renews this certificate by itself; for a new key too, delete %s and restart serve", certificates.Path(cfg))
	case cfg.BehindProxy:
		return errors.New("the certificate is the proxy's; replace it there")
	case transport == config.PlainHTTP:
		return fmt.Errorf("there is no certificate, as %s gets plain HTTP; to let other machines in, change listen in %s and run `%s` again",
			cfg.Listen, p.configPath, p.command("init --admin NAME"))
	}
	// A damaged one may be replaced.
	if _, err := p.loadCertificate(cfg); errors.Is(err, certificates.ErrNone) {
		return err
	}
	return nil
}

func confirmRotation(cmd *cobra.Command) error {
	if !console.IsTerminal(cmd.InOrStdin()) {
		return nil
	}
	agreed, err := console.Confirm(cmd.InOrStdin(), cmd.ErrOrStderr(), "Replace the certificate? Every agent will stop until it signs in again.")
	if err == nil && !agreed {
		return errors.New("the certificate is unchanged")
	}
	return err
}
