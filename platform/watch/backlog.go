package watch

import "github.com/craft-cloud/craft-cloud/core"

// maxBacklog bounds the memory that a slow consumer costs, to a few MiB.
const maxBacklog = 1 << 15

var everythingLost = core.Hint{Kind: core.HintLost}

// backlog holds the hints that the consumer has yet to take, each once, in order.
type backlog struct {
	queue  []core.Hint
	queued map[core.Hint]bool
}

func (b *backlog) add(hint core.Hint) {
	if b.queued[hint] || b.queued[everythingLost] {
		return
	}
	if hint == everythingLost || len(b.queue) == maxBacklog {
		*b, hint = backlog{}, everythingLost
	}
	if b.queued == nil {
		b.queued = map[core.Hint]bool{}
	}
	b.queue, b.queued[hint] = append(b.queue, hint), true
}

func (b *backlog) first() (core.Hint, bool) {
	if len(b.queue) == 0 {
		return core.Hint{}, false
	}
	return b.queue[0], true
}

// offer returns the two sides of a send in a select, which is never chosen while no hint waits.
func (b *backlog) offer(consumer chan<- core.Hint) (chan<- core.Hint, core.Hint) {
	next, waiting := b.first()
	if !waiting {
		return nil, next
	}
	return consumer, next
}

func (b *backlog) removeFirst() {
	delete(b.queued, b.queue[0])
	if b.queue = b.queue[1:]; len(b.queue) == 0 {
		*b = backlog{} // gives back what a burst took
	}
}
