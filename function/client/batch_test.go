package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

// fullTenant stands in for the function. Its quota has room for the route /last only once /stuck is deleted.
type fullTenant struct {
	// failures is how many more requests fail each delete of a path that begins with /stuck.
	failures int
	room     bool
	// requests holds the number of deletes and adds in each.
	requests []string
}

func (f *fullTenant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var batch route.Batch
	_ = json.NewDecoder(r.Body).Decode(&batch)
	f.requests = append(f.requests, fmt.Sprintf("%d+%d", len(batch.Delete), len(batch.Add)))
	done := route.Answer{Result: &route.Result{Status: route.Status{State: route.Ready}}}
	answer := route.BatchAnswer{
		Add:    slices.Repeat([]route.Answer{done}, len(batch.Add)),
		Delete: slices.Repeat([]route.Answer{done}, len(batch.Delete)),
	}
	overQuota := route.Forbidden
	for i, ref := range batch.Delete {
		switch {
		case !strings.HasPrefix(ref.Path, "/stuck"):
		case f.failures > 0:
			answer.Delete[i], overQuota = route.Answer{Problem: route.Unavailable.Errorf("not now")}, route.Unavailable
		default:
			f.room = true
		}
	}
	f.failures--
	for i, add := range batch.Add {
		if add.Path == "/last" && !f.room {
			answer.Add[i] = route.Answer{Problem: overQuota.Errorf("over the quota")}
		}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func outcomeOf(a route.Answer) string {
	if a.Problem != nil {
		return string(a.Problem.Reason)
	}
	return "done"
}

func TestAFailingDeleteGetsNoAddOfALaterRequestRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		stuck, failures int
		// want is what comes of the first delete, of the last add, and of the whole.
		want, requests string
	}{
		"a delete that passes is not sent again": {
			stuck: 1, failures: 0, want: "done done <nil>",
			requests: "500+0 500+0 0+500 0+2",
		},
		"a delete that passes late makes room": {
			stuck: 1, failures: 5, want: "done done <nil>",
			requests: "500+0 1+0 500+0 1+500 1+2 1+1",
		},
		"a delete that never passes leaves the add to be sent again": {
			stuck: 1, failures: 99, want: "Unavailable Unavailable <nil>",
			requests: "500+0 1+0 500+0 1+500 1+2 1+1",
		},
		"more failed deletes than a request can carry are an outage": {
			stuck: carryAtOnce + 1, failures: 99, want: "Unavailable Unavailable not now",
			requests: "500+0 499+0 500+0 2+0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			function := &fullTenant{failures: tc.failures}
			server := httptest.NewServer(function)
			defer server.Close()
			batch := route.Batch{Delete: make([]route.Ref, 2*writeAtOnce), Add: make([]route.Route, writeAtOnce+2)}
			for i := range tc.stuck {
				batch.Delete[i+i/(writeAtOnce-1)].Path = fmt.Sprint("/stuck", i) // one of each request passes
			}
			batch.Add[writeAtOnce+1].Path = "/last"

			c, _ := New(server.URL, "", WithRetries(1))
			answer, err := c.Batch(t.Context(), batch, nil)
			got := fmt.Sprintf("%s %s %v", outcomeOf(answer.Delete[0]), outcomeOf(answer.Add[writeAtOnce+1]), err)
			if got != tc.want {
				t.Errorf("want %q, got %q", tc.want, got)
			}
			if got := strings.Join(function.requests, " "); got != tc.requests {
				t.Errorf("want the requests %s, got %s", tc.requests, got)
			}
		})
	}
}
