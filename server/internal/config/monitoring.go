package config

import (
	"fmt"
	"regexp"

	"github.com/hashicorp/go-hclog"
)

// The forms of the log.
const (
	LogText = "text"
	LogJSON = "json"
)

func (c *Config) checkLog() error {
	if hclog.LevelFromString(c.LogLevel) == hclog.NoLevel {
		return fmt.Errorf("log_level is %q; use debug, info, warn or error", c.LogLevel)
	}
	if c.LogFormat != LogText && c.LogFormat != LogJSON {
		return fmt.Errorf("log_format is %q; use %s or %s", c.LogFormat, LogText, LogJSON)
	}
	return nil
}

// Metrics says who may read /metrics: nobody, if there is no token.
type Metrics struct {
	Token     string `toml:"token"`
	TokenFile string `toml:"token_file"`
}

// metricsToken fits in a header, and is too long to guess.
var metricsToken = regexp.MustCompile(`^[!-~]{16,}$`)

func (m Metrics) check() error {
	if m.Token != "" && !metricsToken.MatchString(m.Token) {
		return fmt.Errorf("metrics.token must be at least 16 ASCII characters, with no spaces; %s makes one", "`openssl rand -hex 32`")
	}
	return nil
}
