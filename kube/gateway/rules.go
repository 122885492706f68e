package gateway

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// httpRules returns the rule that takes the route's traffic first, since a Gateway may know it by its index, and drops requests if that changes.
// Where there is none yet, a trial rule keeps its place.
func (c *Config) httpRules(rec *record.Record) []rule {
	var trials []rule
	for _, rev := range rec.Revisions() {
		for _, t := range trialsOf(rec, rev) {
			trials = append(trials, t.rule(rec, rev))
		}
	}
	if rec.OnTrial || record.IsSentinel(rec.ID) {
		return append(trials, badge(rec))
	}
	return slices.Concat(c.ownRules(rec, rec.Active), []rule{badge(rec)}, trials)
}

// ownRules returns the rules that take a revision's traffic.
func (c *Config) ownRules(rec *record.Record, rev *record.Revision) []rule {
	rt := rev.Route
	own := rule{
		Matches: prefixMatches(rt.Path), Filters: filters(rev), BackendRefs: weighted(rec, rev.Backends...),
		Timeouts: &gatewayv1.HTTPRouteTimeouts{Request: ptr.To(gatewayv1.Duration("0s"))}, // some Gateways would cut a request after 15 s
	}
	if rewrites(rev) { // which allows one match only
		own.Matches = own.Matches[:1]
	}
	if lacksBackend(rev) {
		own = rule{Matches: own.Matches, Filters: naming(rev)}
	}
	rules := []rule{own}
	if needsPattern(rt.Path) { // in a rule of its own, since a Gateway without patterns drops the whole rule
		own.Matches = matches(gatewayv1.PathMatchRegularExpression, pattern(route.DecodePath(rt.Path)))
		rules = append(rules, own)
	}
	if rt.Index != "" {
		rules = append(rules, rule{Matches: matches(gatewayv1.PathMatchExact, barePaths(rt)...), Filters: redirect(c.toIndex(rt))})
	}
	return rules
}

// trialRule leads one path evenly to some of a revision's destinations. Only who can read the route's objects knows that path.
type trialRule struct {
	path     string
	backends []record.Backend
}

// mostTrials leaves room, among an HTTPRoute's 16 rules, for those of two revisions and the three others.
const mostTrials = 6

// trialsOf returns none for a revision that can be asked through its own rule.
func trialsOf(rec *record.Record, rev *record.Revision) (all []trialRule) {
	n, most := len(rev.Backends), mostTrials
	if lacksBackend(rev) || (n == 1 && rev.Route.Probe == nil && !rec.Tries(rev) && !record.IsSentinel(rec.ID)) {
		return nil
	}
	if rev.Route.Host == "" { // Traefik ranks it by its number of rules, against the length of another route's host
		most = 1
	}
	for backends := range slices.Chunk(rev.Backends, (n+most-1)/most) {
		all = append(all, trialRule{probe.Prefix + kube.Digest(rev.Tag(), backends[0].Suffix), backends})
	}
	return all
}

// rule has the filters of the revision's own, so that a Gateway which lacks one shows that before the traffic moves.
func (t trialRule) rule(rec *record.Record, rev *record.Revision) rule {
	asked := rule{Matches: matches(gatewayv1.PathMatchExact, t.path), Filters: filters(rev), BackendRefs: evenly(rec, t.backends...)}
	if rev.Route.Probe != nil {
		asked.Filters = append(headers(rev), rewrite(fullPath(t.arriving(rev))))
	} else if rewrites(rev) {
		asked.Matches = matches(gatewayv1.PathMatchPathPrefix, t.path)
	}
	return asked
}

// arriving returns the path that a backend gets.
func (t trialRule) arriving(rev *record.Revision) string {
	switch {
	case rev.Route.Probe != nil:
		return backendPath(rev, probe.PathOf(rev.Route))
	case rewrites(rev):
		return newPrefix(rev)
	}
	return t.path
}

func filters(rev *record.Revision) []gatewayv1.HTTPRouteFilter {
	if !rewrites(rev) {
		return headers(rev)
	}
	return append(headers(rev), rewrite(&gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: ptr.To(newPrefix(rev))}))
}

func newPrefix(rev *record.Revision) string {
	return backendPath(rev, strings.TrimSuffix(rev.Route.Path, "/"))
}

// lacksBackend reports whether a revision is a delete's sentinel or the doctor's canary, whose target nothing may be sent to.
func lacksBackend(rev *record.Revision) bool {
	b := rev.Backends[0]
	return (b.Service == noBackend.Service && rev.Route.Class == "") || (b.IP == probe.CanaryTarget && rev.Route.Path == probe.CanaryPath)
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

// redirect stands alone, since a Gateway may ignore or refuse any other filter beside it.
func redirect(to gatewayv1.HTTPRequestRedirectFilter) []gatewayv1.HTTPRouteFilter {
	to.StatusCode = ptr.To(http.StatusFound)
	return []gatewayv1.HTTPRouteFilter{{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: &to}}
}

func rewrite(path *gatewayv1.HTTPPathModifier) gatewayv1.HTTPRouteFilter {
	return gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: &gatewayv1.HTTPURLRewriteFilter{Path: path}}
}

func fullPath(path string) *gatewayv1.HTTPPathModifier {
	return &gatewayv1.HTTPPathModifier{Type: gatewayv1.FullPathHTTPPathModifier, ReplaceFullPath: &path}
}
