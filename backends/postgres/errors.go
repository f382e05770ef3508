package postgres

import (
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/craft-cloud/craft-cloud/backends/internal/sqlstore"
	"github.com/craft-cloud/craft-cloud/core"
)

func (db *database) Translate(err error) error {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return translateAnswer(answer, err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the database's certificate is not trusted; check the host and sslrootcert in the URL: %w", err)
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return unavailable("check that Postgres runs and takes writes, and the URL's host, port and sslmode", err)
	}
	if _, broken := errors.AsType[*net.OpError](err); broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) {
		return unavailable("the connection broke", err)
	}
	return err
}

// translateAnswer goes by the SQLSTATE, whose first two characters are its class.
func translateAnswer(answer *pgconn.PgError, err error) error {
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(answer.Code, prefix) })
	}
	switch {
	case is("23505"): // unique_violation
		return core.ErrExists
	case is("23503"): // foreign_key_violation
		return core.ErrNotFound
	case is("40P01"): // deadlock_detected
		return sqlstore.ErrDeadlock
	case is("53100"): // disk_full
		return fmt.Errorf("%w for the database; free some on the Postgres server: %w", core.ErrNoSpace, err)
	case is("53300"): // too_many_connections
		return unavailable("raise its connection limit, or lower pool_max_conns in the URL", err)
	case is("25006"): // read_only_sql_transaction
		return unavailable("it takes no writes", err)
	case is("08", "25P03", "25P04", "40", "53", "55", "57"): // connections, rollbacks, resources, closed or locked, shutdown
		return unavailable("if this lasts, see the Postgres log", err)
	case is("28P01"): // invalid_password
		return fmt.Errorf("the user or the password is wrong; correct the URL: %w", err)
	case is("28"): // invalid_authorization_specification
		return fmt.Errorf("the user may not sign in; check that the role exists and has LOGIN, and pg_hba.conf: %w", err)
	case is("3D000"): // invalid_catalog_name
		return fmt.Errorf("there is no such database; correct the URL, or run CREATE DATABASE name OWNER user: %w", err)
	case is("42501"): // insufficient_privilege
		return fmt.Errorf("the user lacks permission; make it the owner of the database and of the schema %s: %w", schema, err)
	case is("XX001", "XX002"): // data_corrupted, index_corrupted
		return fmt.Errorf("the database is damaged; restore it from a backup: %w", err)
	}
	return err
}

func unavailable(advice string, err error) error {
	return fmt.Errorf("the database is %w; %s: %w", core.ErrUnavailable, advice, err)
}
