package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const timeExamples = `"2h ago", "3 days ago", "yesterday 14:03", "14:03" or "2026-10-11 14:03"`

var errNoTime = errors.New("not a time")

// parseTime reads a time in the past as people type it, in now's zone.
// One given to the second stands for the end of that second, since listings show no more.
func parseTime(text string, now time.Time) (time.Time, error) {
	words := strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if span, relative := strings.CutSuffix(words, " ago"); relative {
		return parseAgo(span, now)
	}
	if at, err := parseAgo(words, now); err == nil && words != "" {
		return at, nil
	}
	if words == "yesterday" {
		return now.AddDate(0, 0, -1), nil
	}
	at, toSecond, err := parseDate(words, now)
	switch end := at.Add(time.Second - 1); {
	case err != nil:
		return at, err
	case at.After(now):
		return at, fmt.Errorf("%s is in the future; give a time that has passed", at.In(now.Location()).Format(time.DateTime))
	case at.Year() < 1970:
		return at, errNoTime
	case toSecond && end.After(now):
		return now, nil
	case toSecond:
		return end, nil
	}
	return at, nil
}

var clockForm = regexp.MustCompile(`^(today |yesterday )?(\d\d?(?::.*| ?[ap]m))$`)

var dateLayouts = []string{
	time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.RFC3339,
	"2006-01-02T3PM", "2006-01-02T3:04PM", "2006-01-02T3:04:05PM",
}

func parseDate(words string, now time.Time) (at time.Time, toSecond bool, err error) {
	if parts := clockForm.FindStringSubmatch(words); parts != nil {
		day := now
		if parts[1] == "yesterday " {
			day = now.AddDate(0, 0, -1)
		}
		words = day.Format(time.DateOnly) + " " + parts[2]
	}
	words = strings.Replace(strings.ToUpper(words), " ", "T", 1)
	words = strings.NewReplacer("/", "-", " AM", "AM", " PM", "PM").Replace(words)
	for _, layout := range dateLayouts {
		if at, err := time.ParseInLocation(layout, words, now.Location()); err == nil {
			return at, strings.Contains(layout, ":05") && !strings.ContainsAny(words, ".,"), nil
		}
	}
	return at, false, errNoTime
}

var (
	spanForm = regexp.MustCompile(`^(\d+(?:\.\d+)?|an? ) ?([a-z]+) ?`)
	units    = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour,
		"w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
		"month": 30 * 24 * time.Hour,
	}
)

// parseAgo reads spans such as "2h", "1h 30m" and "an hour".
func parseAgo(span string, now time.Time) (time.Time, error) {
	var total float64
	for span != "" {
		parts := spanForm.FindStringSubmatch(span)
		if parts == nil {
			return now, errNoTime
		}
		count, err := strconv.ParseFloat(parts[1], 64)
		if parts[1][0] == 'a' {
			count, err = 1, nil
		}
		name := parts[2]
		if len(name) > 2 {
			name = strings.TrimSuffix(name, "s")
		}
		unit, known := units[name]
		if total += count * float64(unit); err != nil || !known || total >= math.MaxInt64 {
			return now, errNoTime
		}
		span = span[len(parts[0]):]
	}
	return now.Add(-time.Duration(total)), nil
}
