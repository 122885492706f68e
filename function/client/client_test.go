package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

// What stands between a caller and the function must never pass for a success or a refusal.
func TestOtherServersAreAnOutage(t *testing.T) {
	for name, tc := range map[string]struct {
		status int
		body   string
		calls  int32
	}{
		"a login page":      {http.StatusOK, "<html>", 2},
		"any JSON":          {http.StatusOK, "{}", 2},
		"an empty answer":   {http.StatusOK, "", 2},
		"a redirect":        {http.StatusFound, "", 2},
		"a gateway's 404":   {http.StatusNotFound, "no route", 2},
		"a gateway's fault": {http.StatusBadGateway, "", 4},
	} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(tc.status)
			_, _ = w.Write([]byte(tc.body))
		}))
		c, _ := New(server.URL, "", WithRetries(1))
		_, addErr := c.Add(t.Context(), route.Route{})
		deleteErr := c.Delete(t.Context(), route.Ref{Path: "/"})
		if !route.Is(addErr, route.Unavailable) || !route.Is(deleteErr, route.Unavailable) || calls.Load() != tc.calls {
			t.Errorf("%s: got %v and %v in %d calls", name, addErr, deleteErr, calls.Load())
		}
		server.Close()
	}
}

// A stand-in for the function fails some entries, each as often as its path says.
func TestBatchSendsAgainWhatMetAnOutage(t *testing.T) {
	var mu sync.Mutex
	var sizes []int
	failed := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var batch route.Batch
		_ = json.NewDecoder(r.Body).Decode(&batch)
		sizes = append(sizes, batch.Len())
		var answer route.BatchAnswer
		for _, add := range batch.Add {
			a := route.Answer{Result: &route.Result{Route: add, Status: route.Status{State: route.Ready}}}
			if failed[add.Path] < strings.Count(add.Path, "!") {
				failed[add.Path]++
				a = route.Answer{Problem: route.NotConfirmed.Errorf("not yet")}
			}
			answer.Add = append(answer.Add, a)
		}
		_ = json.NewEncoder(w).Encode(answer)
	}))
	defer server.Close()
	c, _ := New(server.URL, "", WithRetries(1))
	batch := route.Batch{Add: make([]route.Route, writeAtOnce+1)}
	batch.Add[1].Path, batch.Add[2].Path = "/!", "/!!!"
	var progress []int
	answer, err := c.Batch(t.Context(), batch, func(done int) { progress = append(progress, done) })
	if err != nil || answer.Add[1].Result == nil || answer.Add[2].Problem == nil || answer.Add[writeAtOnce].Result == nil {
		t.Errorf("got %+v, %v", answer.Add[:3], err)
	}
	if got := fmt.Sprint(sizes, progress); got != "[500 2 1 1] [500 501]" {
		t.Errorf("the requests and the progress were %s", got)
	}
}
