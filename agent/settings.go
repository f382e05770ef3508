package agent

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/BurntSushi/toml"

	"github.com/craft-cloud/craft-cloud/engine"
)

// settings is the one file in a home that the user writes. It need not exist.
type settings struct {
	Guard struct {
		Files   int `toml:"files"`
		Percent int `toml:"percent"`
	} `toml:"guard"`
}

func (h Home) settings() (settings, error) {
	var s settings
	s.Guard.Files, s.Guard.Percent = engine.DefaultGuardLimits.Files, engine.DefaultGuardLimits.Percent
	found, err := toml.DecodeFile(h.path(settingsFile), &s)
	switch unknown := found.Undecoded(); {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err != nil:
	case len(unknown) > 0:
		err = fmt.Errorf("unknown key %s; the keys are guard.files and guard.percent", unknown[0])
	case s.Guard.Files < 1:
		err = errors.New("guard.files must be at least 1")
	case s.Guard.Percent < 1 || s.Guard.Percent > 100:
		err = errors.New("guard.percent must be from 1 to 100")
	default:
		return s, nil
	}
	return s, &Problem{CodeSettings, fmt.Sprintf("%s: %v", h.path(settingsFile), err), "Correct that file, or remove it to get the defaults"}
}
