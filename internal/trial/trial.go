// Package trial names what a route's objects hold so that a request can tell which
// revision it met. The code that writes those objects and the code that asks share it.
package trial

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/ask"
)

// Kit is how much a revision holds for that.
type Kit string

// The kits.
const (
	None Kit = ""
	// Probes is only read, in format 3. It has a rule for each destination that the route's own would not reach.
	Probes Kit = "probes"
	// Badge adds the Middleware or server name that shows which revision's router takes a request.
	Badge Kit = "badge"
	// Full adds rules that show all else too.
	Full Kit = "full"
)

// ProbesApart reports whether a probe needs a rule for each destination, since the route's own would not reach them all.
func (k Kit) ProbesApart(staged bool, destinations int) bool {
	return k != None && (staged || destinations > 1)
}

// HasBadge reports whether traffic can tell the revision's router from others.
func (k Kit) HasBadge() bool { return k == Badge || k == Full }

// TopPriority is for a rule that no other route may outrank. It is within what a 32-bit Traefik allows.
const TopPriority = 1 << 30

// Parameter is the one query parameter of a question. A route's badge answers any
// request that has no other query, so no backend behind liveroute's routes sees one.
const Parameter = "liveroute-probe"

// Query returns the query that asks the rule with a token.
func Query(token string) string { return "?" + Parameter + "=" + token }

// Anyone is the token for whichever router a client's request meets.
const Anyone = "route"

// Tokens names the extra rules of a revision. A staged revision has others than the same one once it is active.
type Tokens string

// TokensOf returns the tokens of a revision.
func TokensOf(revision string, staged bool) Tokens {
	if staged {
		return Tokens(revision + "-staged")
	}
	return Tokens(revision + "-active")
}

// Loaded is for the rule that has all the revision's Middlewares, and that no other route outranks.
func (t Tokens) Loaded() string { return string(t) }

// Rank is for the rule just below the route's own, which loses to any that ties with that.
func (t Tokens) Rank() string { return string(t) + "-rank" }

// Past is for no rule: a passthrough route leaves that connection to whatever else would take it.
func (t Tokens) Past() string { return string(t) + "-past" }

// Servers is for the rule that shows a destination's servers, and reaches none.
func (t Tokens) Servers(destination int) string { return fmt.Sprintf("%s-servers-%d", t, destination) }

// Probe is for the rule that leads to one destination.
func (t Tokens) Probe(destination int) string { return fmt.Sprintf("%s-probe-%d", t, destination) }

// Domain is that of the names that no client asks for.
const Domain = "liveroute.invalid"

// ServerName returns the name that asks a passthrough rule with a token.
func ServerName(token string) string { return token + "." + Domain }

// Prefix begins the paths that no client asks for.
const Prefix = "/.liveroute/"

// BadgeLocation is where a revision's badge redirects a question to.
func BadgeLocation(id, revision string) string { return Prefix + id + "/" + revision }

// ReadBadge returns the route and revision whose badge gave an answer, or nothing.
func ReadBadge(answer ask.Answer) (id, revision string) {
	// A middleware in front of the badge may have made the location absolute.
	location, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || answer.Status != http.StatusFound || !strings.HasPrefix(location.Path, Prefix) {
		return "", ""
	}
	id, revision, _ = strings.Cut(strings.TrimPrefix(location.Path, Prefix), "/")
	return id, revision
}

// ProbeHeader is set, to the revision, on the responses of a route that has a probe, or is on a Gateway.
const ProbeHeader = "X-Liveroute-Revision"

// ProbeTime is how long a backend may take to answer a probe.
const ProbeTime = 5 * time.Second

// ProbePath returns the path that a route's probe asks for.
func ProbePath(r route.Route) string {
	path, base := r.Probe.Path, strings.TrimSuffix(r.Path, "/")
	if !route.Under(path, r.Path) {
		path = base + path
	}
	if strings.TrimSuffix(path, "/") == base && r.Index != "" {
		return r.Page() // the proxy itself would answer the bare path
	}
	return path
}

// JudgeProbe returns what is wrong with the answer to a revision's probe.
func JudgeProbe(answer ask.Answer, revision string) error {
	switch {
	case answer.Header.Get(ProbeHeader) != revision:
		return fmt.Errorf("answered the probe with %d from another router, or from a middleware before the backend", answer.Status)
	case answer.Status >= http.StatusInternalServerError: // the proxy's own errors carry the header too
		return fmt.Errorf("answered the probe with %d: the backend is not up", answer.Status)
	}
	return nil
}

// Nowhere is a multicast address set aside for documentation. Kubernetes takes it as an
// endpoint, and a TCP connection to it fails at once, without a packet being sent.
const Nowhere = "233.252.0.1"

// The doctor's canary is a route to an address that is set aside for documentation. Its
// path is fixed, so that the next canary replaces one that a crash left.
const (
	CanaryPath   = "/.liveroute-canary"
	CanaryTarget = "192.0.2.1"
)

const sentinelInfix = "-sentinel-"

// NewSentinelID returns the id of a sentinel: a short-lived record that leads Nowhere.
// No route's id looks like it.
func NewSentinelID(protocol route.Protocol) string {
	return string(protocol[:1]) + sentinelInfix + strings.ToLower(rand.Text()[:12])
}

// IsSentinel reports whether an id is a sentinel's.
func IsSentinel(id string) bool { return id != "" && strings.HasPrefix(id[1:], sentinelInfix) }
