package routing

import (
	"strconv"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// Each route gets a new target.
func TestHowManyRoutesFitABudget(t *testing.T) {
	for name, tc := range map[string]struct{ data, backends, least, most int }{
		"a Hub's":           {200, 1, route.MaxBatch, route.MaxBatch},
		"all data":          {route.MaxData, 1, 100, 128},
		"all destinations":  {0, route.MaxDestinations, 10, 25},
		"larger than it is": {2 * budgetSize, 1, 1, 1},
	} {
		r := route.Route{Path: "/user/ada", Target: "http://10.42.0.7:8888", Data: []byte(strconv.Quote(strings.Repeat("x", tc.data)))}
		rec := &record.Record{Active: &record.Revision{Route: r, Backends: make([]record.Backend, tc.backends)}}
		var part memoryBudget
		fitted := 0
		for fitted < route.MaxBatch && part.take(rec, &record.Revision{Route: route.Route{Path: r.Path, Target: r.Target}, Backends: make([]record.Backend, 1)}) == nil {
			fitted++
		}
		if fitted < tc.least || fitted > tc.most {
			t.Errorf("%s: %d fit, want %d to %d", name, fitted, tc.least, tc.most)
		}
	}
}
