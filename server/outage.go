package server

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const outageLogEvery = time.Minute

// outageLog reports a store that is away or full once a minute, and not for each of
// the requests that agents keep retrying.
type outageLog struct {
	mu     sync.Mutex
	logged time.Time
	failed int
}

func (o *outageLog) note(log hclog.Logger, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed++; time.Since(o.logged) < outageLogEvery {
		log.Debug("a store is still failing", "error", err)
		return
	}
	log.Error("a store is failing, and clients are told to try again", "error", err, "requests_since_last_report", o.failed)
	o.logged, o.failed = time.Now(), 0
}
