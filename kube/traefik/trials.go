package traefik

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// These names are shared by the rules that are written, and by the questions that ask them.

// topPriority is for a rule that no other route may outrank. It is within what a 32-bit Traefik allows.
const topPriority = 1 << 30

// parameter is the one query parameter of a question. A route's badge answers any
// request that has no other query, so no backend behind liveroute's routes sees one.
const parameter = "liveroute-probe"

// query returns the query that asks the rule with a key.
func query(key string) string { return "?" + parameter + "=" + key }

// anyone is the key for whichever router a client's request meets.
const anyone = "route"

// trialKeys names the extra rules of a revision. A staged revision has others than the same one once it is active.
type trialKeys string

func trialKeysOf(rev *record.Revision, staged bool) trialKeys {
	if staged {
		return trialKeys(rev.Tag() + "-staged")
	}
	return trialKeys(rev.Tag() + "-active")
}

// loaded is for the rule that has all the revision's Middlewares, and that no other route outranks.
func (t trialKeys) loaded() string { return string(t) }

// rank is for the rule just below the route's own, which loses to any that ties with that.
func (t trialKeys) rank() string { return string(t) + "-rank" }

// past is for no rule: a passthrough route leaves that connection to whatever else would take it.
func (t trialKeys) past() string { return string(t) + "-past" }

// servers is for the rule that shows a destination's servers, and reaches none.
func (t trialKeys) servers(destination int) string {
	return fmt.Sprintf("%s-servers-%d", t, destination)
}

// probe is for the rule that leads to one destination.
func (t trialKeys) probe(destination int) string { return fmt.Sprintf("%s-probe-%d", t, destination) }

// badgeOf returns what a revision's badge says: its route's id and its tag. A shared one says how deep the route's
// path is, and whether it has a host. Of the routes that a request can meet, only one is like that.
func badgeOf(rev *record.Revision) (id, revision string) {
	if !sharesBadge(rev) {
		return rev.Route.Identity().ID(), rev.Tag()
	}
	return shapeOf(rev.Route), rev.Shared
}

func shapeOf(r route.Route) string {
	if r.Host == "" {
		return fmt.Sprint("depth-", len(route.Segments(r.Path)))
	}
	return fmt.Sprint("host-depth-", len(route.Segments(r.Path)))
}

// routeOfShape returns the id of the route whose shared badge has answered a request, or else the badge's own word.
func routeOfShape(class, word, host, path string) string {
	id := route.Identity{Class: class, Protocol: route.HTTP}
	rest, hasHost := strings.CutPrefix(word, "host-")
	depth, err := strconv.Atoi(strings.TrimPrefix(rest, "depth-"))
	if segments := route.Segments(path); err == nil && depth >= 0 && depth <= len(segments) {
		if id.Path = "/" + strings.Join(segments[:depth], "/"); hasHost {
			id.Host = host
		}
		return id.ID()
	}
	return word
}

// sharesBadge is false where traffic is all the evidence, which then needs a badge of the revision's own.
func sharesBadge(rev *record.Revision) bool {
	return rev.Shared != "" && rev.TrialRules == record.Badge
}

// badgeLocation is where a revision's badge redirects a question to.
func badgeLocation(id, revision string) string { return probe.Prefix + id + "/" + revision }

// readBadge returns the route and revision whose badge gave an answer, or nothing.
func readBadge(answer probe.Answer) (id, revision string) {
	// A middleware in front of the badge may have made the location absolute.
	location, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || answer.Status != http.StatusFound || !strings.HasPrefix(location.Path, probe.Prefix) {
		return "", ""
	}
	id, revision, _ = strings.Cut(strings.TrimPrefix(location.Path, probe.Prefix), "/")
	return id, revision
}

// hasBadge reports whether traffic can tell a revision's router from others.
func hasBadge(rev *record.Revision) bool {
	return rev.TrialRules == record.Badge || rev.TrialRules == record.AllTrials
}

// probesApart reports whether a probe has a rule for each destination, since the route's own would not reach them all.
func probesApart(rev *record.Revision, staged bool) bool {
	return rev.Route.Probe != nil && rev.TrialRules != record.NoTrials && (staged || len(rev.Backends) > 1)
}
