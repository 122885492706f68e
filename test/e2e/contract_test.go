package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/stack"
)

// contract is the OpenAPI document as the first function that is called serves it.
var contract struct {
	sync.Mutex
	router routers.Router
}

func contractRouter(t *testing.T, function *url.URL) routers.Router {
	contract.Lock()
	defer contract.Unlock()
	if contract.router == nil {
		page := must(stack.Fetch(t.Context(), "http://"+function.Host+"/openapi.json", ""))(t)
		document := must(openapi3.NewLoader().LoadFromData([]byte(page.Body)))(t)
		contract.router = must(legacy.NewRouter(document))(t) // this validates the document
	}
	return contract.router
}

// checkContract fails the test if a response is not as the OpenAPI document or the event schemas say.
func checkContract(t *testing.T, req *http.Request, r response) {
	t.Helper()
	if e, err := events.Read(r.header, r.body); err == nil {
		checkEventSchema(t, *e)
	}
	if req.URL.Path != "/" && !strings.HasPrefix(req.URL.Path, "/v1/") || req.Method == http.MethodOptions {
		return
	}
	found, params, err := contractRouter(t, req.URL).FindRoute(req)
	if err != nil {
		if r.status != http.StatusNotFound && r.status != http.StatusMethodNotAllowed {
			t.Errorf("%s %s is served but not described: %v", req.Method, req.URL.Path, err)
		}
		return
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: found, PathParams: params},
		Status:                 r.status, Header: r.header, Body: io.NopCloser(bytes.NewReader(r.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if err != nil {
		t.Errorf("%s %s answered %d %s against the OpenAPI document: %v", req.Method, req.URL.Path, r.status, r.body, err)
	}
}

var eventSchemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	schemas, compiler := map[string]*jsonschema.Schema{}, jsonschema.NewCompiler()
	for _, name := range []string{events.TypeAdd, events.TypeDelete, events.TypeReady, events.TypeLost, events.TypeDeleted, events.TypeFailed} {
		schemas[name] = compiler.MustCompile(filepath.Join(stack.Root(), "events/schema.json") + "#/$defs/" + name)
	}
	return schemas
})

func validateData(eventType string, data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return eventSchemas()[eventType].Validate(value)
}

func checkEventSchema(t *testing.T, e event.Event) {
	t.Helper()
	if strings.HasSuffix(e.Type(), ".echo") {
		equal(t, "an echo's data", string(e.Data()), "{}")
	} else if err := validateData(e.Type(), e.Data()); err != nil {
		t.Errorf("%s holds %s against its schema: %v", e.Type(), e.Data(), err)
	}
}

// A contract that allowed anything would make every other test's check of it worthless.
func TestContractRefusesWhatItDoesNotDescribe(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, e.url+"/v1/routes/x", nil))(t)
	found, _, err := contractRouter(t, req.URL).FindRoute(req)
	e.ok(err)
	equal(t, "version", found.Spec.OpenAPI, "3.1.0")
	good := e.post(to("/a", e.pod("a").url)).want(http.StatusCreated).body
	for body, valid := range map[string]bool{
		string(good): true,
		strings.Replace(string(good), `"ready"`, `"done"`, 1):   false,
		strings.Replace(string(good), `"path"`, `"prefix"`, 1):  false,
		strings.Replace(string(good), `"id"`, `"data"`, 1):      false,
		strings.Replace(string(good), `"total"`, `"others"`, 1): false,
	} {
		err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: found},
			Status:                 http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)),
		})
		equal(t, "OpenAPI accepts "+body, err == nil, valid)
		equal(t, "the event schema accepts "+body, validateData(events.TypeReady, []byte(body)) == nil, valid)
	}
	e.ok(validateData(events.TypeAdd, good))
	e.ok(validateData(events.TypeDelete, good))
}
