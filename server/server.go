// Package server is the HTTP API of Craft Cloud over any pair of stores.
// openapi.yaml describes its routes, and docs/protocol.md and docs/api.md their rules.
//
// It keeps no truth in memory, only limits on load, so several servers and the
// admin commands can share the stores. Below internal, commit has the rules of the
// tree, past reads its history, edits translates what scripts write, live hosts live spaces,
// blobs has packs, auth has accounts, stores opens what the config names, and cli is the program around it all.
package server

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server/internal/audit"
	"github.com/craft-cloud/craft-cloud/server/internal/auth"
	"github.com/craft-cloud/craft-cloud/server/internal/blobs"
	"github.com/craft-cloud/craft-cloud/server/internal/collect"
	"github.com/craft-cloud/craft-cloud/server/internal/config"
	"github.com/craft-cloud/craft-cloud/server/internal/fair"
	"github.com/craft-cloud/craft-cloud/server/internal/live"
)

// PasswordCost is the work of one Argon2id hash.
type PasswordCost = auth.Cost

// TestPasswordCost takes microseconds, and protects nothing.
var TestPasswordCost = PasswordCost{MemoryKiB: 8, Passes: 1}

// Mark ties a blob store to a database.
type Mark = blobs.Mark

// Limits bound the load on a server.
type Limits = config.Limits

// DefaultLimits are those of a config file that sets none.
func DefaultLimits() Limits { return config.DefaultLimits() }

// Options adjust a server. The zero value is safe.
type Options struct {
	// Log is silent if nil.
	Log hclog.Logger
	// PasswordCost applies to new passwords. Zero means 19 MiB and two passes.
	PasswordCost PasswordCost
	// Limits are [DefaultLimits] if zero.
	Limits Limits
	// StoreCalls is how many calls of each kind one account may have in the metadata
	// store at once. Zero means one, which suits a store that works in this process.
	StoreCalls int
	// Audit records sign-ins and changes of access. If it is nil, only the log does.
	Audit *audit.Trail
	// MetricsToken opens /metrics. Without one, nothing is counted.
	MetricsToken string
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// Mark is that of the stores, if they have one. While either lacks it, what would
	// rely on them is answered with 503.
	Mark Mark
	// StoredBytesPerUser is the most that one space's packs may add up to, or zero for no limit.
	StoredBytesPerUser int64
	// AtRest, if set, is called a few seconds after the last of a series of transfers,
	// commits and listings. It is the time to give memory back.
	AtRest func()
	// ReadOnly refuses every change to a space, whoever asks.
	ReadOnly bool

	// These tell whether an SSH key signed for this server. With none set, that is its loopback address.
	Certificate func() string // tells the fingerprint of the one that it shows
	PublicURL   string
	BehindProxy bool
}

// Server is an http.Handler. To run it inside testing/synctest, make it there.
type Server struct {
	meta     core.MetaStore
	blobs    *blobs.Store
	mark     Mark
	accounts *auth.Accounts
	log      hclog.Logger
	audit    *audit.Trail
	metrics  *metrics // nil if nobody may read them
	limits   Limits
	proxies  []netip.Prefix
	identity auth.Identity
	shown    func() string // nil without TLS
	readOnly bool
	mux      *http.ServeMux
	live     *live.Host

	fair     *fair.Store
	users    registry[core.UserID, userLoad]
	spaces   registry[core.SpaceID, spaceLoad]
	lastUsed *lastUsed
	trail    *collect.Trail
	health   health
	outages  outageLog
	rest     rest

	running context.Context // ends when long polls must
	stop    context.CancelFunc
}

// New returns a server over the stores, which stay the caller's to close.
func New(meta core.MetaStore, backend core.BlobBackend, options Options) *Server {
	if options.Log == nil {
		options.Log = hclog.NewNullLogger()
	}
	s := &Server{
		meta:     meta,
		blobs:    blobs.New(meta, backend, options.Mark),
		accounts: auth.New(meta, cmp.Or(options.PasswordCost, auth.DefaultCost)),
		limits:   cmp.Or(options.Limits, DefaultLimits()),
		fair:     fair.New(cmp.Or(options.StoreCalls, 1)),
		audit:    options.Audit,
		log:      options.Log,
		proxies:  options.TrustedProxies,
		identity: auth.Identity{PublicURL: options.PublicURL, Proxied: options.BehindProxy || len(options.TrustedProxies) > 0},
		shown:    options.Certificate,
		readOnly: options.ReadOnly,
		lastUsed: newLastUsed(meta, options.Log),
		trail:    collect.NewTrail(meta, backend, options.Mark, options.Log),
		mark:     options.Mark,
		rest:     rest{then: options.AtRest},
	}
	s.live = s.newHost()
	s.users.create, s.spaces.create = s.newUserLoad, s.newSpaceLoad
	s.metrics = s.newMetrics(options.MetricsToken)
	s.accounts.Limit(s.limits)
	s.blobs.Limit(options.StoredBytesPerUser)
	s.blobs.LimitChecks(s.limits.ManifestsPerUser)
	s.running, s.stop = context.WithCancel(context.Background())
	s.mux = s.routes()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux would redirect such a path, and a client that followed would get another file.
	if sent := r.URL.EscapedPath(); strings.Contains(sent, "//") || strings.Contains(sent+"/", "/./") || strings.Contains(sent+"/", "/../") {
		s.answer(w, r, unknownRoute, func(*call) error {
			return api.Errorf(api.CodeInvalid, `the path %.300q has an empty name, "." or ".."; give it from the top, with one slash between names`, sent)
		})
		return
	}
	s.mux.ServeHTTP(w, r)
}

// AddUser makes an account with an empty space.
func (s *Server) AddUser(ctx context.Context, name, password string, admin bool) (core.User, error) {
	return s.accounts.AddUser(ctx, name, password, admin)
}

// AddSpace makes an empty live space. The store's Grant gives it members.
func (s *Server) AddSpace(ctx context.Context, name string) (core.Space, error) {
	return s.accounts.AddSpace(ctx, name)
}

// Close ends long polls and sessions, and returns once the server has no goroutine of its own.
func (s *Server) Close() {
	s.stop()
	s.live.Close()
	s.rest.close()
	s.lastUsed.close()
	s.trail.Close()
}
