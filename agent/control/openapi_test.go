package control

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/craft-cloud/craft-cloud/engine"
)

// TestOpenAPI holds the description against the types. The scripts in
// conformance/e2e hold real requests and answers against it.
func TestOpenAPI(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromFile("../../docs/control.openapi.yaml")
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	described := []string{}
	for route, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			pattern := method + " " + route
			described = append(described, pattern)
			compare(t, pattern, reflect.TypeFor[failure](), jsonSchema(op.Responses.Default().Value.Content))
			if call, served := calls[pattern]; served {
				in, out := call.(typed).types()
				compare(t, pattern, out, jsonSchema(op.Responses.Status(200).Value.Content))
				if method == "POST" {
					compare(t, pattern, in, jsonSchema(op.RequestBody.Value.Content))
				}
			}
		}
	}
	served := append(slices.Collect(maps.Keys(calls)), eventsPattern)
	slices.Sort(served)
	if slices.Sort(described); !slices.Equal(served, described) {
		t.Errorf("served:\n%q\ndescribed:\n%q", served, described)
	}
}

type typed interface{ types() (in, out reflect.Type) }

func (Call[In, Out]) types() (in, out reflect.Type) {
	return reflect.TypeFor[In](), reflect.TypeFor[Out]()
}

func jsonSchema(content openapi3.Content) *openapi3.Schema {
	return content.Get("application/json").Schema.Value
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
	reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
}

func compare(t *testing.T, at string, goType reflect.Type, schema *openapi3.Schema) {
	t.Helper()
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if schema.Type == nil {
		schema = schema.AllOf[0].Value
	}
	want := jsonTypes[goType.Kind()]
	if goType.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		want = "string"
	}
	switch {
	case !schema.Type.Is(want):
		t.Errorf("%s is described as %v, and is %s", at, *schema.Type, want)
	case want == "array":
		compare(t, at+"[]", goType.Elem(), schema.Items.Value)
	case want == "object" && goType.Kind() == reflect.Struct:
		properties := propertiesOf(schema)
		for _, field := range reflect.VisibleFields(goType) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property := properties[name]; property != nil {
				compare(t, at+" "+name, field.Type, property.Value)
			} else if name != "" {
				t.Errorf("%s %s is not described", at, name)
			}
			delete(properties, name)
		}
		// Only a status adds the advice to a burst.
		if len(properties) > 0 && goType != reflect.TypeFor[engine.Burst]() {
			t.Errorf("%s has no %v", at, slices.Sorted(maps.Keys(properties)))
		}
	}
}

func propertiesOf(schema *openapi3.Schema) openapi3.Schemas {
	all := openapi3.Schemas{}
	for _, base := range schema.AllOf {
		maps.Copy(all, propertiesOf(base.Value))
	}
	maps.Copy(all, schema.Properties)
	return all
}
