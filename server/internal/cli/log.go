package cli

import (
	"io"
	"regexp"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
)

func newLog(cmd *cobra.Command, cfg config.Config) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{
		Output: withoutTokens{cmd.ErrOrStderr()}, Level: hclog.LevelFromString(cfg.LogLevel), JSONFormat: cfg.LogFormat == config.LogJSON,
	})
}

// quietLog keeps a plugin's routine lines out of a short command's output.
func quietLog(cmd *cobra.Command, cfg config.Config) hclog.Logger {
	log := newLog(cmd, cfg)
	if log.GetLevel() == hclog.Info {
		log.SetLevel(hclog.Warn)
	}
	return log
}

var token = regexp.MustCompile(auth.TokenPrefix + `[0-9a-f]{8,}`)

// withoutTokens hides one that a client sent where it does not belong, as in a path. It is given whole lines.
type withoutTokens struct{ io.Writer }

func (w withoutTokens) Write(line []byte) (int, error) {
	_, err := w.Writer.Write(token.ReplaceAll(line, []byte(auth.TokenPrefix+"HIDDEN")))
	return len(line), err
}
