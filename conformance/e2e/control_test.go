//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

var controlDoc = sync.OnceValues(func() (*openapi3.T, error) {
	return openapi3.NewLoader().LoadFromFile("../../docs/control.openapi.yaml")
})

// launcher starts `run --await-login` on a machine, and waits for its control API.
func (r *rig) launcher(args []string) {
	r.background(args[0], r.command(args[0], "run", "--await-login"))
	r.await(func() error {
		_, err := os.Stat(r.MkAbs(args[0] + "/data/control.json"))
		return err
	})
}

// controlRequest goes by the docs alone.
func (r *rig) controlRequest(machine, method, route, body string) *http.Request {
	var endpoint struct {
		Port  int
		Token string
	}
	r.Check(json.Unmarshal([]byte(r.ReadFile(machine+"/data/control.json")), &endpoint))
	req, err := http.NewRequestWithContext(r.test.Context(), method, fmt.Sprintf("http://127.0.0.1:%d/v1/%s", endpoint.Port, route), strings.NewReader(body))
	r.Check(err)
	req.Header.Set("Authorization", "Bearer "+endpoint.Token)
	req.Header.Set("Content-Type", "application/json")
	return req
}

// control MACHINE STATUS METHOD ROUTE [BODY] [HEADER:VALUE] calls the control API and prints the
// answer. That must fit the OpenAPI description, and so must a request that succeeds.
func (r *rig) control(args []string) {
	args = append(args, "", "")
	req := r.controlRequest(args[0], args[2], args[3], args[4])
	switch name, value, _ := strings.Cut(args[5], ":"); name {
	case "":
	case "Host":
		req.Host = value + ":" + req.URL.Port()
	default:
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	r.Check(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	r.Check(err)
	if _, _ = r.Stdout().Write(answer); strconv.Itoa(resp.StatusCode) != args[1] {
		r.Fatalf("status %d, want %s: %s", resp.StatusCode, args[1], answer)
	}
	if resp.StatusCode != http.StatusOK {
		r.Check(fitsSchema("Failure", answer))
		return
	}
	doc, err := controlDoc()
	r.Check(err)
	item := doc.Paths.Value(req.URL.Path)
	sent := &openapi3filter.RequestValidationInput{
		Request: r.controlRequest(args[0], args[2], args[3], args[4]),
		Route:   &routers.Route{Spec: doc, PathItem: item, Operation: item.GetOperation(req.Method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	r.Check(openapi3filter.ValidateRequest(req.Context(), sent))
	r.Check(openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: sent, Status: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(answer)),
	}))
}

func fitsSchema(name string, data []byte) error {
	doc, err := controlDoc()
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return doc.Components.Schemas[name].Value.VisitJSON(value)
}

// events MACHINE copies the machine's events to MACHINE-events.log, each on one line, for as long as they fit their description.
func (r *rig) events(args []string) {
	resp, err := http.DefaultTransport.RoundTrip(r.controlRequest(args[0], http.MethodGet, "events", "")) //nolint:bodyclose // the goroutine does
	r.Check(err)
	log, err := os.Create(r.MkAbs(args[0] + "-events.log"))
	r.Check(err)
	go func() {
		defer resp.Body.Close()
		defer log.Close()
		var event string
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "event":
				event = value
			case "data":
				if err := fitsSchema(map[string]string{"status": "Status", "progress": "Progress"}[event], []byte(value)); err != nil {
					fmt.Fprintln(log, err)
					return
				}
				fmt.Fprintln(log, event, value)
			}
		}
		fmt.Fprintln(log, "end")
	}()
}
