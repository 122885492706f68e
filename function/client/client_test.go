package client

import (
	"net/http"
	"net/http/httptest"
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
