package server_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/craft-cloud/craft-cloud/core/api"
)

const (
	anySpace = "/api/v1/spaces/{space}/"
	// maxCheckedBytes spares the tests of large bodies, whose small cousins have the same form.
	maxCheckedBytes = 64 << 10
)

// description holds every exchange of the rig against the OpenAPI document.
type description struct {
	*openapi3.T
	mux       *http.ServeMux
	paths     map[string]string // by the mux's pattern
	succeeded sync.Map          // has the ID of each operation that did
}

var described = func() *description {
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.yaml")
	if err != nil {
		panic(err)
	}
	openapi3filter.RegisterBodyDecoder(api.BatchContentType, openapi3filter.FileBodyDecoder)
	d := &description{T: doc, mux: http.NewServeMux(), paths: map[string]string{}}
	for path, item := range doc.Paths.Map() {
		pattern := strings.NewReplacer("{path}", "{path...}", "{name}", "{name...}").Replace(path)
		for _, pattern := range slices.Compact([]string{pattern, strings.Replace(pattern, anySpace, "/api/v1/", 1)}) {
			d.paths[pattern] = path
			d.mux.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) {})
		}
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					forbidOtherFields(media.Schema)
				}
			}
		}
	}
	return d
}()

// forbidOtherFields makes a field that the server sends and the document lacks a failure.
func forbidOtherFields(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	forbidOtherFields(ref.Value.Items)
	for _, field := range ref.Value.Properties {
		ref.Value.AdditionalProperties.Has = new(false)
		forbidOtherFields(field)
	}
}

// check holds an answer against the document, and also the request if it succeeded.
func (d *description) check(sent *http.Request, body []byte, got *httptest.ResponseRecorder) error {
	r := sent.Clone(sent.Context())
	d.mux.ServeHTTP(httptest.NewRecorder(), r)
	path, item := d.paths[r.Pattern], d.Paths.Value(d.paths[r.Pattern])
	if item == nil || item.GetOperation(r.Method) == nil {
		if got.Code < http.StatusBadRequest && r.Method != http.MethodHead {
			return errors.New("it is not described")
		}
		return nil
	}
	operation := item.GetOperation(r.Method)
	input := &openapi3filter.RequestValidationInput{
		Request: r, Route: &routers.Route{Spec: d.T, Path: path, PathItem: item, Method: r.Method, Operation: operation},
		PathParams: map[string]string{"space": cmp.Or(r.PathValue("space"), "me")},
		Options: &openapi3filter.Options{
			AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true, IncludeResponseStatus: true,
			ExcludeRequestBody: body == nil || len(body) > maxCheckedBytes, ExcludeResponseBody: got.Body.Len() > maxCheckedBytes,
		},
	}
	if got.Code < http.StatusBadRequest {
		d.succeeded.Store(operation.OperationID, true)
		for _, name := range []string{"id", "v", "path", "name", "user"} {
			input.PathParams[name] = r.PathValue(name)
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Header.Set("Content-Type", "application/json")
		if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: input.Options,
		Status: got.Code, Header: got.Header(), Body: io.NopCloser(bytes.NewReader(got.Body.Bytes())),
	})
}

// checkCoverage fails unless the tests have seen every operation succeed.
func (d *description) checkCoverage() (err error) {
	for _, item := range d.Paths.Map() {
		for _, operation := range item.Operations() {
			if _, ok := d.succeeded.Load(operation.OperationID); !ok {
				err = errors.Join(err, fmt.Errorf("no test holds a successful %s against openapi.yaml", operation.OperationID))
			}
		}
	}
	return err
}

func TestEveryRouteIsDescribed(t *testing.T) {
	r := newRig(t)
	served := r.stranger().get("openapi.yaml").is(http.StatusOK).Body.Bytes()
	file, err := os.ReadFile("openapi.yaml")
	if must(t, err); !bytes.Equal(served, file) {
		t.Error("the server serves another document")
	}
	doc, err := openapi3.NewLoader().LoadFromData(served)
	must(t, err)
	must(t, doc.Validate(t.Context()))

	inDocument := map[string]bool{}
	for pattern, path := range described.paths {
		for method, operation := range doc.Paths.Value(path).Operations() {
			inDocument[method+" "+pattern] = operation.Security != nil
		}
	}
	for _, route := range r.server.Routes() {
		if public, ok := inDocument[route.String()]; !ok || public != publicRoute.MatchString(shortName(route)) {
			t.Errorf("%s is not described, or not whether it needs a token", route)
		}
		delete(inDocument, route.String())
	}
	if len(inDocument) > 0 {
		t.Errorf("described, but not served: %v", slices.Sorted(maps.Keys(inDocument)))
	}
}

func TestAnswersThatStrayFromTheDescriptionAreNoticed(t *testing.T) {
	ana := newRig(t).newUser("ana")
	request := ana.request("GET", "status", nil)
	for _, change := range [][2]string{{`"files"`, `"count":1,"files"`}, {`"files":0,`, ""}, {`"bytes":0`, `"bytes":"0"`}} {
		got := ana.serve(request).ResponseRecorder
		got.Body = bytes.NewBufferString(strings.Replace(got.Body.String(), change[0], change[1], 1))
		if described.check(request, nil, got) == nil {
			t.Errorf("%s passes", got.Body)
		}
	}
}
