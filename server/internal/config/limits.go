package config

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
)

// Limits bound the load on one server process. Only those on signing in are shared
// between accounts, so a slow or greedy client holds up only its own.
type Limits struct {
	HeaderTimeout  Duration `toml:"header_timeout"`
	StallTimeout   Duration `toml:"stall_timeout"`
	BodyTimePerMiB Duration `toml:"body_time_per_mib"`
	StoreTimeout   Duration `toml:"store_timeout"`

	RequestsPerUser  int64 `toml:"requests_per_user"`
	BodiesPerUser    int64 `toml:"bodies_per_user"`
	BodyBytesPerUser Size  `toml:"body_bytes_per_user"`
	ManifestsPerUser int64 `toml:"manifests_per_user"`
	DownloadsPerUser int64 `toml:"downloads_per_user"`
	SessionsPerUser  int64 `toml:"sessions_per_user"`
	PollsPerSpace    int64 `toml:"polls_per_space"`
	MissingIDs       int64 `toml:"missing_ids"`

	PasswordChecks    int64    `toml:"password_checks"`
	SignInsPerAccount int64    `toml:"sign_ins_per_account"`
	SignInsPerAddress int64    `toml:"sign_ins_per_address"`
	SignInWindow      Duration `toml:"sign_in_window"`
}

// DefaultLimits suit a studio of 50.
func DefaultLimits() Limits {
	return Limits{
		HeaderTimeout:  Duration(15 * time.Second),
		StallTimeout:   Duration(time.Minute),
		BodyTimePerMiB: Duration(30 * time.Second),
		StoreTimeout:   Duration(10 * time.Minute),

		RequestsPerUser:  512,
		BodiesPerUser:    12,
		BodyBytesPerUser: 96 << 20,
		ManifestsPerUser: 4,
		DownloadsPerUser: 12,
		SessionsPerUser:  128,
		PollsPerSpace:    16,
		MissingIDs:       api.MaxIDs,

		PasswordChecks:    4,
		SignInsPerAccount: 10,
		SignInsPerAddress: 30,
		SignInWindow:      Duration(5 * time.Minute),
	}
}

const (
	mostOfAny = 1_000_000
	// fewestRequests lets one agent listen and transfer at the same time.
	fewestRequests = 32
)

func (l Limits) check() error {
	var bytes error
	if l.BodyBytesPerUser < chunker.MaxSize {
		bytes = fmt.Errorf(`limits.body_bytes_per_user is %s, which is less than one chunk; write at least "4MiB"`, humanize.IBytes(uint64(l.BodyBytesPerUser)))
	}
	return errors.Join(
		checkTime("header_timeout", l.HeaderTimeout),
		checkTime("stall_timeout", l.StallTimeout),
		checkTime("body_time_per_mib", l.BodyTimePerMiB),
		checkTime("store_timeout", l.StoreTimeout),
		checkCount("requests_per_user", l.RequestsPerUser, fewestRequests, mostOfAny),
		checkCount("bodies_per_user", l.BodiesPerUser, 1, mostOfAny),
		bytes,
		checkCount("manifests_per_user", l.ManifestsPerUser, 1, mostOfAny),
		checkCount("downloads_per_user", l.DownloadsPerUser, 1, mostOfAny),
		checkCount("sessions_per_user", l.SessionsPerUser, 1, mostOfAny),
		checkCount("polls_per_space", l.PollsPerSpace, 1, mostOfAny),
		checkCount("missing_ids", l.MissingIDs, 1, api.MaxIDs),
		checkCount("password_checks", l.PasswordChecks, 1, mostOfAny),
		checkCount("sign_ins_per_account", l.SignInsPerAccount, 1, mostOfAny),
		checkCount("sign_ins_per_address", l.SignInsPerAddress, 1, mostOfAny),
		checkTime("sign_in_window", l.SignInWindow),
	)
}

func checkCount(key string, n, least, most int64) error {
	if n < least || n > most {
		return fmt.Errorf("limits.%s is %d; write a number from %d to %d", key, n, least, most)
	}
	return nil
}

func checkTime(key string, d Duration) error {
	if d < Duration(time.Second) || d > day {
		return fmt.Errorf(`limits.%s is %s; write a time from "1s" to "1d"`, key, time.Duration(d))
	}
	return nil
}
