package cli

import (
	"errors"
	"strings"
	"testing"
	"time"
)

var testNow = time.Date(2026, 10, 12, 15, 30, 20, 500e6, time.FixedZone("", 2*60*60))

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"2h ago":                      "10-12 13:30:20.5",
		"90 Minutes AGO":              "10-12 14:00:20.5",
		" 3  days ago ":               "10-09 15:30:20.5",
		"1h 30m ago":                  "10-12 14:00:20.5",
		"1.5h ago":                    "10-12 14:00:20.5",
		"an hour ago":                 "10-12 14:30:20.5",
		"5s ago":                      "10-12 15:30:15.5",
		"2h":                          "10-12 13:30:20.5",
		"3d":                          "10-09 15:30:20.5",
		"1 week ago":                  "10-05 15:30:20.5",
		"1 month ago":                 "09-12 15:30:20.5",
		"2:03pm":                      "10-12 14:03:00",
		"2pm":                         "10-12 14:00:00",
		"12am":                        "10-12 00:00:00",
		"yesterday 2 PM":              "10-11 14:00:00",
		"2026/10/11":                  "10-11 00:00:00",
		"2026/10/11 2:03 pm":          "10-11 14:03:00",
		"Yesterday":                   "10-11 15:30:20.5",
		"yesterday 14:03":             "10-11 14:03:00",
		"9:03":                        "10-12 09:03:00",
		"14:03:05":                    "10-12 14:03:05.999999999",
		"15:30:20":                    "10-12 15:30:20.5",
		"2026-10-11":                  "10-11 00:00:00",
		"2026-10-11 14:03":            "10-11 14:03:00",
		"2026-10-11 14:03:05":         "10-11 14:03:05.999999999",
		"2026-10-11t14:03:05z":        "10-11 16:03:05.999999999",
		"2026-10-11T14:03:05.2+02:00": "10-11 14:03:05.2",
	} {
		at, err := parseTime(text, testNow)
		if got := at.In(testNow.Location()).Format("01-02 15:04:05.999999999"); err != nil || got != want {
			t.Errorf("%q is %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestWhatIsNoPastTime(t *testing.T) {
	for _, text := range []string{"", "ago", "2", "13pm", "11/10/2026", "-2h ago", "2 ago", "5ms ago", "2 moons ago", "99999999999 weeks ago", "25:00", "2026-02-30", "0001-01-01", "yesterday noon"} {
		if at, err := parseTime(text, testNow); !errors.Is(err, errNoTime) {
			t.Errorf("%q is %v, %v", text, at, err)
		}
	}
	for _, text := range []string{"15:31", "15:30:21", "2026-10-13", "2026-10-12T14:00:00Z"} {
		if _, err := parseTime(text, testNow); err == nil || !strings.Contains(err.Error(), "future") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
