package agent

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

func TestParseRate(t *testing.T) {
	for typed, want := range map[string]int64{
		"2MiB": 2 << 20, "2MB/s": 2e6, " 500 kB/s ": 5e5, "2mb": 2e6, "2M": 2e6, "1.5 MB / s": 15e5, "2MBps": 2e6, "100KiB/sec": 100 << 10,
		"10Mbit": 125e4, "10Mbps": 125e4, "10 mbps": 125e4, "10MBPS": 125e4, "1 Gbit/s": 125e6, "512kbit": 64e3, "70001B": 70001,
		"off": 0, "None": 0, "0": 0,
	} {
		if got, err := ParseRate(typed); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", typed, got, err, want)
		}
		if got, err := ParseRate(FormatRate(want)); got != want || err != nil {
			t.Errorf("%s reads back as %d, %v", FormatRate(want), got, err)
		}
	}
	for typed, want := range map[string]string{
		"500": "no unit", "500/s": "no unit", "": "not a rate", "fast": "not a rate", "-2MB": "not a rate", "1,5MB": "not a rate",
		"10Mb/s": "10MB/s or 10Mbit/s", "10kB": "lowest limit, 64kB/s", "0MB": "lowest limit", "99999999999TB": "too high",
	} {
		if got, err := ParseRate(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %d, %v; want %q", typed, got, err, want)
		}
	}
}

func homeWithSettings(t *testing.T, saved string) Home {
	h := Home(t.TempDir())
	if err := os.WriteFile(h.path(settingsFile), []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	return h
}

func asUTF16(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	want, err := Home(t.TempDir()).settings()
	if err != nil || want.Limit != 0 || want.CloudOnlyAbove != 5e9 {
		t.Fatalf("the defaults are %+v, %v", want, err)
	}
	want.Limit, want.CloudOnlyAbove, want.Watcher, want.PollInterval, want.Guard.Files = 2e6, 0, watchPoll, time.Minute, 7
	const clean = "limit = '2MB/s'\ncloud_only_above = 'off'\nwatcher = 'poll'\npoll_interval = '1m'\n[guard]\nfiles = 7\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for _, saved := range []string{
		clean, "\ufeff" + crlf, asUTF16(crlf),
		"\tLIMIT=' 2 MB/S '\n Cloud_Only_Above  =  'OFF'\nWatcher='Poll ' # mine\nPoll_Interval='60s'\n\n[ Guard ]\nFiles=7",
	} {
		if got, err := homeWithSettings(t, saved).settings(); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", saved, got, err)
		}
	}
}

func TestMistakesInSettingsAreNamedWithTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		"limit = 500":                "no unit",
		"limit = 2MB":                "without quotes",
		"limit = “2MB”":              "curly quotes",
		"limt = '2MB'":               "unknown key limt; the keys are cloud_only_above, ",
		"cloud_only_above = 5":       "not a size",
		"cloud_only_above = '1,5GB'": "not a size",
		"Watcher = 'events'":         "watcher must be",
		"poll_interval = 2":          "with its unit",
		"poll_interval = '2 S'":      "invalid duration",
		"live.cache = 'off'":         "must be a size",
		"live.offline_size = 'off'":  "hydrate",
		"live.offline_days = 0":      "from 1 to 3650",
		"live.offline_changes = -1":  "at least 1",
		"guard.files = '7'":          "a whole number",
		"guard.percent = 0":          "from 1 to 100",
	} {
		_, err := homeWithSettings(t, "# mine\r\n"+line+"\r\n").settings()
		if problem, ok := errors.AsType[*Problem](err); !ok || !strings.Contains(problem.What, want) || !strings.Contains(problem.What, "line 2") {
			t.Errorf("%s: got %v, want line 2 and %q", line, err, want)
		}
	}
}

func TestSaveLimitChangesNothingElse(t *testing.T) {
	for saved, want := range map[string]string{
		"":                           "limit = \"2MiB/s\"\n",
		"\ufeff[guard]\r\nfiles = 7": "\ufefflimit = \"2MiB/s\"\r\n[guard]\r\nfiles = 7",
		"# limit = 'é'\n  Limit='off' # night\n": "# limit = 'é'\n  Limit='2MiB/s' # night\n",
		"limit = 0\r\n":                     "limit = \"2MiB/s\"\r\n",
		"limit = false":                     "limit = \"2MiB/s\"",
		`limit = ""`:                        `limit = "2MiB/s"`,
		`"limit" = """fast"""`:              `"limit" = """2MiB/s"""`,
		asUTF16("# a\r\nlimit = 'off'\r\n"): asUTF16("# a\r\nlimit = '2MiB/s'\r\n"),
	} {
		h := homeWithSettings(t, saved)
		err := h.saveLimit(2 << 20)
		if got, _ := h.readSettings(); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", saved, got, err, want)
		}
	}
}

func TestSaveLimitLeavesABrokenFileAlone(t *testing.T) {
	for _, saved := range []string{"watcher = 'poll", "watcher = 'events'", "[limit]", "limit = ['1MB']", "limit.up = '1MB'"} {
		h := homeWithSettings(t, saved)
		err := h.saveLimit(2 << 20)
		if got, _ := h.readSettings(); got != saved || !NeedsPerson(err) || !strings.Contains(err.Error(), "line 1") {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
