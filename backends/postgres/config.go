package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	defaultPoolSize       = 10
	minPoolSize           = 2 // a migration holds its lock on one and runs on another
	defaultConnectTimeout = 10 * time.Second
)

type config struct {
	conn     *pgx.ConnConfig
	poolSize int
	patience time.Duration // for one call
	poll     time.Duration // for changes whose notification was lost
}

var (
	// urlShape admits an @ only where it ends the credentials. Any other would have
	// part of a password taken for a host or a database, and so repeated in errors.
	urlShape      = regexp.MustCompile(`^(postgres(?:ql)?://)(?:[^@/?]*@)?([^@]*)$`)
	passwordParam = regexp.MustCompile(`(?i)(password=)[^&]*`)
	// knownParam is what may follow a password. Anything else may be the rest of it.
	knownParam = regexp.MustCompile(`^(host|port|user|dbname|(ssl)?password|passfile|service(file)?|options|application_name|` +
		`connect_timeout|target_session_attrs|channel_binding|pool_max_conns|ssl(mode|cert|key|rootcert|sni|negotiation))=`)

	errURLShape = errors.New("the Postgres URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE; " +
		"in a name or password, write @ as %40, / as %2F, ? as %3F, % as %25 and a space as %20")
	errAfterPassword = errors.New("an unknown parameter follows password= in the Postgres URL; " +
		"in a password write & as %26, or else put the password last")
)

func parseConfig(url string) (config, error) {
	if !urlShape.MatchString(url) {
		return config{}, errURLShape
	}
	if at := passwordParam.FindStringIndex(url); at != nil {
		for _, param := range strings.Split(url[at[1]:], "&")[1:] {
			if !knownParam.MatchString(param) {
				return config{}, errAfterPassword
			}
		}
	}
	conn, err := pgx.ParseConfig(url)
	if err != nil {
		// That error may quote the password. If the fault is elsewhere, this one names it.
		public := passwordParam.ReplaceAllString(urlShape.ReplaceAllString(url, "$1$2"), "${1}xxxxx")
		_, err := pgx.ParseConfig(public)
		if fault, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			fault.ConnString = "url"
			return config{}, fmt.Errorf("correct the Postgres URL: %w", fault)
		}
		return config{}, errURLShape
	}

	c := config{conn: conn, poolSize: defaultPoolSize, patience: time.Minute, poll: time.Second}
	if size, ok := conn.RuntimeParams["pool_max_conns"]; ok {
		delete(conn.RuntimeParams, "pool_max_conns")
		if c.poolSize, err = strconv.Atoi(size); err != nil || c.poolSize < minPoolSize {
			return config{}, fmt.Errorf("pool_max_conns in the Postgres URL is %q; make it a number from %d up", size, minPoolSize)
		}
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, defaultConnectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "craft-cloud")
	// A standby may lag, and would then honour a token that has been revoked.
	conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return c, nil
}

func (c config) name() string {
	_, address := pgconn.NetworkAddress(c.conn.Host, c.conn.Port)
	return fmt.Sprintf("Postgres database %q at %s", cmp.Or(c.conn.Database, c.conn.User), address)
}
