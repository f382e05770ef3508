package replica

import (
	"context"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// standing is who the replica is, and how far it has come.
type standing struct {
	ID core.ReplicaID `json:"id,omitzero"`
	// Counter is the highest that was ever used here, under any ID.
	Counter int64 `json:"counter"`
	// At is the server's last commit that has been taken in.
	At     core.Position `json:"at"`
	Scope  core.Scope    `json:"scope"`
	Merges oplog.Merges  `json:"merges"`

	// Head is the feed's position, which has nothing to do with the server's. It is zero until there is a base.
	Head core.Position `json:"head"`
	// The feed's last positions with news of each kind.
	Renewed  int64 `json:"renewed"`
	Withdrew int64 `json:"withdrew"`
	// The feed's positions up to which content has been fetched ahead, and when it was last pruned.
	Stocked int64 `json:"stocked"`
	Pruned  int64 `json:"pruned"`

	// Mismatches counts the digests in a row that were wrong, or never came.
	Mismatches int  `json:"mismatches,omitzero"`
	Hydrated   bool `json:"hydrated,omitzero"`
}

func (s standing) hasBase() bool { return !s.Head.Epoch.IsZero() }

// store is the replica's file, and what is derived from it. One goroutine has it at a time: see [Replica.with].
type store struct {
	*file
	standing
	config *Config
	saved  string // the standing, as the file has it
	heard  int64  // where in the feed the engine last said that it stood

	// opening is the counter when the file was opened, and belated how many ops up to it have been acknowledged since.
	opening int64
	belated int
	// unfiled is the counter up to which no file stands in for the outbox, as the engine has lost its folder since.
	unfiled int64

	// ops is the base, the window and the outbox. It is nil if all below must be read from the file again.
	ops *oplog.Replica
	// outbox is in the order of its counters, and each op depends on the one before.
	outbox    []unsent
	conflicts []Conflict
	// unread are the texts that a merge is waiting for.
	unread []core.BlobID
	cached [origins]int64 // bytes
	// unevictable is how many of those the last eviction left.
	unevictable int64

	// fetch, if set, gets a text that the cache lacks.
	fetch func(core.BlobID) ([]core.Blob, error)
}

// unsent is an op in the outbox.
type unsent struct {
	oplog.Op
	seq  int64 // of its commit, in the feed
	time time.Time
}

// with runs work in a transaction, all or nothing. If work returns an error, it is a refusal: what it did stands.
func (r *Replica) with(ctx context.Context, d durability, work func(*store) error) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.running.Done():
		return errClosed
	case r.turn <- struct{}{}:
	}
	defer func() { <-r.turn }()
	s := r.store
	s.fetch = r.hurriedFetch(ctx)
	var refusal error
	err := s.load()
	if err == nil {
		err = s.transact(d, func() { refusal = work(s) })
	}
	if err != nil {
		return err
	}
	r.publish(s)
	return refusal
}

func (s *store) transact(d durability, work func()) error {
	if s.begin(d); s.err == nil {
		work()
	}
	if now := encodeJSON(s.standing); now != s.saved {
		s.exec(`REPLACE INTO standing VALUES (1, ?)`, now)
		s.saved = now
	}
	err := s.end()
	if err != nil {
		s.ops = nil
	}
	return err
}

func (s *store) load() error {
	if s.ops != nil {
		return nil
	}
	return s.transact(flushed, func() {
		var text []byte
		if s.standing, s.saved = (standing{}), ""; s.row(`SELECT json FROM standing`, nil, &text) {
			s.standing, s.saved = decodeJSON[standing](s.file, text), string(text)
		}
		s.measureCache()
		s.outbox = nil
		var u unsent
		var data []byte
		var nanos int64
		s.each(`SELECT op, seq, time FROM outbox JOIN submitted USING (seq) ORDER BY counter`, nil, []any{&data, &u.seq, &nanos}, func() {
			u.Op, u.time = s.decode(data), time.Unix(0, nanos)
			s.outbox = append(s.outbox, u)
		})
		s.rebuild(s.confirmed())
		s.tell(s.allDifferences())
	})
}

func (s *store) decode(data []byte) oplog.Op {
	op, err := oplog.Decode(data)
	s.sound(err)
	return op
}

// confirmed returns the base and the window: what the server is known to have.
func (s *store) confirmed() *oplog.Replica {
	ops := oplog.NewReplica(s.config.Root)
	var data []byte
	if s.row(`SELECT snapshot FROM base`, nil, &data) {
		if base, err := oplog.Load(data); s.sound(err) {
			ops = base
		}
	}
	s.each(`SELECT op FROM recent ORDER BY n`, nil, []any{&data}, func() {
		if op := s.decode(data); s.err == nil {
			s.sound(ops.Apply(op))
		}
	})
	return ops
}

// rebuild puts the outbox on top of the server's ops. The caller has the result shown.
func (s *store) rebuild(confirmed *oplog.Replica) {
	s.ops = confirmed
	for _, u := range s.outbox {
		if !s.sound(s.ops.Apply(u.Op)) {
			return
		}
	}
}

// setBase empties the window.
func (s *store) setBase(snapshot []byte) {
	s.exec(`REPLACE INTO base VALUES (1, ?)`, snapshot)
	s.exec(`DELETE FROM recent`)
}
