package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/craft-cloud/craft-cloud/agent"
)

// Call is one route of the API.
type Call[In, Out any] struct {
	method, route string
	do            func(*agent.Agent, context.Context, In) (Out, error)
	// These take the input to the request's query or body, and back.
	encode func(In) (query url.Values, body []byte, err error)
	decode func(*http.Request) (In, error)
}

type servable interface {
	serve(*agent.Agent, http.ResponseWriter, *http.Request)
}

// calls holds every call by its pattern.
var calls = map[string]servable{}

func declare[In, Out any](c Call[In, Out]) Call[In, Out] {
	calls[c.method+" "+c.route] = c
	return c
}

// query declares a GET, whose input is one parameter.
func query[Out any](name, parameter string, do func(*agent.Agent, context.Context, string) (Out, error)) Call[string, Out] {
	return declare(Call[string, Out]{
		method: http.MethodGet, route: "/v1/" + name, do: do,
		encode: func(value string) (url.Values, []byte, error) { return url.Values{parameter: {value}}, nil, nil },
		decode: func(r *http.Request) (string, error) {
			values, err := url.ParseQuery(r.URL.RawQuery)
			return values.Get(parameter), err
		},
	})
}

// view declares a GET that has no use for its input.
func view[Out any](name string, do func(*agent.Agent, context.Context) (Out, error)) Call[string, Out] {
	return query(name, "", func(a *agent.Agent, ctx context.Context, _ string) (Out, error) { return do(a, ctx) })
}

// command declares a POST, whose input is its body. No body is an empty object.
func command[In, Out any](name string, do func(*agent.Agent, context.Context, In) (Out, error)) Call[In, Out] {
	return declare(Call[In, Out]{
		method: http.MethodPost, route: "/v1/" + name, do: do,
		encode: func(in In) (url.Values, []byte, error) {
			body, err := json.Marshal(in)
			return nil, body, err
		},
		decode: func(r *http.Request) (in In, err error) {
			body := json.NewDecoder(r.Body)
			body.DisallowUnknownFields() // a mistyped "path" must not mean the whole folder
			if err = body.Decode(&in); errors.Is(err, io.EOF) {
				err = nil
			}
			return in, err
		},
	})
}

func (c Call[In, Out]) serve(a *agent.Agent, w http.ResponseWriter, r *http.Request) {
	in, err := c.decode(r)
	if err != nil {
		refuse(w, http.StatusBadRequest, agent.CodeBadRequest, "the request cannot be read: "+err.Error())
		return
	}
	out, err := c.do(a, r.Context(), in)
	if err != nil {
		status, body := failureOf(err)
		answer(w, status, body)
		return
	}
	answer(w, http.StatusOK, out)
}

func answer[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}
