package traefik

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// rule is one of the routes in a record's object.
type rule struct {
	revision *record.Revision
	match    string
	priority int
	backends []record.Backend
	purpose  purpose
	// key is the one that asks a trial rule.
	key string
	// sessionless is set if it takes no request with the login's cookie.
	sessionless bool
}

// purpose decides which Middlewares a rule has, and whether a request can reach its backend.
type purpose int

const (
	toServe       purpose = iota
	toProbe               // without the badge, which would answer in the backend's place
	toShowServers         // without any, since it reaches no backend
	toStandIn             // without those that need another pod than its own
)

// rules returns each revision's own rule, then their trial rules, and then the active one's spares and twins.
func rules(r *record.Record) (all []rule) {
	for _, rev := range r.Revisions() {
		all = append(all, rulesOf(r, rev).own())
	}
	for _, rev := range r.Revisions() {
		all = append(all, rulesOf(r, rev).trials()...)
	}
	active := rulesOf(r, r.Active)
	if all = append(all, active.spares()...); !shunsSessions(r.Active) {
		return all
	}
	active.twin = true
	return append(append(all, active.own()), active.spares()...)
}

// ruleWriter writes the rules of one revision.
type ruleWriter struct {
	*record.Revision
	id     route.Identity
	mark   api.Mark
	staged bool
	// twin has it write the rules for requests with a session, as in shunsSessions.
	twin bool
	keys trialKeys
}

func rulesOf(r *record.Record, rev *record.Revision) ruleWriter {
	w := ruleWriter{Revision: rev, id: rev.Route.Identity(), mark: api.MarkOf(r.Tenant, r.ID, rev.Tag()), staged: r.Staged.Is(rev)}
	w.keys = trialKeysOf(rev, w.staged)
	return w
}

// own returns the rule that takes the route's traffic or, while the revision is staged, nothing.
func (w ruleWriter) own() rule {
	own := rule{revision: w.Revision, priority: cmp.Or(w.Priority, usualPriority(w.id)), backends: w.Backends}
	matchers, comment := w.matchersAndMark()
	if w.twin {
		matchers, comment = and(matchers, hasSession(w.Revision)), strings.TrimSuffix(comment, "*/")+"session */"
	} else if own.sessionless = shunsSessions(w.Revision) && !w.staged; own.sessionless {
		matchers = and(matchers, "!"+hasSession(w.Revision))
	}
	switch {
	case w.staged:
		own.match = stagedRule(w.id.Protocol, w.mark)
	case w.TrialRules == record.AllTrials && w.id.Protocol == route.Passthrough:
		own.match = and(matchers, "!"+w.asks(w.keys.rank()), "!"+w.asks(w.keys.past())) + comment
	case w.TrialRules == record.AllTrials:
		own.match = and(matchers, "!"+w.asks(w.keys.rank())) + comment
	case w.TrialRules == record.Badge && w.id.Protocol == route.Passthrough:
		own.match = matchers + " || " + byServerName(w.keys.loaded()) + comment
	default:
		own.match = matchers + comment
	}
	return own
}

// spares returns a rule for each destination alone, just below the route's own. Traefik drops a whole
// rule for one pod that has ended, be it one of several or the error page's, and a spare then takes over.
func (w ruleWriter) spares() (all []rule) {
	if w.id.Protocol != route.HTTP || (!splitsAmongPods(w.Revision) && !w.PageSelectsPod()) {
		return nil
	}
	own := w.own()
	for i := range w.Backends {
		match := fmt.Sprintf("%sspare %d */", strings.TrimSuffix(own.match, "*/"), i)
		all = append(all, rule{revision: w.Revision, match: match, priority: own.priority - 1, backends: w.Backends[i : i+1], purpose: toStandIn, sessionless: own.sessionless})
	}
	return all
}

func splitsAmongPods(r *record.Revision) bool {
	return len(r.Backends) > 1 && slices.ContainsFunc(r.Backends, record.Backend.SelectsPod)
}

// trials returns the rules that match only liveroute's own questions.
func (w ruleWriter) trials() (all []rule) {
	matchers, comment := w.matchersAndMark()
	add := func(key string, priority int, backends []record.Backend, p purpose) {
		match := and(matchers, w.asks(key))
		if w.id.Protocol == route.Passthrough && p == toShowServers {
			match = byServerName(key)
		}
		all = append(all, rule{revision: w.Revision, match: match + strings.TrimSuffix(comment, "*/") + "trial */", priority: priority, backends: backends, purpose: p, key: key})
	}
	if w.TrialRules == record.AllTrials {
		backends := w.Backends
		if w.id.Protocol == route.HTTP {
			backends = backends[:1] // the badge answers for them
			add(w.keys.loaded(), topPriority, backends, toServe)
		}
		if !w.staged {
			add(w.keys.rank(), w.own().priority-1, backends, toServe)
		}
	}
	for i := range w.Backends {
		if w.TrialRules == record.AllTrials {
			add(w.keys.servers(i), topPriority, w.Backends[i:i+1], toShowServers)
		}
		if probesApart(w.Revision, w.staged) {
			add(w.keys.probe(i), topPriority, w.Backends[i:i+1], toProbe)
		}
	}
	return all
}

// matchersAndMark returns what matches the route's traffic, and the comment that ends its rule.
func (w ruleWriter) matchersAndMark() (matchers, comment string) {
	id := w.id
	id.Host = cmp.Or(id.Host, w.Hostname)
	whole := ruleFor(id, w.Dialect, w.mark)
	end := strings.LastIndex(whole, " /* ")
	conditions := slices.Clone(w.Except)
	for i, except := range conditions {
		conditions[i] = "!" + except
	}
	if w.TrialRules == record.AllTrials && hasBraces(w.id.Path) {
		// Traefik 2 would take the braces for a pattern. It drops a rule with this matcher.
		conditions = append(conditions, `PathRegexp("^")`)
	}
	return and(whole[:end], conditions...), whole[end:]
}

// syntaxOf returns the one that a revision's rules must be read in, or nothing if Traefik's default will do.
func syntaxOf(rev *record.Revision) string {
	switch {
	case hasBraces(rev.Route.Path):
		return "v3"
	case rev.Login.OldSyntax:
		return "v2"
	}
	return ""
}

func and(matchers string, conditions ...string) string {
	if len(conditions) == 0 {
		return matchers
	}
	return "(" + matchers + ") && " + strings.Join(conditions, " && ")
}

// asks matches a question with a key. Of the matchers that could, only these are spelled alike in Traefik 2 and 3.
func (w ruleWriter) asks(key string) string {
	if w.id.Protocol == route.HTTP {
		return fmt.Sprintf("Query(%q, %q)", parameter, key)
	}
	return fmt.Sprintf("ALPN(%q)", key)
}

func byServerName(key string) string { return fmt.Sprintf("HostSNI(%q)", probe.ServerName(key)) }
