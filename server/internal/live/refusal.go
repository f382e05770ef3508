package live

import (
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/oplog"
)

// refusal is why ops are not taken, or a session ends. Any other failure says nothing against them.
type refusal struct {
	reason  oplog.Reason
	op      core.OpID
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(reason oplog.Reason, op core.OpID, format string, args ...any) error {
	return &refusal{reason, op, fmt.Sprintf(format, args...)}
}

// ErrStopping is why a session ends with its server.
var ErrStopping = api.Errorf(api.CodeUnavailable, "the server is stopping; try again")

var (
	errBusy    = api.Errorf(api.CodeUnavailable, "the space is changing too fast to take this; send it again")
	errInDoubt = api.Errorf(api.CodeUnavailable, "the server does not know yet whether its last commit was stored; try again")
)

var reasons = map[api.Code]oplog.Reason{
	api.CodeInvalid:       oplog.ReasonInvalid,
	api.CodeTooLarge:      oplog.ReasonInvalid,
	api.CodeMissingChunks: oplog.ReasonMissingBlob,
	api.CodeQuotaExceeded: oplog.ReasonQuota,
}

// asRefusal returns nil for a failure that is not the client's.
func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if e, ok := errors.AsType[*api.Error](err); ok && reasons[e.Code] != "" {
		return &refusal{reason: reasons[e.Code], message: e.Message}
	}
	return nil
}

// forHTTP words a refusal for a caller that has no session.
func forHTTP(err error) error {
	r, ok := errors.AsType[*refusal](err)
	switch {
	case ok && r.reason == oplog.ReasonMissingBlob:
		return api.Errorf(api.CodeConflict, "%s", r.message)
	case ok, errors.Is(err, oplog.ErrInvalid):
		return api.Errorf(api.CodeInvalid, "%v; nothing was changed", err)
	}
	return err
}
