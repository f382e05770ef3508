package agent

import (
	"cmp"
	"path/filepath"

	"github.com/craft-cloud/craft-cloud/platform/private"
	"github.com/craft-cloud/craft-cloud/platform/tomlfile"
)

// Limit is a rate in each direction. Zero is none.
type Limit struct {
	BytesPerSecond int64 `json:"bytes_per_second"`
}

// SetLimit saves a rate as [ParseRate] reads it, and applies it to the transfers under way.
func (a *Agent) SetLimit(typed string) (Limit, error) {
	rate, err := ParseRate(typed)
	if err != nil {
		return Limit{}, refuse(CodeBadRequest, "%v", err)
	}
	if err := a.home.saveLimit(rate); err != nil {
		return Limit{}, err
	}
	a.limit.Set(rate)
	return Limit{rate}, nil
}

// saveLimit changes that one key. A file with a mistake elsewhere is left as it is.
func (h Home) saveLimit(bytesPerSecond int64) error {
	saved, err := h.readSettings()
	if err == nil {
		saved, err = tomlfile.Set(saved, "limit", FormatRate(bytesPerSecond))
	}
	if err != nil {
		return h.badSettings(err)
	}
	if _, err := parseSettings(saved); err != nil {
		_, asSaved := h.settings() // whose line numbers are those that the user sees
		return cmp.Or(asSaved, err)
	}
	if err := private.MkdirAll(string(h)); err != nil {
		return err
	}
	path := h.path(settingsFile)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link into someone's dotfiles stays a link
	}
	return private.WriteFile(path, []byte(saved))
}
