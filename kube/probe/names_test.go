package probe

import (
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func TestACallersRouteIsNoCanary(t *testing.T) {
	for _, c := range []struct {
		route route.Route
		is    bool
	}{
		{route.Route{Path: CanaryPath, Target: CanaryTarget}, true},
		{route.Route{Path: CanaryPath, Target: "http://" + CanaryTarget + ":81"}, true},
		{route.Route{Path: CanaryPath + "-weights", Destinations: []route.Destination{{Target: CanaryTarget}, {Target: CanaryTarget + ":81"}}}, true},
		{route.Route{Path: CanaryPath, Target: "web:80"}, false},
		{route.Route{Path: CanaryPath + "-mine", Target: CanaryTarget + "0"}, false},
		{route.Route{Path: "/app", Target: CanaryTarget}, false},
	} {
		if r, err := c.route.Normalize(route.Defaults{Namespace: "team", Class: "default"}); err != nil || IsCanary(r) != c.is {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
