package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/craft-cloud/craft-cloud/agent"
)

// Conn is the way to a home's agent, whether or not one is at work.
type Conn struct {
	// Local answers while none is.
	Local *agent.Agent
}

// handovers is how often a call follows the work from one process to another.
const handovers = 3

// Do makes the call.
func (c Call[In, Out]) Do(ctx context.Context, conn Conn, in In) (out Out, err error) {
	home := conn.Local.Home()
	for range handovers {
		endpoint, atWork := home.Endpoint()
		if atWork {
			out, err = c.request(ctx, endpoint, in)
		} else {
			out, err = c.do(conn.Local, ctx, in)
		}
		if !neverBegan(err) {
			break
		}
		time.Sleep(100 * time.Millisecond)
		if now, stillAtWork := home.Endpoint(); now == endpoint && stillAtWork == atWork {
			break
		}
	}
	return out, err
}

// neverBegan reports whether a call met an agent that was just starting or stopping.
func neverBegan(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok && errors.Is(err, errNoAnswer) {
		return failure.Op == "dial"
	}
	// A call that did part of its work first says so around the problem.
	problem, ok := errors.AsType[*agent.Problem](err)
	return ok && problem.Code == agent.CodeBusy && problem.Error() == err.Error()
}

var errNoAnswer = errors.New("the running agent does not answer")

// direct uses no proxy and follows no redirect.
var direct = &http.Transport{DisableKeepAlives: true}

func (c Call[In, Out]) request(ctx context.Context, endpoint agent.Endpoint, in In) (out Out, err error) {
	query, body, err := c.encode(in)
	if err != nil {
		return out, err
	}
	address := url.URL{Scheme: "http", Host: hostOf(endpoint), Path: c.route, RawQuery: query.Encode()}
	req, err := http.NewRequestWithContext(ctx, c.method, address.String(), bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	req.Header.Set("Authorization", "Bearer "+endpoint.Token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := direct.RoundTrip(req)
	if err != nil {
		return out, fmt.Errorf("%w (%w); try again", errNoAnswer, err)
	}
	defer resp.Body.Close()
	answer, failed := json.NewDecoder(resp.Body), &failure{}
	if resp.StatusCode == http.StatusOK {
		err = answer.Decode(&out)
	} else if err = answer.Decode(failed); err == nil {
		return out, failed
	}
	if err != nil {
		return out, fmt.Errorf("the running agent's answer cannot be read (%w); if it is an older release, start it again", err)
	}
	return out, nil
}
