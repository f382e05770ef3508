package plugintest

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/craft-cloud/craft-cloud/plugins/host"
)

// killable is a plugin that a case starts and kills, over and over.
type killable[S io.Closer] struct {
	c       *testCase
	open    opener[S]
	config  host.Config
	pidFile string
	running *S
}

// newKillable starts the plugin through a shell that notes its process ID and then becomes it.
func newKillable[S io.Closer](c *testCase, open opener[S], config host.Config) *killable[S] {
	k := &killable[S]{c: c, open: open, config: config, pidFile: filepath.Join(config.Dir, ".plugin-test-pid")}
	k.config.Command = append([]string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, k.pidFile}, config.Command...)
	c.cleanUp(func(context.Context) error {
		if k.running == nil {
			return nil
		}
		return (*k.running).Close()
	})
	return k
}

func (k *killable[S]) start() S {
	// The case's own end must not stop the plugin that is to clean up after it.
	store, err := k.open(context.WithoutCancel(k.c.Context()), k.config)
	if err != nil {
		k.c.Fatalf("%v", err)
	}
	k.running = &store
	return store
}

func (k *killable[S]) kill() {
	if err := killListed(k.pidFile); err != nil {
		k.c.Errorf("kill the plugin: %v", err)
	}
	_ = (*k.running).Close() // It reports the kill.
	k.running = nil
}

func killListed(pidFile string) error {
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return errors.Join(process.Kill(), process.Release())
}
