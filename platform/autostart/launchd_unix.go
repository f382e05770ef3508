//go:build !windows

package autostart

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
)

// launchd keeps agents in dir.
type launchd struct{ dir string }

// plistText restarts a program at most every ten minutes, since launchd cannot tell one failure from another.
const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>ThrottleInterval</key>
	<integer>600</integer>
</dict>
</plist>
`

func (l launchd) file(e Entry) file {
	var arguments strings.Builder
	for _, word := range e.Command {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	return file{"a launchd agent", filepath.Join(l.dir, e.Name+".plist"), fmt.Sprintf(plistText, e.Name, arguments.String())}
}

func (launchd) usable(context.Context) bool { return true }

func (l launchd) add(_ context.Context, e Entry) error { return l.file(e).write() }

func (l launchd) remove(_ context.Context, e Entry) error {
	return unlessAbsent(os.Remove(l.file(e).path))
}

func (l launchd) status(e Entry) (Status, error) {
	status, _, err := l.file(e).status()
	return status, err
}
