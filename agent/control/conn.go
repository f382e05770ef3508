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
	"os"
	"time"

	"github.com/craft-cloud/craft-cloud/agent"
)

// Conn is the way to a home's agent, whether or not one is at work.
type Conn struct {
	// Local answers while none is.
	Local *agent.Agent
}

// A call follows the work from one process to another for about two seconds.
const (
	handovers    = 20
	handoverRest = 100 * time.Millisecond
)

// Do makes the call.
func (c Call[In, Out]) Do(ctx context.Context, conn Conn, in In) (out Out, err error) {
	home := conn.Local.Home()
	for range handovers {
		if endpoint, atWork := home.Endpoint(); atWork {
			out, err = c.request(ctx, endpoint, in)
			if !neverBegan(err) {
				break
			}
		} else {
			alone, release := agent.KeepingLock(ctx)
			out, err = c.do(conn.Local, alone, in)
			release()
			if _, atWork = home.Endpoint(); !atWork || !neverBegan(err) {
				break
			}
		}
		time.Sleep(handoverRest)
	}
	return out, err
}

// neverBegan reports whether a call met an agent that was just starting or stopping.
func neverBegan(err error) bool {
	if failure, ok := errors.AsType[*net.OpError](err); ok && errors.Is(err, errNoAnswer) {
		return failure.Op == "dial"
	}
	// A call that did part of its work first says so around the cause.
	if problem, ok := errors.AsType[*agent.Problem](err); ok {
		return problem.Code == agent.CodeBusy && problem.Error() == err.Error()
	}
	return errors.Is(err, agent.ErrStopping) && err.Error() == agent.ErrStopping.Error()
}

var errNoAnswer = errors.New("the running agent does not answer")

// direct uses no proxy and follows no redirect.
var direct = &http.Transport{DisableKeepAlives: true}

func (c Call[In, Out]) request(ctx context.Context, endpoint agent.Endpoint, in In) (out Out, err error) {
	query, body, err := c.encode(in)
	if err != nil {
		return out, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(checkPulse(ctx, endpoint)) }()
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

const pulseEvery = 3 * time.Second

// checkPulse returns once the agent has stopped answering. A call may take long, but a refusal never does.
func checkPulse(ctx context.Context, endpoint agent.Endpoint) error {
	asker := http.Client{Transport: direct, Timeout: pulseEvery}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pulseEvery):
		}
		resp, err := asker.Head("http://" + hostOf(endpoint))
		if err == nil {
			resp.Body.Close()
		} else if os.IsTimeout(err) {
			return errors.New("it may be suspended, as by Ctrl-Z in its terminal")
		}
	}
}
