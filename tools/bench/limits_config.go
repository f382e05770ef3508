//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // to keep the server's database busy

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/chunker"
)

// counts are the keys of [limits] that are not times.
type counts struct {
	requests, bodies, bodyMiB, manifests, downloads, sessions, polls, missingIDs int
	passwordChecks, perAccount, perAddress                                       int
}

var (
	defaultCounts = counts{512, 12, 96, 4, 12, 128, 16, api.MaxIDs, 4, 10, 30}
	lowCounts     = counts{32, 3, 32, 1, 2, 2, 3, 100, 1, 2, 4}
)

// forwarded lets a request say which address its sign-in is counted for.
const forwarded = "trusted_proxies = [\"127.0.0.1\"]\n"

func (c counts) config() string {
	return fmt.Sprintf(`[limits]
requests_per_user = %d
bodies_per_user = %d
body_bytes_per_user = "%dMiB"
manifests_per_user = %d
downloads_per_user = %d
sessions_per_user = %d
polls_per_space = %d
missing_ids = %d
password_checks = %d
sign_ins_per_account = %d
sign_ins_per_address = %d
`, c.requests, c.bodies, c.bodyMiB, c.manifests, c.downloads, c.sessions, c.polls, c.missingIDs, c.passwordChecks, c.perAccount, c.perAddress)
}

const (
	invited = "100" // to send a body, which the server does once that has its turn
	tooMany = "429 rate_limited"
	beyond  = 8 // how many more than a limit are sent at once
)

func (c counts) excesses() []excess {
	offer := func(size int64) func(*prober) string {
		return func(p *prober) string { return p.head("POST", "batch", length(size), "Expect: 100-continue") }
	}
	largest := make([]byte, chunker.MaxSize)
	chunk := "chunks/" + core.HashBlob(largest).String()
	guess := func(name string) attempt { return signingIn(name, "wrong password", 0) }
	stranger := func(ctx context.Context, p *prober) (string, error) {
		return signingIn(rand.Text(), "wrong password", 1)(ctx, p)
	}
	return []excess{
		crowding("requests_per_user", map[string]int{invited: c.bodies, waiting: c.requests - c.bodies, tooMany: beyond}, offer(kib)),
		crowding("bodies_per_user", map[string]int{invited: c.bodies, waiting: beyond}, offer(2*mib)),
		crowding("body_bytes_per_user", map[string]int{invited: c.bodyMiB * mib / api.MaxBatchBytes, waiting: beyond}, offer(api.MaxBatchBytes)),
		crowding("downloads_per_user", map[string]int{"200": c.downloads, waiting: beyond}, func(p *prober) string { return p.head("GET", chunk) },
			repeating(1, "204", postBytes("PUT", chunk, func() []byte { return largest }))),
		crowding("sessions_per_user", map[string]int{"101": c.sessions, tooMany: beyond}, func(p *prober) string { return p.session() }),
		crowding("polls_per_space", map[string]int{waiting: c.polls, tooMany: beyond}, func(p *prober) string { return p.poll(0) }),
		{name: "manifests_per_user", want: "409 missing_chunks", setUp: newAccount, try: manyManifests(c.manifests + beyond)},
		{name: "missing_ids", want: "413 too_large: items", try: postJSON("chunks/missing", api.IDList{IDs: make([]core.BlobID, c.missingIDs+1)})},
		{name: "sign_ins_per_account", want: tooMany + ": this username", setUp: repeating(c.perAccount, "401 unauthorized", guess("guessed")), try: guess("guessed")},
		{name: "sign_ins_per_address", want: tooMany + ": this address", setUp: repeating(c.perAddress, "401 unauthorized", stranger), try: stranger},
		{name: "password_checks", want: "401 unauthorized, " + tooMany, due: 2 * time.Second, try: manySignIns(250 * c.passwordChecks)},
	}
}

func from(client int) string { return fmt.Sprintf("X-Forwarded-For: 2001:db8:%x::1", client) }

func signingIn(name, password string, client int) attempt {
	return postJSON("/auth/login", api.LoginRequest{Username: name, Password: password, DeviceName: "prober"}, from(client))
}

func kinds(seen map[string]int, err error) (string, error) {
	return strings.Join(slices.Sorted(maps.Keys(seen)), ", "), err
}

