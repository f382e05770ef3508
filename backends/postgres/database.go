package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
)

const schema = "craft_cloud"

// sessionSettings override whatever the server, the role or the URL has set.
//
// A commit waits at least for the local disk, and for standbys if the admin chose
// that. A process that freezes in a transaction loses its locks in the end. Each
// query is planned once, as the index lookup that the schema provides for it.
const sessionSettings = `
	SET search_path = ` + schema + `;
	SET client_encoding = 'UTF8';
	SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
	SET idle_in_transaction_session_timeout = %d;
	SET plan_cache_mode = force_generic_plan;
	SET enable_seqscan = off;
	SET enable_bitmapscan = off;
	SET jit = off`

// bulkSettings are for a transaction that works on whole tables.
const bulkSettings = `
	SET LOCAL idle_in_transaction_session_timeout = 0;
	SET LOCAL statement_timeout = 0;
	SET LOCAL enable_seqscan = on;`

var (
	snapshot = sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	// A writer that has waited for a row then sees what the other made of it,
	// which is what makes a conditional UPDATE a compare-and-swap.
	latest = sql.TxOptions{Isolation: sql.LevelReadCommitted}
)

var transactions = map[sqlstore.Access]struct {
	options  sql.TxOptions
	preamble string
}{
	sqlstore.Read:         {snapshot, ""},
	sqlstore.Write:        {latest, ""},
	sqlstore.WriteLosable: {latest, `SET LOCAL synchronous_commit = off`},
	sqlstore.WriteBulk:    {latest, bulkSettings},
	sqlstore.ReadAll:      {snapshot, bulkSettings},
	sqlstore.WriteAll:     {latest, bulkSettings + `LOCK TABLE spaces, packs IN SHARE ROW EXCLUSIVE MODE`},
}

// database implements [sqlstore.Database].
type database struct {
	pool     *sql.DB
	poolSize int
}

func connect(c config) *database {
	pool := stdlib.OpenDB(*c.conn,
		stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			if _, err := conn.Exec(ctx, fmt.Sprintf(sessionSettings, c.patience.Milliseconds())); err != nil {
				return errors.Join(err, conn.Close(ctx))
			}
			return nil
		}),
		stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })) // BEGIN is the ping.
	pool.SetMaxOpenConns(c.poolSize)
	pool.SetMaxIdleConns(c.poolSize)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return &database{pool: pool, poolSize: c.poolSize}
}

func (db *database) Begin(ctx context.Context, access sqlstore.Access) (*sql.Tx, error) {
	kind := transactions[access]
	tx, err := db.pool.BeginTx(ctx, &kind.options)
	// After a restart every idle connection is dead, and each failure discards one.
	for tries := db.poolSize; tries > 0 && wasDead(err) && ctx.Err() == nil; tries-- {
		tx, err = db.pool.BeginTx(ctx, &kind.options)
	}
	if err != nil || kind.preamble == "" {
		return tx, err
	}
	if _, err := tx.ExecContext(ctx, kind.preamble); err != nil {
		_ = tx.Rollback() // The first error counts.
		return nil, err
	}
	return tx, nil
}

// wasDead tells whether BEGIN failed on an old connection, and not for want of a new one.
func wasDead(err error) bool {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return err != nil && !connecting
}

func (db *database) Close() error { return db.pool.Close() }
