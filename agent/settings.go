package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/poll"
)

// The values of the watcher setting.
const (
	watchAuto = "auto" // events where they can be had
	watchPoll = "poll"
)

const defaultPollInterval = 2 * time.Second

// settings is the one file in a home that the user writes. It need not exist.
type settings struct {
	Watcher      string        `toml:"watcher"`
	PollInterval time.Duration `toml:"poll_interval"`
	Guard        struct {
		Files   int `toml:"files"`
		Percent int `toml:"percent"`
	} `toml:"guard"`
}

func (h Home) settings() (settings, error) {
	s := settings{Watcher: watchAuto, PollInterval: defaultPollInterval}
	s.Guard.Files, s.Guard.Percent = engine.DefaultGuardLimits.Files, engine.DefaultGuardLimits.Percent
	found, err := toml.DecodeFile(h.path(settingsFile), &s)
	switch unknown := found.Undecoded(); {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err != nil:
	case len(unknown) > 0:
		err = fmt.Errorf("unknown key %s; the keys are watcher, poll_interval, guard.files and guard.percent", unknown[0])
	case s.Watcher != watchAuto && s.Watcher != watchPoll:
		err = fmt.Errorf("watcher must be %q or %q", watchAuto, watchPoll)
	case s.PollInterval < 100*time.Millisecond || s.PollInterval > poll.LongestRest:
		err = errors.New(`poll_interval must be from "100ms" to "10m", with its unit`)
	case s.Guard.Files < 1:
		err = errors.New("guard.files must be at least 1")
	case s.Guard.Percent < 1 || s.Guard.Percent > 100:
		err = errors.New("guard.percent must be from 1 to 100")
	default:
		return s, nil
	}
	return s, &Problem{CodeSettings, fmt.Sprintf("%s: %v", h.path(settingsFile), err), "Correct that file, or remove it to get the defaults"}
}
