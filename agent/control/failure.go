package control

import (
	"errors"
	"net/http"

	"github.com/craft-cloud/craft-cloud/agent"
)

// The codes that only the API has.
const (
	codeForbidden    agent.Code = "forbidden"
	codeUnauthorized agent.Code = "unauthorized"
	codeNoSuchCall   agent.Code = "no_such_call"
	codeStopping     agent.Code = "stopping"
	codeTryAgain     agent.Code = "try_again"
)

// failure is the body of every answer but a success.
type failure struct {
	Code    agent.Code     `json:"code"`
	Message string         `json:"message"`
	Problem *agent.Problem `json:"problem,omitempty"`
}

func refuse(w http.ResponseWriter, status int, code agent.Code, message string) {
	answer(w, status, failure{Code: code, Message: message})
}

func failureOf(err error) (status int, body failure) {
	if problem, ok := errors.AsType[*agent.Problem](err); ok {
		return http.StatusConflict, failure{problem.Code, err.Error(), problem}
	}
	if refusal, ok := errors.AsType[*agent.Refusal](err); ok {
		return http.StatusBadRequest, failure{Code: refusal.Code, Message: err.Error()}
	}
	if errors.Is(err, agent.ErrStopping) {
		return http.StatusServiceUnavailable, failure{Code: codeStopping, Message: err.Error()}
	}
	return http.StatusServiceUnavailable, failure{Code: codeTryAgain, Message: err.Error()}
}

func (f *failure) Error() string { return f.Message }

// Unwrap lets a caller tell a problem from a slip, as it would in the agent's own process.
func (f *failure) Unwrap() error {
	switch {
	case f.Problem != nil:
		return f.Problem
	case f.Code == codeStopping:
		return agent.ErrStopping
	}
	return nil
}
