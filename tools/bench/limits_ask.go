//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	closed  = "closed"
	waiting = "waiting"
	// holdBack is how long requests must go unanswered to count as waiting.
	holdBack = 300 * time.Millisecond
)

// outcome reads an answer's head, as "200" or as "413 too_large: MESSAGE".
func (w wire) outcome() string {
	response, err := http.ReadResponse(w.answers, nil) //nolint:bodyclose // That would read it; the connection is closed instead.
	switch {
	case err != nil:
		return closed
	case response.StatusCode < http.StatusBadRequest:
		return fmt.Sprint(response.StatusCode)
	}
	refusal := refusalIn(response)
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", refusal.Code)) + ": " + refusal.Message
}

func (s script) ask(ctx context.Context, request ...io.Reader) (string, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	w, err := s.dial(ctx, io.MultiReader(request...))
	if err != nil {
		return "", err
	}
	return w.outcome(), nil
}

func (s script) request(method, route string, body []byte, headers ...string) io.Reader {
	return io.MultiReader(strings.NewReader(s.head(method, route, append(headers, length(int64(len(body))))...)), bytes.NewReader(body))
}

func askJSON[T any](ctx context.Context, s script, route string, value T, headers ...string) (string, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	return s.ask(ctx, s.request("POST", route, body, headers...))
}

func postJSON[T any](route string, value T, headers ...string) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		return askJSON(ctx, p.script, route, value, headers...)
	}
}

func postBytes(method, route string, body func() []byte) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		return p.ask(ctx, p.request(method, route, body()))
	}
}

// announcing states a length, and sends none of it.
func announcing(route string, size int64) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		return p.ask(ctx, strings.NewReader(p.head("POST", route, length(size))))
	}
}

// flooding states no length, and sends more than the server may hold.
func flooding(method, route string) attempt {
	return func(ctx context.Context, p *prober) (string, error) {
		start := fmt.Sprintf("%s%x\r\n", p.head(method, route, "Transfer-Encoding: chunked"), 2*memoryCap)
		return p.ask(ctx, strings.NewReader(start), zeros{})
	}
}

// atOnce sends count requests, of which so many are to be answered, and tallies what became of them.
func (p *prober) atOnce(ctx context.Context, count, answered int, request func(i int) io.Reader) (map[string]int, error) {
	outcomes := make(chan string, count)
	for i := range count {
		w, err := p.dial(ctx, request(i))
		if err != nil {
			return nil, err
		}
		go func() { outcomes <- w.outcome() }()
	}
	seen := map[string]int{}
	note := func() {
		start, _, _ := strings.Cut(<-outcomes, ": ")
		seen[start]++
		count--
	}
	for range answered {
		note()
	}
	if count > 0 {
		p.watched = holdBack
		if err := sleep(ctx, holdBack); err != nil {
			return nil, fmt.Errorf("fewer than %d were answered: %w", answered, err)
		}
	}
	for range len(outcomes) {
		note()
	}
	if count > 0 {
		seen[waiting] = count
	}
	return seen, nil
}

// crowding is an excess of equal requests at once, whose outcomes must be just these.
func crowding(name string, want map[string]int, request func(*prober) string, setUp ...step) excess {
	count := 0
	for _, n := range want {
		count += n
	}
	return excess{name: name, want: describe(want), setUp: steps(newAccount, steps(setUp...)), try: func(ctx context.Context, p *prober) (string, error) {
		seen, err := p.atOnce(ctx, count, count-want[waiting], func(int) io.Reader { return strings.NewReader(request(p)) })
		return describe(seen), err
	}}
}

func describe(outcomes map[string]int) string {
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		parts = append(parts, fmt.Sprintf("%d × %s", outcomes[outcome], outcome))
	}
	return strings.Join(parts, ", ")
}
