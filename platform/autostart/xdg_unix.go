//go:build !windows

package autostart

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// xdg keeps desktop entries in dir. A desktop starts each once, and never again if it ends.
type xdg struct{ dir string }

const desktopText = `[Desktop Entry]
Type=Application
Name=%s
Exec=%s
Terminal=false
`

var (
	// desktopEscapes doubles each backslash, as the value is unescaped once before its quotes are.
	desktopEscapes = strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `%`, `%%`)
	// turnedOff is what a desktop's own settings write.
	turnedOff = regexp.MustCompile(`(?m)^(Hidden *= *true|X-\w+-Autostart-enabled *= *false)`)
)

func (x xdg) file(e Entry) file {
	return file{"an XDG autostart entry", filepath.Join(x.dir, e.Name+".desktop"), fmt.Sprintf(desktopText, e.Title, commandLine(e.Command, desktopEscapes))}
}

func (xdg) usable(context.Context) bool { return true }

func (x xdg) add(_ context.Context, e Entry) error { return x.file(e).write() }

func (x xdg) remove(_ context.Context, e Entry) error { return unlessAbsent(os.Remove(x.file(e).path)) }

func (x xdg) status(e Entry) (Status, error) {
	status, saved, err := x.file(e).status()
	if turnedOff.MatchString(saved) {
		return Status{}, nil
	}
	return status, err
}
