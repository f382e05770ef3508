package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/poll"
	"github.com/craft-cloud/craft-cloud/platform/tomlfile"
)

// The values of the watcher setting.
const (
	watchAuto = "auto" // events where they can be had
	watchPoll = "poll"
)

const (
	defaultPollInterval   = 2 * time.Second
	defaultCloudOnlyAbove = 5_000_000_000
)

// settings is the one file in a home that the user writes. It need not exist.
type settings struct {
	Limit          rateSetting   `toml:"limit"`
	CloudOnlyAbove sizeSetting   `toml:"cloud_only_above"`
	Watcher        string        `toml:"watcher"`
	PollInterval   time.Duration `toml:"poll_interval"`
	Guard          struct {
		Files   int `toml:"files"`
		Percent int `toml:"percent"`
	} `toml:"guard"`
	Live liveSettings `toml:"live"`
}

// liveSettings hold for each live space.
type liveSettings struct {
	Cache          sizeSetting `toml:"cache"`
	OfflineChanges int         `toml:"offline_changes"`
	OfflineSize    sizeSetting `toml:"offline_size"`
	OfflineDays    int         `toml:"offline_days"`
}

const (
	day             = 24 * time.Hour
	mostOfflineDays = 3650
)

func (l liveSettings) limits() replica.Limits {
	return replica.Limits{
		CacheBytes: int64(l.Cache), OfflineOps: l.OfflineChanges, OfflineBytes: int64(l.OfflineSize), OfflineAge: time.Duration(l.OfflineDays) * day,
	}
}

func (h Home) settings() (settings, error) {
	saved, unread := h.readSettings()
	s, err := parseSettings(saved)
	return s, h.badSettings(errors.Join(unread, err))
}

func (h Home) readSettings() (string, error) {
	saved, err := tomlfile.Read(h.path(settingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return saved, err
}

func parseSettings(saved string) (settings, error) {
	s := settings{CloudOnlyAbove: defaultCloudOnlyAbove, Watcher: watchAuto, PollInterval: defaultPollInterval}
	s.Guard.Files, s.Guard.Percent = engine.DefaultGuardLimits.Files, engine.DefaultGuardLimits.Percent
	live := replica.DefaultLimits
	s.Live = liveSettings{sizeSetting(live.CacheBytes), live.OfflineOps, sizeSetting(live.OfflineBytes), int(live.OfflineAge / day)}
	file, err := tomlfile.Decode(saved, &s)
	if err != nil {
		return s, err
	}
	s.Watcher = strings.ToLower(strings.TrimSpace(s.Watcher))
	return s, file.Locate(s.check())
}

func (s settings) check() error {
	switch {
	case s.Watcher != watchAuto && s.Watcher != watchPoll:
		return fmt.Errorf("watcher must be %q or %q", watchAuto, watchPoll)
	case s.PollInterval < 100*time.Millisecond || s.PollInterval > poll.LongestRest:
		return errors.New(`poll_interval must be from "100ms" to "10m", with its unit`)
	case s.Guard.Files < 1:
		return errors.New("guard.files must be at least 1")
	case s.Guard.Percent < 1 || s.Guard.Percent > 100:
		return errors.New("guard.percent must be from 1 to 100")
	case s.Live.Cache == 0:
		return errors.New(`live.cache must be a size, such as "2GiB"`)
	case s.Live.OfflineSize == 0:
		return errors.New("live.offline_size must be a size; `craft-cloud-agent hydrate` lifts the limit")
	case s.Live.OfflineChanges < 1:
		return errors.New("live.offline_changes must be at least 1")
	case s.Live.OfflineDays < 1 || s.Live.OfflineDays > mostOfflineDays:
		return fmt.Errorf("live.offline_days must be from 1 to %d", mostOfflineDays)
	}
	return nil
}

func (h Home) badSettings(err error) error {
	if err == nil {
		return nil
	}
	return &Problem{CodeSettings, fmt.Sprintf("%s: %v", h.path(settingsFile), err), "Correct that file, or remove it to get the defaults"}
}
