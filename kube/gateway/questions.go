package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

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

// http asks the revision's trial rules and then, unless it is staged, for the route's URL.
func (q questions) http(ctx context.Context, l Listener, thorough bool) error {
	err := q.trials(ctx)
	if isAstray(err) && thorough && q.rev.Route.Host == "" && !l.takesOneName() {
		// A neighbour for the client's host takes even these questions from a route without one.
		elsewhere := q
		elsewhere.visit = &probe.Visit{Port: q.visit.Port, Host: l.AnyHost(q.rev.Tag())}
		err = elsewhere.trials(ctx)
	}
	if astray := (probe.Astray{}); errors.As(err, &astray) {
		fault := fmt.Errorf("does not show this revision on %s, and answers %d; if that lasts, see the log of the Gateway's controller. "+
			"The listener must not demand a login", astray.Port, astray.Status)
		if astray.Status == http.StatusUnauthorized || astray.Status == http.StatusForbidden || astray.Status/100 == 3 { // which a client may get past
			return fault
		}
		return astray.Explained(probe.Refuted(fault))
	}
	if err != nil || q.rec.Staged.Is(q.rev) {
		return err
	}
	for _, page := range probe.Pages(q.rev.Route) {
		answer, err := q.ask(ctx, page)
		if astray := (probe.Astray{}); errors.As(err, &astray) {
			return astray.Explained(probe.Blocked(fmt.Errorf("has the route, but %w%s", err, escapesHint(page))))
		}
		if err == nil {
			err = q.checkServed(ctx, answer, backendPath(q.rev, page), q.rev.Backends)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func escapesHint(path string) string {
	if strings.Contains(path, "%") {
		return "; it may not be able to match this path's escapes"
	}
	return ""
}

// trials asks each trial rule often enough to meet all its destinations and, with a probe, all their addresses.
func (q questions) trials(ctx context.Context) (err error) {
	for _, t := range trialsOf(q.rec, q.rev) {
		if q.rev.Route.Probe != nil {
			err = probe.AskEachServer(ctx, q.store, q.memory, q.rec, t.backends, func(ctx context.Context) error {
				own, visit := q, *q.visit // since they go side by side
				own.visit = &visit
				return own.trial(ctx, t)
			})
		} else if err = q.trial(ctx, t); len(t.backends) > 1 {
			for i := 1; err == nil && i < probe.AsksEach*len(t.backends); i++ {
				err = q.trial(ctx, t)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q questions) trial(ctx context.Context, t trialRule) error {
	answer, err := q.ask(ctx, t.path)
	if err != nil {
		return err
	}
	if q.rev.Route.Probe != nil {
		err = probe.Judge(answer, q.rev.Tag())
	} else {
		err = q.checkServed(ctx, answer, t.arriving(q.rev), t.backends)
	}
	if err != nil {
		return fmt.Errorf("%w (%s)", err, probe.Describe(t.backends...))
	}
	return nil
}

// ask sends a request that one of the revision's rules must take.
func (q questions) ask(ctx context.Context, path string) (probe.Answer, error) {
	answer, err := q.visit.AskWithin(ctx, probe.BackendTime, path)
	if errors.Is(err, probe.ErrSilent) {
		if err = fmt.Errorf("%w, or whose backend does not", err); q.rev.Route.Probe != nil && q.visit.PortAnswers(ctx) {
			err = probe.Refuted(err)
		}
	}
	if err == nil && answer.Header.Get(probe.RevisionHeader) != q.rev.Tag() {
		err = probe.Astray{Answer: answer, Port: q.visit.Port, Target: path, Route: answer.Header.Get(probe.RevisionHeader)}
	}
	return answer, err
}

func isAstray(err error) bool { return errors.As(err, new(probe.Astray)) }

// mostServers bounds the requests that one look spends on a Service with many pods.
const mostServers = 4

// checkServed tells whether a rule has servers. Gateway API has a Gateway answer 500 for a Service that it
// does not know, and 503 for one without endpoints, so either counts only if a server gives the same by itself.
func (q questions) checkServed(ctx context.Context, through probe.Answer, path string, backends []record.Backend) error {
	if through.Status != http.StatusInternalServerError && through.Status != http.StatusServiceUnavailable {
		return nil
	}
	return q.memory.Recall(fmt.Sprint(path, likeness(through)), func() error {
		asked, refused := 0, 0
		for _, b := range backends {
			servers, err := q.store.Servers(ctx, q.rec, b)
			if err != nil {
				return err
			}
			for _, server := range slices.Collect(maps.Keys(servers))[:min(len(servers), mostServers)] {
				direct, err := (&probe.Visit{Port: probe.Port{Address: server}, Host: q.visit.Host}).Ask(ctx, path)
				if err == nil && likeness(direct) == likeness(through) {
					return nil
				}
				if asked++; err != nil && !errors.Is(err, probe.ErrSilent) {
					refused++
				}
			}
		}
		if through.Status == http.StatusServiceUnavailable && asked > 0 && refused == asked {
			return probe.Blocked(errors.New("has the route, but answers 503 as it would without a server, and the backend does not take connections yet"))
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
