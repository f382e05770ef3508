package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// attempt is one try at a password or a key. It is counted before the check and forgiven
// after a good one, so that guesses made at the same time cannot pass the limits.
type attempt struct {
	counters         core.Counters
	at               time.Time
	address, account limit
}

type limit struct {
	key    string
	tries  int64
	window time.Duration
	whose  string
}

// network is what counts as one client. An IPv6 subscriber has a whole /64 to choose addresses from.
func network(from netip.Addr) string {
	if from.Is6() {
		return netip.PrefixFrom(from, 64).Masked().String()
	}
	return from.String()
}

func (a *Accounts) newAttempt(username string, from netip.Addr) attempt {
	// What was typed as a name may be of any length, or be a password.
	name := sha256.Sum256([]byte(strings.ToLower(username)))
	window := time.Duration(a.limits.SignInWindow)
	return attempt{
		counters: a.meta,
		at:       time.Now(),
		address:  limit{"sign-in/address/" + network(from), a.limits.SignInsPerAddress, window, "from this address"},
		account:  limit{fmt.Sprintf("sign-in/account/%x", name), a.limits.SignInsPerAccount, window, "for this username"},
	}
}

// count starts with the address, so that one over its limit can lock no more accounts.
func (a attempt) count(ctx context.Context) error {
	if err := a.address.count(ctx, a.counters, a.at); err != nil {
		return err
	}
	return a.account.count(ctx, a.counters, a.at)
}

func (a attempt) forgive(ctx context.Context) error {
	if err := a.address.forgive(ctx, a.counters, a.at); err != nil {
		return err
	}
	return a.account.forgive(ctx, a.counters, a.at)
}

func (l limit) count(ctx context.Context, counters core.Counters, now time.Time) error {
	count, err := counters.AddCount(ctx, l.key, 1, now, l.window)
	if err != nil {
		return fmt.Errorf("count a sign-in: %w", err)
	}
	if count.Value > l.tries {
		wait := max(count.Expires.Sub(now).Round(time.Second), time.Second)
		refusal := api.Errorf(api.CodeRateLimited, "too many failed sign-ins %s; try again in %s", l.whose, wait)
		refusal.RetryAfter = wait
		return refusal
	}
	return nil
}

func (l limit) forgive(ctx context.Context, counters core.Counters, now time.Time) error {
	if _, err := counters.AddCount(ctx, l.key, -1, now, l.window); err != nil {
		return fmt.Errorf("count a sign-in: %w", err)
	}
	return nil
}
