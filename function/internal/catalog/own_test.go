package catalog

import (
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

func TestARouteStaysListedWhileOnlyItsErrorPageChanges(t *testing.T) {
	page := &route.ErrorPage{Target: "http://hub"}
	for name, tc := range map[string]struct {
		staged *record.Revision
		want   bool
	}{
		"no change":                              {nil, true},
		"its page":                               {&record.Revision{Route: route.Route{Target: "a", ErrorPage: page}}, true},
		"its target too":                         {&record.Revision{Route: route.Route{Target: "b", ErrorPage: page}}, false},
		"only what it leads to, such as the pod": {&record.Revision{Route: route.Route{Target: "a"}}, false},
	} {
		if got := isSettled(&record.Record{Active: &record.Revision{Route: route.Route{Target: "a"}}, Staged: tc.staged}); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
