package gateway

import (
	"context"
	"net/url"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// badge is the rule that shows which of a route's revisions a replica has. It redirects one
// path to a host that names them, which needs only Core features and no backend.
func badge(rec *record.Record) rule {
	revisions := rec.Revisions()
	if rec.OnTrial { // or a replica that has yet to get the live rule would seem to have it
		revisions = []*record.Revision{{ID: "none"}, rec.Active}
	}
	return rule{Matches: matches(gatewayv1.PathMatchExact, badgePath(rec.Tenant, rec)), Filters: naming(revisions...)}
}

func badgePath(tenant string, rec *record.Record) string {
	return probe.Prefix + kube.Digest(tenant, rec.Namespace, rec.ID)
}

// hasBadge is false for an object of format 3, until a sweep has rewritten it.
func hasBadge(rec *record.Record) bool { return !rec.Exists() || rec.Format > 3 }

// badgeDomain has none of the hosts that liveroute asks for, which someone else's redirect may repeat.
const badgeDomain = "badge." + probe.Domain

func naming(revisions ...*record.Revision) []gatewayv1.HTTPRouteFilter {
	var host gatewayv1.PreciseHostname
	for _, rev := range revisions {
		host += gatewayv1.PreciseHostname(rev.Tag() + ".")
	}
	host += badgeDomain
	return redirect(gatewayv1.HTTPRequestRedirectFilter{Hostname: &host})
}

// tagsIn returns those that a redirect names: the active revision's, and then the staged one's.
func tagsIn(answer probe.Answer) (active, staged string) {
	if tags, is := strings.CutSuffix(location(answer).Hostname(), "."+badgeDomain); is {
		active, staged, _ = strings.Cut(tags, ".")
	}
	return active, staged
}

func location(answer probe.Answer) *url.URL {
	if to, err := url.Parse(answer.Header.Get("Location")); err == nil {
		return to
	}
	return new(url.URL)
}

// askBadge returns the answer for a badge's path, and the visit that got it. Where a route has
// no host, a neighbour for the client's may take even that question, so it is put for another host too.
func askBadge(ctx context.Context, visit *probe.Visit, l Listener, hostless bool, path string) (probe.Answer, *probe.Visit, error) {
	answer, err := visit.Ask(ctx, path)
	if active, _ := tagsIn(answer); active == "" && hostless && visit.Host != "" && !l.takesOneName() {
		elsewhere := &probe.Visit{Port: visit.Port, Host: l.AnyHost("any")}
		other, _ := elsewhere.Ask(ctx, path)
		if active, _ = tagsIn(other); active != "" {
			return other, elsewhere, nil
		}
	}
	return answer, visit, err
}
