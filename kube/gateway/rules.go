package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// mostTrials leaves room, among an HTTPRoute's 16 rules, for those of two revisions and the route's own two.
const mostTrials = 7

// trialRule leads one exact path, which no route's prefix outranks, evenly to a few of a revision's destinations.
type trialRule struct {
	path     string
	backends []record.Backend
}

func trialPath(tag string, staged bool, i int) string {
	return fmt.Sprintf("%s%s-servers-%d", probe.Prefix, probe.TokenOf(tag, staged), i)
}

func trialsOf(rec *record.Record, rev *record.Revision) (all []trialRule) {
	for backends := range slices.Chunk(rev.Backends, (len(rev.Backends)+mostTrials-1)/mostTrials) {
		all = append(all, trialRule{trialPath(rev.Tag(), rec.Staged.Is(rev), len(all)), backends})
	}
	return all
}

// arriving returns the path that a backend gets in place of the rule's. Any client can ask the rule,
// so that must be one which the route itself leads to.
func (t trialRule) arriving(rev *record.Revision) string {
	r := rev.Route
	if r.Probe != nil {
		return backendPath(rev, probe.PathOf(r))
	}
	if below := backendPath(rev, strings.TrimSuffix(r.Path, "/")+t.path); len(below) <= longestPath {
		return below
	}
	return backendPath(rev, r.Path)
}

// httpRules returns the trial rules of each revision, and then the active one's own. They come last
// so that a staged revision does not move them, where an implementation ranks rules by their distance from the end.
func (c *Config) httpRules(rec *record.Record) (rules []rule) {
	for _, rev := range rec.Revisions() {
		for _, t := range trialsOf(rec, rev) {
			asked := rule{Matches: matches(gatewayv1.PathMatchExact, t.path), Filters: headers(rev), BackendRefs: evenly(rec, t.backends...)}
			if lacksBackend(rev) {
				asked = answering(asked)
			} else if arriving := t.arriving(rev); arriving != t.path && !record.IsSentinel(rec.ID) {
				asked.Filters = append(asked.Filters, rewrite(fullPath(arriving)))
			}
			rules = append(rules, asked)
		}
	}
	if record.IsSentinel(rec.ID) {
		return rules
	}
	return append(rules, c.ownRules(rec, rec.Active)...)
}

// ownRules returns the rules that take a revision's traffic.
func (c *Config) ownRules(rec *record.Record, rev *record.Revision) (rules []rule) {
	rt := rev.Route
	if rt.Index != "" {
		rules = append(rules, rule{Matches: matches(gatewayv1.PathMatchExact, barePaths(rt)...), Filters: append(headers(rev), redirect(c.toIndex(rt)))})
	}
	own := rule{Matches: prefixMatches(rt.Path), Filters: headers(rev), BackendRefs: weighted(rec, rev.Backends...)}
	if rewrites(rev) { // which allows one match only
		prefix := gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: ptr.To(cmp.Or(backendPath(rev, strings.TrimSuffix(rt.Path, "/")), "/"))}
		own.Matches, own.Filters = own.Matches[:1], append(own.Filters, rewrite(&prefix))
	}
	if lacksBackend(rev) {
		own = answering(own)
	}
	return append(rules, own)
}

// lacksBackend reports whether a revision is a delete's sentinel or the doctor's canary, whose target nothing may be sent to.
func lacksBackend(rev *record.Revision) bool {
	b := rev.Backends[0]
	return (b.Service == noBackend.Service && rev.Route.Class == "") || (b.IP == probe.CanaryTarget && rev.Route.Path == probe.CanaryPath)
}

// answering returns a rule with a redirect in place of its backends. That is the one answer that every Gateway gives by itself.
func answering(r rule) rule {
	nowhere := gatewayv1.PreciseHostname(probe.Domain)
	return rule{Matches: r.Matches, Filters: append(r.Filters[:1], redirect(gatewayv1.HTTPRequestRedirectFilter{Hostname: &nowhere}))}
}

func strips(r route.Route) bool { return r.StripPrefix && r.Path != "/" }

func rewrites(rev *record.Revision) bool { return strips(rev.Route) || rev.Backends[0].Path != "" }

// backendPath returns what a backend is asked for in place of a client's path.
func backendPath(rev *record.Revision, path string) string {
	if strips(rev.Route) {
		path = strings.TrimPrefix(path, rev.Route.Path)
	}
	return cmp.Or(rev.Backends[0].Path+path, "/")
}

// barePaths are those that lead on to a route's index.
func barePaths(r route.Route) []string {
	if r.Index == "/" || r.Path == "/" {
		return []string{r.Path}
	}
	return []string{r.Path, r.Path + "/"}
}

// toIndex names the public scheme and port, since a Gateway would otherwise send the client to its listener's.
func (c *Config) toIndex(rt route.Route) gatewayv1.HTTPRequestRedirectFilter {
	to := gatewayv1.HTTPRequestRedirectFilter{Path: fullPath(rt.Page())}
	if public := c.PublicURL; public != nil {
		to.Scheme = &public.Scheme
		if port, err := strconv.Atoi(public.Port()); err == nil {
			to.Port = ptr.To(small(port))
		}
	}
	return to
}

// headers names the revision in every response, and tells the backend of a stripped prefix.
func headers(rev *record.Revision) []gatewayv1.HTTPRouteFilter {
	filters := []gatewayv1.HTTPRouteFilter{{
		Type:                   gatewayv1.HTTPRouteFilterResponseHeaderModifier,
		ResponseHeaderModifier: &gatewayv1.HTTPHeaderFilter{Set: []gatewayv1.HTTPHeader{{Name: probe.RevisionHeader, Value: rev.Tag()}}},
	}}
	if path := rev.Route.Path; strips(rev.Route) {
		filters = append(filters, gatewayv1.HTTPRouteFilter{
			Type:                  gatewayv1.HTTPRouteFilterRequestHeaderModifier,
			RequestHeaderModifier: &gatewayv1.HTTPHeaderFilter{Set: []gatewayv1.HTTPHeader{{Name: "X-Forwarded-Prefix", Value: path}, {Name: "X-Forwarded-Context", Value: path}}},
		})
	}
	return filters
}

func redirect(to gatewayv1.HTTPRequestRedirectFilter) gatewayv1.HTTPRouteFilter {
	to.StatusCode = ptr.To(http.StatusFound)
	return gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: &to}
}

func rewrite(path *gatewayv1.HTTPPathModifier) gatewayv1.HTTPRouteFilter {
	return gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: &gatewayv1.HTTPURLRewriteFilter{Path: path}}
}

func fullPath(path string) *gatewayv1.HTTPPathModifier {
	return &gatewayv1.HTTPPathModifier{Type: gatewayv1.FullPathHTTPPathModifier, ReplaceFullPath: &path}
}
