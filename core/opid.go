package core

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
)

// OpID names an op in a live space. Its Counter is above that of every op which its
// author had seen. The zero value means "none".
type OpID struct {
	Counter int64
	Replica ReplicaID
}

// IsZero reports whether the ID names nothing.
func (id OpID) IsZero() bool { return id == OpID{} }

// Compare orders ops by counter and then by replica, so each comes after all that it depends on.
func (id OpID) Compare(other OpID) int {
	if order := cmp.Compare(id.Counter, other.Counter); order != 0 {
		return order
	}
	return id.Replica.Compare(other.Replica)
}

func (id OpID) String() string { return strconv.FormatInt(id.Counter, 10) + "@" + id.Replica.String() }

// MarshalText writes COUNTER@REPLICA.
func (id OpID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads that.
func (id *OpID) UnmarshalText(text []byte) (err error) {
	counter, replica, _ := strings.Cut(string(text), "@")
	id.Counter, err = strconv.ParseInt(counter, 10, 64)
	return errors.Join(err, id.Replica.UnmarshalText([]byte(replica)))
}
