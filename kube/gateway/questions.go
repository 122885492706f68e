package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// questions asks for one revision, on one listener of one replica.
type questions struct {
	store  *record.Store
	memory *probe.Memory
	rec    *record.Record
	rev    *record.Revision
	visit  *probe.Visit
}

func (c *check) questions(rec *record.Record, rev *record.Revision, at place, host string) questions {
	return questions{c.Store, c.memory, rec, rev, c.Visit(at.port(), host)}
}

// http asks for the route's badge, the revision's trial rules and then, unless it is staged, the route's URL. Its error
// is errBackendSilent if all that is missing is an answer which a silent backend would not give either.
func (q questions) http(ctx context.Context, l Listener) error {
	err := q.ownPaths(ctx, l)
	if err != nil || q.rec.Tries(q.rev) || record.IsSentinel(q.rec.ID) {
		return err
	}
	for _, page := range probe.Pages(q.rev.Route) {
		err := q.reaches(ctx, page, backendPath(q.rev, page), q.rev.Backends)
		if astray := (probe.Astray{}); errors.As(err, &astray) {
			if r := q.rev.Route; r.RedirectsToPage() && page == r.Path && location(astray.Answer).EscapedPath() == r.Page() { // which bears no header
				continue
			}
			return astray.Explained(ruleMissing{probe.Blocked(fmt.Errorf("has the route, but %w%s", err, escapesHint(page)))})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownPaths asks for the badge, and then for the trial rules at the host that showed it.
func (q questions) ownPaths(ctx context.Context, l Listener) (err error) {
	r := q.rev.Route
	if !hasBadge(q.rec) {
		if r.Probe == nil {
			return nil
		}
		return q.probes(ctx, []trialRule{{probe.PathOf(r), q.rev.Backends}})
	}
	if q.visit, err = q.badge(ctx, l); err != nil {
		return err
	}
	if r.Probe != nil {
		return q.probes(ctx, trialsOf(q.rec, q.rev))
	}
	return q.trials(ctx, trialsOf(q.rec, q.rev))
}

// badge shows that the replica has the revision, and returns the visit at which it did.
func (q questions) badge(ctx context.Context, l Listener) (*probe.Visit, error) {
	answer, visit, err := askBadge(ctx, q.visit, l, q.rev.Route.Host == "", badgePath(q.rec.Tenant, q.rec))
	active, staged := tagsIn(answer)
	if err != nil || active == q.rev.Tag() || (staged == q.rev.Tag() && q.rec.Tries(q.rev)) {
		return visit, err
	}
	fault := fmt.Errorf("does not show this revision on %s, and answers %d; if that lasts, see the log of the Gateway's controller. "+
		"The listener must not demand a login", visit.Port, answer.Status)
	if answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden || (answer.Status/100 == 3 && active == "") { // which a client may get past
		return nil, turnedAway{fault, answer.Status}
	}
	return nil, probe.Astray{Answer: answer}.Explained(probe.Refuted(fault))
}

// turnedAway is the fault of a listener that answers with a login or a redirect.
type turnedAway struct {
	error
	status int
}

func escapesHint(path string) string {
	if strings.Contains(path, "%") {
		return "; it may not be able to match this path's escapes"
	}
	return ""
}

// trials asks each trial rule often enough to meet all its destinations.
func (q questions) trials(ctx context.Context, all []trialRule) error {
	for _, t := range all {
		asks := 1
		if len(t.backends) > 1 {
			asks = probe.AsksEach * len(t.backends)
		}
		for silences := 0; asks > 0 && silences < len(t.backends); asks-- { // each of which takes its time
			err := q.reaches(ctx, t.path, t.arriving(q.rev), t.backends)
			if errors.Is(err, errBackendSilent) { // no neighbour has this path
				silences++
			} else if err != nil {
				return failedTrial(t, err)
			}
		}
	}
	return nil
}

// probes asks each trial rule often enough to meet all the addresses of its destinations.
func (q questions) probes(ctx context.Context, all []trialRule) error {
	for _, t := range all {
		err := probe.AskEachServer(ctx, q.store, q.memory, q.rec, t.backends, func(ctx context.Context) error {
			visit := *q.visit // since they go side by side
			answer, err := q.ask(ctx, &visit, probe.BackendTime, t.path)
			if errors.Is(err, probe.ErrSilent) && q.stillAnswers(ctx) {
				return probe.Refuted(err)
			} else if err != nil {
				return err
			}
			return probe.Judge(answer, q.rev.Tag())
		})
		if err != nil {
			return failedTrial(t, err)
		}
	}
	return nil
}

func failedTrial(t trialRule, err error) error {
	if astray := (probe.Astray{}); errors.As(err, &astray) {
		fault := probe.Refuted(fmt.Errorf("has this revision, but %s", err.Error()))
		err = astray.Explained(doubtful{fault, ruleMissing{fault}})
	}
	return fmt.Errorf("%w (%s)", err, probe.Describe(t.backends...))
}

// ruleMissing is the fault of a replica that has a revision's badge, but does not give a request to the rule beside it.
type ruleMissing struct{ error }

func (r ruleMissing) Unwrap() error { return r.error }

// ask sends a request that one of the revision's rules must take.
func (q questions) ask(ctx context.Context, visit *probe.Visit, limit time.Duration, path string) (probe.Answer, error) {
	answer, err := visit.AskWithin(ctx, limit, path)
	if errors.Is(err, probe.ErrSilent) {
		err = fmt.Errorf("%w, or whose backend does not", err)
	}
	named, _ := tagsIn(answer)
	if tag := cmp.Or(answer.Header.Get(probe.RevisionHeader), named); err == nil && tag != q.rev.Tag() {
		err = probe.Astray{Answer: answer, Port: visit.Port, Target: path, Route: tag}
	}
	return answer, err
}

var errBackendSilent = errors.New("has the route, but its backend does not answer")

// reaches shows that a rule takes a path, and has servers. arriving is the path that they get.
func (q questions) reaches(ctx context.Context, path, arriving string, backends []record.Backend) error {
	answer, err := q.ask(ctx, q.visit, probe.AnswerTime, path)
	switch {
	case errors.Is(err, probe.ErrSilent) && q.stillAnswers(ctx) && q.checkServed(ctx, probe.Answer{}, arriving, backends) == nil:
		return errBackendSilent
	case err != nil:
		return err
	case answer.Status == http.StatusInternalServerError, answer.Status == http.StatusServiceUnavailable && !triedAServer(answer):
		return q.checkServed(ctx, answer, arriving, backends)
	}
	return nil
}

// stillAnswers reports whether a silence is not the replica's own. A backend may have every path but the badge's.
func (q questions) stillAnswers(ctx context.Context) bool {
	visit := *q.visit
	_, err := visit.Ask(ctx, badgePath(q.rec.Tenant, q.rec))
	return err == nil
}

// triedAServer tells the 503 of Envoy and agentgateway for a connection that failed from theirs for having no endpoints.
func triedAServer(a probe.Answer) bool {
	return strings.HasPrefix(a.Excuse, "upstream connect error") || strings.HasPrefix(a.Excuse, "upstream call failed")
}

// mostServers bounds the requests that one look spends on a Service with many pods.
const mostServers = 4

// checkServed passes an answer, or silence, only if a server gives the same by itself. Gateway API
// has a Gateway answer 500 for a Service that it does not know, and 503 for one without endpoints.
func (q questions) checkServed(ctx context.Context, through probe.Answer, path string, backends []record.Backend) error {
	return q.memory.Recall(fmt.Sprint(path, likeness(through)), func() error {
		asked, refused := 0, 0
		for _, b := range backends {
			servers, err := q.store.Servers(ctx, q.rec, b)
			if err != nil {
				return err
			}
			for _, server := range slices.Collect(maps.Keys(servers))[:min(len(servers), mostServers)] {
				direct, err := (&probe.Visit{Port: probe.Port{Address: server}, Host: q.visit.Host}).Ask(ctx, path)
				if (err == nil || errors.Is(err, probe.ErrSilent)) && likeness(direct) == likeness(through) {
					return nil
				}
				if asked++; err != nil && !errors.Is(err, probe.ErrSilent) {
					refused++
				}
			}
		}
		if through.Status == http.StatusServiceUnavailable && asked > 0 && refused == asked {
			fault := errors.New("has the route, but answers 503 as it would without a server, and the backend does not take connections yet")
			return doubtful{probe.Refuted(fault), probe.Blocked(fault)}
		}
		return probe.Refuted(fmt.Errorf("has the route, but answers %d as it would without its Service or servers", through.Status))
	})
}

func likeness(a probe.Answer) string { return fmt.Sprint(a.Status, a.Header.Get("Content-Type")) }

// passthrough asks each destination through its own TLSRoute and then, unless the revision is staged, the record.
func (q questions) passthrough(ctx context.Context) (hungUp bool, _ error) {
	host := q.rev.Route.Host
	p := probe.Passthrough{Domain: host, Memory: q.memory}
	for _, b := range q.rev.Backends {
		p.Aliases = append(p.Aliases, probe.Alias{Name: below(host, b.Suffix), Servers: probe.ServersOf(q.store, q.rec, b)})
	}
	if !q.rec.Staged.Is(q.rev) {
		// A Gateway may have found a Service's servers for the destination's TLSRoute, and not yet for the record.
		own := probe.Alias{Name: below(host, q.rev.Tag()), Servers: probe.ServersOf(q.store, q.rec, q.rev.Backends...)}
		p.Name, p.Aliases = host, append(p.Aliases, slices.Repeat([]probe.Alias{own}, 1+probe.AsksEach*(len(q.rev.Backends)-1))...)
	}
	hungUp, err := p.Examine(ctx, q.visit.Port, probe.AnswerTime)
	if errors.Is(err, probe.ErrIndistinct) {
		err = fmt.Errorf("%w; if that lasts, check that the backend answers a TLS handshake for any name below its host, and see the log of the Gateway's controller", err)
	}
	return hungUp, err
}
