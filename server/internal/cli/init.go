package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/certificates"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/stores"
)

// initFlags are empty where they were not given.
type initFlags struct {
	admin, dataDir, listen string
	adoptBlobs             bool
}

func (p *program) initCommand() *cobra.Command {
	var flags initFlags
	cmd := &cobra.Command{
		Use:   "init --admin NAME",
		Short: "Set up a server: its config file, its stores and its first account",
		Long: `Set up a server: its config file, its stores and its first account.

A config file that is already there is kept, and so is whatever an earlier run
made, so it is safe to run again. To use other stores than SQLite and a folder,
write the config file first. An address that other machines can reach gets a
self-signed certificate, unless the config has [tls], [tls.acme] or behind_proxy.

The password is asked for, or read from the first line of standard input.`,
		Example: `  craft-cloud-server init --admin ana
  craft-cloud-server init --admin ana --listen 0.0.0.0:8420 --data-dir /srv/craft-cloud`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.initialise(cmd, flags) },
	}
	cmd.Flags().StringVar(&flags.admin, "admin", "", "the `NAME` of the first account")
	cmd.Flags().StringVar(&flags.dataDir, "data-dir", "", "the `DIR` that holds everything (default: data, beside the config file)")
	cmd.Flags().StringVar(&flags.listen, "listen", "", "the `HOST:PORT` to serve on (default "+config.Default().Listen+")")
	cmd.Flags().BoolVar(&flags.adoptBlobs, "adopt-blobs", false, "make [blobs] the database's blob store in place of another, if it has every pack")
	return cmd
}

// initialise asks and checks all that it can before it writes anything.
func (p *program) initialise(cmd *cobra.Command, flags initFlags) error {
	if flags.admin == "" {
		return usageError(cmd, errors.New("name the first account with --admin NAME"))
	}
	admin, err := auth.Username(flags.admin)
	if err != nil {
		return err
	}
	cfg, newText, err := p.chooseConfig(flags)
	if err != nil {
		return err
	}
	if err := checkOwner(cfg.DataDir); err != nil {
		return err
	}
	choice := stores.Choose(cfg, quietLog(cmd, cfg))
	if err := choice.Check(); err != nil {
		return err
	}
	ready, err := p.isSetUp(cmd.Context(), choice, admin, flags.adoptBlobs)
	if err != nil {
		return err
	}
	var password string
	if !ready {
		if password, err = askNewPassword(cmd, admin); err != nil {
			return err
		}
	}

	out := cmd.OutOrStdout()
	if err := p.saveConfig(out, newText); err != nil {
		return err
	}
	if ready {
		fmt.Fprintf(out, "The server is already set up, and %s's password is unchanged.\n", admin)
	} else {
		if err := setUp(cmd.Context(), choice, admin, password); err != nil {
			return err
		}
		fmt.Fprintf(out, "Set up %s and %s, with the admin %s.\n", choice.MetaName(), choice.BlobsName(), admin)
	}
	if made, err := certificates.EnsureOwn(cfg, describeHost(cfg).Subject); err != nil {
		return err
	} else if made && ready {
		fmt.Fprintf(out, "Made a new certificate. If another server uses these stores, replace %s with a copy of that one's.\n", certificates.OwnPath(cfg))
	}
	return p.printNextSteps(out, cfg, admin)
}

// chooseConfig returns the config to use, and its text if it has no file yet.
func (p *program) chooseConfig(flags initFlags) (cfg config.Config, newText string, err error) {
	if flags.dataDir != "" {
		if err := config.CheckPath("--data-dir", flags.dataDir); err != nil {
			return cfg, "", err
		}
		// On a command line a path is relative to the shell's folder, not to the file.
		if flags.dataDir, err = filepath.Abs(flags.dataDir); err != nil {
			return cfg, "", err
		}
	}
	cfg, err = config.Load(p.configPath)
	if errors.Is(err, fs.ErrNotExist) {
		defaults := config.Default()
		if newText, err = config.Starter(cmp.Or(flags.listen, defaults.Listen), cmp.Or(flags.dataDir, defaults.DataDir)); err == nil {
			cfg, err = config.Parse(newText, filepath.Dir(p.configPath))
		}
	}
	const contradiction = "%s contradicts %s, where %s is %s; edit that file, or leave the flag out"
	switch {
	case err != nil:
	case flags.listen != "" && flags.listen != cfg.Listen:
		err = fmt.Errorf(contradiction, "--listen "+flags.listen, p.configPath, "listen", cfg.Listen)
	case flags.dataDir != "" && flags.dataDir != cfg.DataDir:
		err = fmt.Errorf(contradiction, "--data-dir "+flags.dataDir, p.configPath, "data_dir", cfg.DataDir)
	}
	return cfg, newText, err
}

// isSetUp reports whether an earlier run made the admin, and finishes what that left
// undone. It refuses if that run was for another admin.
func (p *program) isSetUp(ctx context.Context, choice stores.Choice, admin string, adoptBlobs bool) (bool, error) {
	pair, err := choice.OpenUnmarked(ctx)
	if errors.Is(err, stores.ErrNotSetUp) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer pair.Close()
	user, err := pair.Meta.UserByName(ctx, admin)
	if errors.Is(err, core.ErrNotFound) || err == nil && !user.Admin {
		return false, fmt.Errorf("%s is already set up, and %s is not an admin there; `%s` shows who is, and `user add NAME --admin` adds one",
			choice.MetaName(), admin, p.command("user list"))
	} else if err != nil {
		return false, err
	}
	if err := pair.Probe(ctx); err != nil {
		return false, err
	}
	return true, pair.Adopt(ctx, adoptBlobs)
}

func (p *program) saveConfig(out io.Writer, newText string) error {
	if newText == "" {
		fmt.Fprintf(out, "Kept %s.\n", p.configPath)
		return nil
	}
	if err := private.MkdirAll(filepath.Dir(p.configPath)); err != nil {
		return err
	}
	if err := private.WriteFile(p.configPath, []byte(newText)); err != nil {
		return err
	}
	fmt.Fprintf(out, "Wrote %s.\n", p.configPath)
	return nil
}

func setUp(ctx context.Context, choice stores.Choice, admin, password string) (err error) {
	pair, err := choice.Create(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pair.Close()) }()
	if err := pair.Probe(ctx); err != nil {
		return err
	}
	if _, err := auth.New(pair.Meta, auth.DefaultCost).AddUser(ctx, admin, password, true); err != nil {
		return err
	}
	return pair.Tie(ctx, 0)
}

func (p *program) printNextSteps(out io.Writer, cfg config.Config, admin string) error {
	pair, err := p.loadCertificate(cfg)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nStart the server:\n  %s\n\nThen sign in from each machine:\n  %s\n", p.command("serve"), loginCommand(cfg, pair, admin))
	if cfg.Transport() == config.PlainHTTP && !cfg.BehindProxy {
		fmt.Fprintf(out, "\nOnly this machine can reach %s. To let others in, set listen to\n0.0.0.0 and a port in %s, and run init again.\n", cfg.Listen, p.configPath)
	}
	return nil
}
