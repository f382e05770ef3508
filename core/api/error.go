package api

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Code is stable, for programs to match.
type Code string

// The error codes.
const (
	CodeInvalid        Code = "invalid"
	CodeUnauthorized   Code = "unauthorized"
	CodeForbidden      Code = "forbidden"
	CodeNotFound       Code = "not_found"
	CodeTimeout        Code = "timeout"
	CodeConflict       Code = "conflict"
	CodeMissingChunks  Code = "missing_chunks"
	CodeUsernameTaken  Code = "username_taken"
	CodeResyncRequired Code = "resync_required"
	CodeTooLarge       Code = "too_large"
	CodeRateLimited    Code = "rate_limited"
	CodeInternal       Code = "internal"
	CodeUnavailable    Code = "unavailable"
	CodeQuotaExceeded  Code = "quota_exceeded"
)

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case CodeInvalid:
		return http.StatusBadRequest
	case CodeUnauthorized:
		return http.StatusUnauthorized
	case CodeForbidden:
		return http.StatusForbidden
	case CodeNotFound:
		return http.StatusNotFound
	case CodeTimeout:
		return http.StatusRequestTimeout
	case CodeConflict, CodeMissingChunks, CodeUsernameTaken:
		return http.StatusConflict
	case CodeResyncRequired:
		return http.StatusGone
	case CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case CodeRateLimited:
		return http.StatusTooManyRequests
	case CodeUnavailable:
		return http.StatusServiceUnavailable
	case CodeQuotaExceeded:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// Error is the body of every refusal.
type Error struct {
	Code      Code          `json:"error"`
	Message   string        `json:"message"`
	Conflicts []Conflict    `json:"conflicts,omitempty"` // with CodeConflict
	Missing   []core.BlobID `json:"missing,omitempty"`   // with CodeMissingChunks, up to MaxIDs
	// Diverged, with CodeResyncRequired, means that the server has lost commits
	// which the client knows. Without it the client is only too far behind.
	Diverged bool `json:"diverged,omitzero"`
	// One of these comes with CodeQuotaExceeded: the limit that a commit or an upload would pass.
	Quota   *Quota `json:"quota,omitempty"`
	Storage *Quota `json:"storage,omitempty"`
	// Disabled, with CodeUnauthorized, means that the account is, so that signing in again will not help.
	Disabled bool `json:"disabled,omitzero"`
	// ReadOnly, with CodeForbidden, means that the server is, so that the same request may succeed later.
	ReadOnly bool `json:"read_only,omitzero"`
	// Earliest, with CodeNotFound, is the earliest time that a rewind can go back to.
	Earliest time.Time `json:"earliest,omitzero"`
	// RetryAfter travels as the Retry-After header.
	RetryAfter time.Duration `json:"-"`
}

// Errorf returns a refusal with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code) }

// CodeOf returns the code of the refusal that err wraps, or "" if there is none.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}
