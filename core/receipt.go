package core

import "time"

// ReceiptKey names a [Receipt] within its space.
type ReceiptKey [32]byte

// Receipt is the answer to a request that made a commit, kept for when the request is repeated.
type Receipt struct {
	Key     ReceiptKey
	Request [32]byte // a hash, which tells a repeat from another request with the same key
	Answer  []byte
	Expires time.Time
}

// MaxReceiptAnswer is the most bytes in a receipt's Answer.
const MaxReceiptAnswer = 256 << 10
