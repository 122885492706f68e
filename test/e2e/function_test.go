package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

// obj is a JSON object.
type obj = map[string]any

// function calls one instance of the function, and holds every answer to its OpenAPI document.
type function struct {
	t       *testing.T
	process *stack.Process
	url     string
	token   string
}

// as returns the same instance, called with another token.
func (f *function) as(token string) *function {
	other := *f
	other.token = token
	return &other
}

type response struct {
	t      *testing.T
	status int // 0 if no answer came
	header http.Header
	body   []byte
}

// call sends a body, which is text, bytes or a value for JSON. headers are names and values in turn.
func (f *function) call(method, path string, body any, headers ...string) response {
	return f.callUntil(f.t.Context(), method, path, body, headers...)
}

func (f *function) callUntil(ctx context.Context, method, path string, body any, headers ...string) response {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, f.url+path, bytes.NewReader(encode(body)))
	if err != nil {
		return response{t: f.t, body: []byte(err.Error())}
	}
	if f.token != "" {
		req.Header.Set("Authorization", "Bearer "+f.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return response{t: f.t, body: []byte(err.Error())}
	}
	defer func() { _ = resp.Body.Close() }()
	r := response{t: f.t, status: resp.StatusCode, header: resp.Header}
	r.body, _ = io.ReadAll(resp.Body)
	checkContract(f.t, req, r)
	return r
}

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

func encode(body any) []byte {
	switch body := body.(type) {
	case nil:
		return nil
	case string:
		return []byte(body)
	case []byte:
		return body
	default:
		data, _ := route.Marshal(body)
		return data
	}
}

func (f *function) post(body any) response { return f.call(http.MethodPost, "/v1/routes", body) }

// add adds a route and returns the result, which must be ready.
func (f *function) add(body any) route.Result {
	f.t.Helper()
	result := f.post(body).want(http.StatusCreated, http.StatusOK).result()
	if result.Status.State != route.Ready {
		f.t.Fatalf("the add answered with the state %q", result.Status.State)
	}
	return result
}

// stalls checks that an add is NotConfirmed, for a cause with the given words.
func (f *function) stalls(body any, words ...string) {
	f.t.Helper()
	f.untilStalled(func() response { return f.post(body) }, words...).refused(route.NotConfirmed, words...)
}

// untilStalled repeats a request while it gets a 503 for another cause, as a short timeout does on a busy machine.
func (f *function) untilStalled(request func() response, words ...string) (r response) {
	_ = stack.Poll(f.t.Context(), time.Minute, func() error {
		if r = request(); r.status != http.StatusServiceUnavailable {
			return nil
		}
		problem := answerIn(r).Problem
		lacks := func(word string) bool { return !strings.Contains(problem.Detail, word) }
		return is("the cause is there", problem.Reason == route.NotConfirmed && !slices.ContainsFunc(words, lacks), true)
	})
	return r
}

func to(path, target string) obj { return obj{"path": path, "target": target} }

func (f *function) deletePath(path string) response {
	return f.call(http.MethodDelete, "/v1/routes?path="+url.QueryEscape(path), nil)
}

func (f *function) get(id string) response { return f.call(http.MethodGet, "/v1/routes/"+id, nil) }

func (f *function) list(query ...string) []route.Result {
	f.t.Helper()
	var listing struct{ Routes []route.Result }
	f.call(http.MethodGet, "/v1/routes?"+strings.Join(query, "&"), nil).want(http.StatusOK).decode(&listing)
	return listing.Routes
}

func (f *function) paths(query ...string) string {
	f.t.Helper()
	var paths []string
	for _, r := range f.list(query...) {
		paths = append(paths, r.Host+r.Path)
	}
	return strings.Join(paths, " ")
}

// send posts an event in binary mode, as a Trigger would, with a fresh id unless headers give one.
func (f *function) send(eventType string, data any, headers ...string) response {
	base := []string{"Content-Type", "application/json", "Ce-Specversion", "1.0", "Ce-Id", uniqueName("request"), "Ce-Source", "/test", "Ce-Type", eventType}
	if f.token != apiToken {
		return f.call(http.MethodPost, "/", data, append(base, headers...)...)
	}
	return f.as("").call(http.MethodPost, "/?access_token="+eventToken, data, append(base, headers...)...)
}

func (r response) want(statuses ...int) response {
	r.t.Helper()
	if !slices.Contains(statuses, r.status) {
		r.t.Fatalf("got status %d, want %v: %s", r.status, statuses, r.body)
	}
	return r
}

func (r response) decode(v any) {
	r.t.Helper()
	if err := json.Unmarshal(r.body, v); err != nil {
		r.t.Fatalf("%v: %s", err, r.body)
	}
}

func (r response) result() (result route.Result) {
	r.t.Helper()
	r.decode(&result)
	return result
}

// refused checks that the body is a problem with a reason and all the given words.
func (r response) refused(reason route.Reason, words ...string) response {
	r.t.Helper()
	var problem route.Problem
	r.decode(&problem)
	if problem.Reason != reason || (!events.Present(r.header) && r.status != reason.Status()) {
		r.t.Errorf("got %d %s, want %s", r.status, r.body, reason)
	}
	for _, word := range words {
		if !strings.Contains(problem.Detail, word) {
			r.t.Errorf("the detail %q lacks %q", problem.Detail, word)
		}
	}
	return r
}

// event returns the answer as an event of the given type.
func (r response) event(eventType string) event.Event {
	r.t.Helper()
	e, err := events.Read(r.header, r.body)
	if err != nil || e.Type() != eventType {
		r.t.Fatalf("got %d %s %s, want a %s event (%v)", r.status, r.header.Get("Ce-Type"), r.body, eventType, err)
	}
	return *e
}

func resultOf(t *testing.T, e event.Event) (result route.Result) {
	t.Helper()
	response{t: t, body: e.Data()}.decode(&result)
	return result
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if err := is(what, got, want); err != nil {
		t.Error(err)
	}
}

// is is equal for use in eventually.
func is[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%.3000s", word, text)
		}
	}
}
