package control

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/craft-cloud/craft-cloud/agent"
	"github.com/craft-cloud/craft-cloud/engine"
)

const eventsPattern = "GET /v1/events"

// streamEvents sends server-sent events until the caller goes or the agent stops. Each
// holds the whole state, so one who reads slowly misses nothing but the states between.
func streamEvents(stopping context.Context, a *agent.Agent, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(stopping, cancel)()
	w.Header().Set("Content-Type", "text/event-stream")
	sendStatus := func() error {
		status, err := a.LastStatus()
		return cmp.Or(err, sendEvent(w, "status", status))
	}
	_ = a.Watch(ctx, sendStatus, func(progress engine.Progress) error { return sendEvent(w, "progress", progress) }) // it ends only with an error
}

func sendEvent[Data agent.Status | engine.Progress](w http.ResponseWriter, name string, data Data) error {
	line, err := json.Marshal(data)
	if err == nil {
		_, err = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, line)
	}
	return cmp.Or(err, http.NewResponseController(w).Flush())
}
