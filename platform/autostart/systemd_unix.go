//go:build !windows

package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

// systemd keeps units in dir. Their links are made here and not by systemctl, so
// that a unit can be turned off from where the user's manager is out of reach.
type systemd struct{ dir string }

const unitText = `[Unit]
Description=%s

[Service]
ExecStart=%s
Restart=on-failure
RestartSec=30
RestartPreventExitStatus=%d

[Install]
WantedBy=default.target
`

var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`, `$`, `$$`)

func (s systemd) unit(e Entry) file {
	return file{"a systemd user unit", filepath.Join(s.dir, e.Name+".service"), fmt.Sprintf(unitText, e.Title, commandLine(e.Command, unitEscapes), e.FinalExit)}
}

func (s systemd) link(e Entry) string {
	return filepath.Join(s.dir, "default.target.wants", e.Name+".service")
}

func systemctl(ctx context.Context, verb string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "systemctl", "--user", verb).Run()
}

func (systemd) usable(ctx context.Context) bool { return systemctl(ctx, "show-environment") == nil }

// reload may fail, as the next login reads the units anyway.
func (systemd) reload(ctx context.Context) { _ = systemctl(ctx, "daemon-reload") }

func (s systemd) add(ctx context.Context, e Entry) error {
	unit, link := s.unit(e), s.link(e)
	if err := errors.Join(unit.write(), private.MkdirAll(filepath.Dir(link)), unlessAbsent(os.Remove(link))); err != nil {
		return err
	}
	defer s.reload(ctx)
	return os.Symlink(unit.path, link)
}

func (s systemd) remove(ctx context.Context, e Entry) error {
	if err := unlessAbsent(os.Remove(s.link(e))); err != nil {
		return err
	}
	if err := os.Remove(s.unit(e).path); err != nil {
		return unlessAbsent(err)
	}
	s.reload(ctx)
	return nil
}

func (s systemd) status(e Entry) (Status, error) {
	if _, err := os.Lstat(s.link(e)); err != nil {
		return Status{}, unlessAbsent(err)
	}
	status, _, err := s.unit(e).status()
	return status, err
}
