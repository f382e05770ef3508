package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
)

// What the driver's connections and statements offer.
type (
	driverConn interface {
		driver.Conn
		driver.ConnBeginTx
		driver.ExecerContext
		driver.SessionResetter
		driver.Validator
	}
	driverStmt interface {
		driver.Stmt
		driver.StmtExecContext
		driver.StmtQueryContext
	}
)

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	plain, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{driverConn: plain.(driverConn), prepared: map[string]driverStmt{}}, nil
}

// conn prepares each statement once, and lets a transaction go without a flush.
//
// It runs statements to their end. They are short, database/sql checks the context
// between them, and watching it would cost the driver a goroutine for each.
type conn struct {
	driverConn
	prepared  map[string]driverStmt
	skipFlush bool
}

type skipFlushKey struct{}

// withoutFlush marks the context of a transaction that a crash may lose. In WAL
// mode that cannot damage the file, and the next flushed commit saves it too.
func withoutFlush(ctx context.Context) context.Context {
	return context.WithValue(ctx, skipFlushKey{}, true)
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if options.ReadOnly {
		return c.driverConn.BeginTx(context.WithoutCancel(ctx), options)
	}
	if err := c.setSkipFlush(ctx.Value(skipFlushKey{}) != nil); err != nil {
		return nil, err
	}
	return c.driverConn.BeginTx(ctx, options) // may wait for another process, so stays cancellable
}

func (c *conn) setSkipFlush(skip bool) error {
	if skip == c.skipFlush {
		return nil
	}
	pragma := "PRAGMA synchronous = FULL"
	if skip {
		pragma = "PRAGMA synchronous = NORMAL"
	}
	if _, err := c.driverConn.ExecContext(context.Background(), pragma, nil); err != nil {
		return errors.Join(err, driver.ErrBadConn) // Its level is unknown now, so the pool must drop it.
	}
	c.skipFlush = skip
	return nil
}

func (c *conn) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(context.Background(), args)
}

func (c *conn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(context.Background(), args)
}

func (c *conn) statement(query string) (driverStmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.prepared[query] = stmt.(driverStmt)
	return c.prepared[query], nil
}

func (c *conn) Close() error {
	var err error
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.driverConn.Close())
}
