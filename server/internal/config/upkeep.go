package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/core/chunker"
)

const (
	day             = Duration(24 * time.Hour)
	longestDuration = 36500 * day
)

// Retention is the windows in which history is kept whole, by the hour and by the day.
type Retention struct {
	All    Duration `toml:"all"`
	Hourly Duration `toml:"hourly"`
	Daily  Duration `toml:"daily"`
}

// GC adjusts the collection of garbage.
type GC struct {
	Grace Duration `toml:"grace"`
}

// Duration is written as a time.Duration is, and may begin with days, as in "1d12h".
type Duration time.Duration

var durationParts = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?(\d.*)?$`)

func (d *Duration) UnmarshalText(text []byte) error {
	malformed := fmt.Errorf(`%q is not a length of time; write one like "30d", "24h", "90m" or "0s"`, text)
	parts := durationParts.FindStringSubmatch(strings.ToLower(string(text)))
	if parts == nil || len(text) == 0 {
		return malformed
	}
	days, err := strconv.ParseFloat("0"+parts[1], 64)
	if err != nil {
		return malformed
	}
	rest, err := time.ParseDuration("0" + parts[2])
	if err != nil {
		return malformed
	}
	if days*float64(day)+float64(rest) > float64(longestDuration) {
		return fmt.Errorf(`%q is too long; the most is "%dd"`, text, longestDuration/day)
	}
	*d = Duration(days*float64(day)) + Duration(rest)
	return nil
}

// Size is a number of bytes, written as in "10GiB".
type Size int64

func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf(`%q is not a size; write one like "500GiB", or "0" for no limit`, text)
	}
	*s = Size(size)
	return nil
}

func (c *Config) checkStoredBytes() error {
	if c.StoredBytesPerUser > 0 && c.StoredBytesPerUser < chunker.MaxSize {
		return fmt.Errorf(`stored_bytes_per_user is %s, which is less than one chunk; write at least %q, or "0" for no limit`,
			humanize.IBytes(uint64(c.StoredBytesPerUser)), "4MiB")
	}
	return nil
}