// manySignIns would take several times the memory cap if all were checked at once.
func manySignIns(count int) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		return kinds(p.atOnce(ctx, count, count, func(i int) io.Reader {
			return p.request("POST", "/auth/login", fmt.Appendf(nil, `{"username": "u%d", "password": "wrong password", "device_name": "prober"}`, i), from(i+2))
		}))
	}
}

// manyManifests cannot see their queue, which is inside the server, but only its memory.
func manyManifests(count int) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		encoded := manifestOf(200_000, 1)
		route := "manifests/" + core.HashBlob(encoded).String()
		return kinds(p.atOnce(ctx, count, count, func(int) io.Reader { return p.request("PUT", route, encoded) }))
	}
}

const shortTimes = `stored_bytes_per_user = "24MiB"
[limits]
header_timeout = "1s"
stall_timeout = "1s"
body_time_per_mib = "1s"
store_timeout = "1s"
sign_in_window = "1s"
sign_ins_per_account = 1
downloads_per_user = 1
`

// deadlines are for a server with shortTimes.
func deadlines() []excess {
	trickled := func(start func(*prober) string) attempt {
		return func(ctx context.Context, p *prober) (string, error) {
			return p.ask(ctx, trickle(ctx, start(p), 100*time.Millisecond))
		}
	}
	return []excess{
		{name: "header_timeout", want: closed, due: time.Second, try: func(ctx context.Context, p *prober) (string, error) { return p.ask(ctx) }},
		{name: "header_timeout, trickled", want: closed, due: time.Second, try: trickled(func(p *prober) string { return p.endlessHeader() })},
		{name: "stall_timeout, sending", want: "408 timeout", due: time.Second, try: announcing("batch", kib)},
		{name: "stall_timeout, reading", want: "cut short", due: time.Second, setUp: storeFootage, try: leaveUnread},
		{name: "body_time_per_mib", want: "408 timeout", due: 2 * time.Second, try: trickled(func(p *prober) string { return p.head("POST", "commit", length(mib)) })},
		{name: "store_timeout", want: "503 unavailable", due: time.Second, try: withBusyDatabase(postJSON("checkpoints", api.NewCheckpoint{Name: "late"}))},
		{name: "sign_in_window", want: "200", due: time.Second, try: outlastWindow},
		{name: "stored_bytes_per_user", want: "507 quota_exceeded", try: postBytes("POST", "batch", func() []byte { return newChunks(3, chunker.MaxSize) })},
	}
}

func storeFootage(ctx context.Context, p *prober) error {
	_, err := p.storeFootage(ctx)
	return err
}

// leaveUnread ends when another download has had the only slot.
func leaveUnread(ctx context.Context, p *prober) (string, error) {
	w, err := p.dial(ctx, strings.NewReader(p.head("GET", footageRoute, "Connection: close")))
	if err != nil {
		return "", err
	}
	if outcome := w.outcome(); outcome != "200" {
		return outcome, nil
	}
	if err := p.call(ctx, footageRoute, nil, io.Discard); err != nil {
		return "", err
	}
	if size, _ := io.Copy(io.Discard, w.answers); size < footageSize {
		return "cut short", nil
	}
	return "sent whole", nil
}

// withBusyDatabase holds SQLite's write lock, as a stuck admin command would.
func withBusyDatabase(try attempt) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		db, err := sql.Open("sqlite", p.craft.path("server/meta.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)")
		if err != nil {
			return "", err
		}
		defer db.Close()
		lock, err := db.BeginTx(ctx, nil)
		if err != nil {
			return "", err
		}
		outcome, err := try(ctx, p)
		return outcome, errors.Join(err, lock.Rollback())
	}
}

// outlastWindow uses up an account's sign-ins, and then tries the right password until it is not refused.
func outlastWindow(ctx context.Context, p *prober) (string, error) {
	outcome, err := signingIn(p.name(), "wrong password", 0)(ctx, p)
	for i := 1; err == nil && (i == 1 || matches(outcome, tooMany)); i++ {
		if err = sleep(ctx, 50*time.Millisecond); err == nil {
			outcome, err = signingIn(p.name(), p.craft.password, i)(ctx, p)
		}
	}
	return outcome, err
}
