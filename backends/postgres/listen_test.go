package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/craft-cloud/craft-cloud/backends/internal/metatest"
	"github.com/craft-cloud/craft-cloud/backends/postgres/pgtest"
	"github.com/craft-cloud/craft-cloud/core"
)

const listening = `query = 'LISTEN ` + channel + `' AND state = 'idle'`

// afterEachQuery is a tracer.
type afterEachQuery func(query string)

type queryKey struct{}

func (afterEachQuery) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	return context.WithValue(ctx, queryKey{}, data.SQL)
}

func (f afterEachQuery) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	f(ctx.Value(queryKey{}).(string))
}

func (f afterEachQuery) install(c *config) { c.conn.Tracer = f }

// The waiting store never polls, and each change comes after it has looked.
func TestNotificationsAloneEndWaits(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := metatest.NewSpace(t, mustOpen(t, url))

	looked := make(chan struct{}, 100)
	waiting := mustOpen(t, withParam(t, url, "application_name", "waiting"),
		func(c *config) { c.poll = 1000 * time.Hour },
		afterEachQuery(func(query string) {
			if query == "commit" {
				looked <- struct{}{}
			}
		}).install)
	const itsListener = `application_name = 'waiting' AND ` + listening

	wantWoken := func(change func()) {
		t.Helper()
		space, err := s.Store.Space(t.Context(), s.ID)
		must(t, err)
		for len(looked) > 0 {
			<-looked
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		result := inBackground(func() error { return waiting.WaitForChange(ctx, s.ID, space.Head) })
		<-looked
		change()
		must(t, result())
	}
	commit := func() { must(t, s.Store.Apply(t.Context(), s.ID, s.NextChange(nil))) }

	awaitBackend(t, url, itsListener)
	wantWoken(commit)
	wantWoken(func() { // Nobody hears this one, so reconnecting must wake the waiter.
		pgtest.Exec(t, url, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND `+itsListener)
		commit()
	})
	wantWoken(func() {
		pgtest.Exec(t, url, `NOTIFY `+channel+`, 'abcd'`) // not an ID
		commit()
	})
	wantWoken(func() { must(t, s.Store.SetEpoch(t.Context(), s.ID, core.NewID[core.Epoch]())) })
}
