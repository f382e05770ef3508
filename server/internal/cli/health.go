package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

const healthTimeout = 10 * time.Second

func (p *program) healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "health",
		Short:   "Succeed if the server that runs on this machine can reach its stores",
		Example: "  craft-cloud-server health",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := p.readConfig()
			if err != nil {
				return err
			}
			if err := askHealth(cfg); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The server is healthy.")
			return err
		},
	}
}

func askHealth(cfg config.Config) error {
	// To a dialler, an empty or unspecified host is this machine.
	address := url.URL{Scheme: "https", Host: cfg.Listen, Path: "/healthz"}
	if cfg.Transport() == config.PlainHTTP {
		address.Scheme = "http"
	}
	// Nothing is sent that must be kept from an impostor, and the certificate need not name this address.
	unchecked := &tls.Config{InsecureSkipVerify: true}
	client := http.Client{Timeout: healthTimeout, Transport: &http.Transport{TLSClientConfig: unchecked}}
	response, err := client.Get(address.String())
	if err != nil {
		return fmt.Errorf("no server answers at %s (%w); see that serve is running", cfg.Listen, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server at %s answers with the status %d; its log says why", cfg.Listen, response.StatusCode)
	}
	return nil
}
