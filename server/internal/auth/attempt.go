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

const (
	triesPerAccount = 10
	triesPerAddress = 30
	triesWindow     = 5 * time.Minute
)

// attempt is one try at a password. It is counted before the check and forgiven
// after a good one, so that guesses made at the same time cannot pass the limits.
type attempt struct {
	counters         core.Counters
	at               time.Time
	address, account limit
}

type limit struct {
	key   string
	tries int64
	whose string
}

func newAttempt(counters core.Counters, username string, from netip.Addr) attempt {
	network := from.String()
	if from.Is6() {
		// One IPv6 subscriber has a whole /64 to choose addresses from.
		network = netip.PrefixFrom(from, 64).Masked().String()
	}
	// What was typed as a name may be of any length, or be a password.
	name := sha256.Sum256([]byte(strings.ToLower(username)))
	return attempt{
		counters: counters,
		at:       time.Now(),
		address:  limit{"sign-in/address/" + network, triesPerAddress, "from this address"},
		account:  limit{fmt.Sprintf("sign-in/account/%x", name), triesPerAccount, "for this username"},
	}
}

// count starts with the address, so that one over its limit can lock no more accounts.
func (a attempt) count(ctx context.Context) error {
	for _, l := range []limit{a.address, a.account} {
		count, err := a.counters.AddCount(ctx, l.key, 1, a.at, triesWindow)
		if err != nil {
			return fmt.Errorf("count a sign-in: %w", err)
		}
		if count.Value > l.tries {
			wait := max(count.Expires.Sub(a.at).Round(time.Second), time.Second)
			refusal := api.Errorf(api.CodeRateLimited, "too many failed sign-ins %s; try again in %s", l.whose, wait)
			refusal.RetryAfter = wait
			return refusal
		}
	}
	return nil
}

func (a attempt) forgive(ctx context.Context) error {
	for _, l := range []limit{a.address, a.account} {
		if _, err := a.counters.AddCount(ctx, l.key, -1, a.at, triesWindow); err != nil {
			return fmt.Errorf("count a sign-in: %w", err)
		}
	}
	return nil
}
