package cli

import (
	"errors"
	"fmt"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

func (p *program) configCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check",
		Short:   "Check the config file and the files that it names, without opening the stores",
		Example: "  craft-cloud-server config check --config /etc/craft-cloud.toml",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.readConfig()
			if err != nil {
				return err
			}
			// Before init there is no certificate of the server's own, and that is no mistake.
			if _, err := p.loadCertificate(cfg); err != nil && !errors.Is(err, certificates.ErrNone) {
				return err
			}
			choice := stores.Choose(cfg, hclog.NewNullLogger())
			if err := choice.Check(); err != nil {
				return fmt.Errorf("%s: %w", p.configPath, err)
			}
			transport := map[config.Transport]string{
				config.PlainHTTP:        "plain HTTP",
				config.GivenCertificate: "TLS with the certificate in [tls]",
				config.OwnCertificate:   "TLS with the certificate that init makes",
				config.ACMECertificate:  "TLS with a certificate for " + cfg.Domain() + " from " + cfg.TLS.ACME.Directory,
			}[cfg.Transport()]
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid.\nListens on %s, by %s.\nKeeps accounts and history in %s.\nKeeps content in %s.\n",
				p.configPath, cfg.Listen, transport, choice.MetaName(), choice.BlobsName())
			return err
		},
	}
}
