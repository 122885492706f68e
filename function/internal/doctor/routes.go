package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

// askingTime is for the routes of a class, and leaves the rest for the canary.
func askingTime(left time.Duration) time.Duration { return min(left/4, 6*time.Second) }

// checkRoutes says of the tenant's routes in a class what get would.
func (v *visit) checkRoutes(ctx context.Context, c *settings.Class, advice probe.Advice, classWorks bool) {
	ctx, cancel := fair.Within(ctx, askingTime)
	defer cancel()
	states, _ := v.Routing.Catalog.States(ctx, v.tenant, c.Name) // the cause of an error is a finding already
	noteStates(v.Diagnosis, c.Name, advice, classWorks, states)
}

// mostPending keeps one cause that many routes share from crowding out the other findings.
const mostPending = 20

// noteStates names each route that is not ready. Where the class itself does not work, that is only news if its pod is lost.
func noteStates(d *probe.Diagnosis, class string, advice probe.Advice, classWorks bool, states []catalog.State) {
	pending, lost, unasked := 0, 0, 0
	for _, s := range states {
		switch {
		case !s.LostAt.IsZero():
			if lost++; lost <= mostPending {
				d.Fail("lost", "Mend the cause. The next sweep then announces the route again.", "class %s, route %s: lost since %s: %s", class, s.Identity(), s.LostAt.Format(time.RFC3339), s.Detail)
			}
		case s.LostPod:
			d.Fail("lost-pod", "Run a sweep. With Eventing on, events tidy such routes up within seconds.", "route %s: %s", route.Quote(s.Identity().String()), s.Detail)
		case !classWorks || probe.IsCanary(s.Route):
		case s.Passed():
			noteWarnings(d, class, advice, s.Report.Warnings)
		case s.Unfinished:
			unasked++
		default:
			check, fix := "pending", "See that its backend is ready. A sweep repairs a route that is half written."
			if s.Blocked {
				check, fix = "shadowed", advice.Shadowed
			}
			if pending++; pending <= mostPending {
				d.Warn(check, fix, "class %s, route %s: %s", class, s.Identity(), s.Detail)
			}
		}
	}
	if lost > mostPending {
		d.Fail("lost", "See liveroute list.", "class %s: %d more routes are lost", class, lost-mostPending)
	}
	if pending > mostPending {
		d.Warn("pending", "See liveroute list.", "class %s: %d more routes are pending", class, pending-mostPending)
	}
	if unasked > 0 {
		d.Warn("pending", "Ask for them with list or get.", "class %s: there was no time to ask for %d of %d routes", class, unasked, len(states))
	}
}

func noteWarnings(d *probe.Diagnosis, class string, advice probe.Advice, warnings route.Warnings) {
	for _, warning := range warnings {
		switch {
		case strings.HasPrefix(warning, "the URL "):
			d.Warn("url", "Open a route's URL from outside.", "class %s: %s", class, warning)
		case strings.HasPrefix(warning, probe.InTheStatus):
			d.Warn("status", "See the log of the proxy's controller.", "class %s: %s", class, warning)
		case strings.HasPrefix(warning, probe.OfTheLogin):
			d.Fail("login", "Correct the login's settings, or the route's host.", "class %s: %s", class, warning)
		default:
			d.Warn("certificate", advice.Certificate, "class %s: %s", class, warning)
		}
	}
}
