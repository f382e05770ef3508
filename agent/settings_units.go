package agent

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/agent/client"
)

var (
	offWord = regexp.MustCompile(`(?i)^(off|none|unlimited|0)$`)
	// amount has no comma, which is a decimal point to some and a thousand to others.
	amount = regexp.MustCompile(`(?i)^(\d*\.?\d+) *([kmgt]i?)?(b|bytes?|bits?)?( */ *s(?:ec)?|ps)?$`)
)

// ParseRate reads a bandwidth limit as people type it, such as 2MiB, 500 kB/s,
// 10Mbit or off, which is 0.
func ParseRate(typed string) (bytesPerSecond int64, err error) {
	if typed = strings.TrimSpace(typed); offWord.MatchString(typed) {
		return 0, nil
	}
	const forms = "write one like 2MB/s, 500kB/s or 10Mbit/s, or off"
	parts := amount.FindStringSubmatch(typed)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a rate; %s", typed, forms)
	}
	number, prefix, unit, per := parts[1], parts[2], parts[3], strings.ToLower(parts[4])
	bits := len(unit) > 1 && strings.EqualFold(unit[:2], "bi") ||
		per == "ps" && (unit == "b" || strings.HasSuffix(typed, "BPS"))
	switch {
	case prefix == "" && unit == "":
		return 0, fmt.Errorf("%.40q has no unit; %s", typed, forms)
	case !bits && unit == "b" && prefix != strings.ToLower(prefix):
		return 0, fmt.Errorf("%.40q may mean bytes or bits; write %s%sB/s or %[2]s%[3]sbit/s", typed, number, prefix)
	}
	count, err := humanize.ParseBytes(number + prefix + "B")
	if err != nil || count > math.MaxInt64 {
		return 0, fmt.Errorf("%.40q is too high a rate; write off for no limit", typed)
	}
	if bits {
		count /= 8
	}
	if count < client.LowestRate {
		return 0, fmt.Errorf("%.40q is below the lowest limit, %s; write off for no limit", typed, FormatRate(client.LowestRate))
	}
	return int64(count), nil
}

// FormatRate writes a limit so that [ParseRate] reads it back exactly.
func FormatRate(bytesPerSecond int64) string {
	if bytesPerSecond <= 0 {
		return "off"
	}
	for _, unit := range []struct {
		name  string
		bytes int64
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"kB", 1e3}, {"KiB", 1 << 10}} {
		if bytesPerSecond%unit.bytes == 0 {
			return fmt.Sprintf("%d%s/s", bytesPerSecond/unit.bytes, unit.name)
		}
	}
	return fmt.Sprintf("%dB/s", bytesPerSecond)
}

// rateSetting is bytes a second, or 0 for off.
type rateSetting int64

func (r *rateSetting) UnmarshalText(text []byte) error {
	rate, err := ParseRate(string(text))
	*r = rateSetting(rate)
	return err
}

// sizeSetting is bytes, or 0 for off.
type sizeSetting int64

func (s *sizeSetting) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	if offWord.MatchString(typed) {
		*s = 0
		return nil
	}
	parts := amount.FindStringSubmatch(typed)
	size, err := humanize.ParseBytes(typed)
	if err != nil || parts == nil || parts[2]+parts[3] == "" || size > math.MaxInt64 {
		return fmt.Errorf(`%.40q is not a size; write one like "5GB" or "500MiB", or "off"`, typed)
	}
	*s = sizeSetting(size)
	return nil
}
