//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// neighbourVariable holds a plan. With it this program is the neighbour, which needs a
// process of its own so that it can have a lower priority than the clock that times A.
const neighbourVariable = "CRAFT_CLOUD_BENCH_NEIGHBOUR"

// A plan tells a neighbour what to do.
type plan struct {
	Manner     manner
	URL, Token string
	First      api.SpaceVersion // the one that made its large file
	Seq        int64            // of the newest
	Scale      float64
}

// A tally is what each habit achieved.
type tally map[string]achievement

type achievement struct {
	Count int
	Bytes int64
}

func (t tally) add(name string, a achievement) {
	t[name] = achievement{t[name].Count + a.Count, t[name].Bytes + a.Bytes}
}

func nicely(argv ...string) []string { return append([]string{"nice", "-n", "19"}, argv...) }

// during runs work while a neighbour is at full strength. That prints a tally once it is,
// and another when its input ends.
func (p plan) during(ctx context.Context, work func() error) (achieved tally, _ error) {
	self, selfErr := os.Executable()
	encoded, encodeErr := json.Marshal(p)
	var log strings.Builder
	cmd := command(ctx, nicely(self)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), neighbourVariable+"="+string(encoded)), &log
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(selfErr, encodeErr, inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	tallies := json.NewDecoder(out)
	err := tallies.Decode(&achieved)
	if err == nil {
		err = work()
	}
	err = errors.Join(err, in.Close(), tallies.Decode(&achieved))
	if failure := cmd.Wait(); failure != nil {
		return nil, errors.Join(fmt.Errorf("the neighbour: %w\n%s", failure, lastLines([]byte(log.String()))), context.Cause(ctx))
	}
	return achieved, err
}

// actAsNeighbour returns only if this process is none.
func actAsNeighbour() {
	encoded := os.Getenv(neighbourVariable)
	if encoded == "" {
		return
	}
	n := &neighbour{achieved: tally{}}
	err := json.Unmarshal([]byte(encoded), &n.plan)
	if err == nil {
		n.script = script{url: n.URL, token: n.Token}
		err = n.run(os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

type neighbour struct {
	plan
	script

	mu       sync.Mutex
	achieved tally
}

var errDismissed = errors.New("dismissed")

func (n *neighbour) run(in io.Reader, out io.Writer) error {
	http.DefaultClient.Transport = &http.Transport{MaxIdleConnsPerHost: 1000, WriteBufferSize: 256 * kib, ReadBufferSize: 256 * kib}
	ctx, dismiss := context.WithCancelCause(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, in) // However it ends, so does the work.
		dismiss(errDismissed)
	}()
	all, ctx := errgroup.WithContext(ctx)
	for _, h := range habits[n.Manner] {
		for range n.Manner.connections(h, n.Scale) {
			all.Go(func() error { return n.keepUp(ctx, h) })
		}
	}
	all.Go(func() error { return errors.Join(n.awaitStrength(ctx), n.report(out)) })
	if err := all.Wait(); !errors.Is(context.Cause(ctx), errDismissed) {
		return err
	}
	return n.report(out)
}

func (n *neighbour) keepUp(ctx context.Context, h habit) error {
	achieved := func(size int64) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.achieved.add(h.name, achievement{1, size})
	}
	for {
		if err := h.once(ctx, n, achieved); err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
	}
}

func (n *neighbour) report(out io.Writer) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return json.NewEncoder(out).Encode(n.achieved)
}

// awaitStrength fails if a greedy neighbour is starved of anything, or a slow one cannot take every slot.
func (n *neighbour) awaitStrength(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lostAfter, fmt.Errorf("it took over %v", lostAfter))
	defer cancel()
	if n.Manner == slow {
		return await(ctx, "all its slots to be taken", func() bool {
			return sleep(ctx, 100*time.Millisecond) == nil && api.CodeOf(n.call(ctx, "status", nil, io.Discard)) == api.CodeRateLimited
		})
	}
	return await(ctx, "one success of each kind", func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return len(n.achieved) == len(habits[greedy])
	})
}
