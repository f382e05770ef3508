package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/craft-cloud/craft-cloud/core"
)

// meanings pairs errors with codes. The first that fits is used, so whatever
// leaves an outcome in doubt comes before whatever states one.
var meanings = []struct {
	err  error
	code codes.Code
}{
	{core.ErrUnavailable, codes.Unavailable},
	{core.ErrNewerFormat, codes.FailedPrecondition},
	{core.ErrNoSpace, codes.ResourceExhausted},
	{core.ErrStale, codes.Aborted},
	{core.ErrExists, codes.AlreadyExists},
	{core.ErrNotFound, codes.NotFound},
}

// toStatus passes on no status that err may hold: a NOT_FOUND from some service
// behind the store does not mean that an object is absent.
func toStatus(err error) error {
	if err == nil {
		return nil
	}
	for _, m := range meanings {
		if errors.Is(err, m.err) {
			return status.Error(m.code, err.Error())
		}
	}
	return status.FromContextError(err).Err()
}

// FromStatus turns the failure of a call made with ctx into one that core describes.
func FromStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The plugin has the deadline too, and may act on it first.
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	s := status.Convert(err)
	code, failure := s.Code(), &remoteError{text: Inert(cmp.Or(s.Message(), s.Code().String()))}
	if code == codes.Canceled || code == codes.DeadlineExceeded {
		code = codes.Unavailable // It was not the caller who gave up.
	}
	for _, m := range meanings {
		if m.code == code {
			failure.meaning = m.err
		}
	}
	return failure
}

// remoteError is a plugin's own words, and what its code means if anything.
type remoteError struct {
	text    string
	meaning error
}

func (e *remoteError) Error() string { return "plugin: " + e.text }
func (e *remoteError) Unwrap() error { return e.meaning }

// Inert escapes whatever in a plugin's text could act on a terminal or forge a log line.
func Inert(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// malformed is a message that breaks the protocol.
type malformed string

func (m malformed) Error() string { return "malformed plugin message: " + string(m) }

func malformedf(format string, args ...any) error { return malformed(fmt.Sprintf(format, args...)) }

// checked runs work, in which a decoder may panic with a malformed. That way no
// caller can use half a value, or forget to ask whether it was whole.
func checked(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case malformed:
			err = cause
		default:
			panic(cause)
		}
	}()
	return work()
}

// decoded returns what decode makes of a message, or why it could not.
func decoded[M, V any](message M, decode func(M) V) (value V, err error) {
	err = checked(func() error {
		value = decode(message)
		return nil
	})
	return value, err
}
