package gatewayapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// examiner asks for one revision, on one listener of one replica.
type examiner struct {
	kube  *kube.Client
	rec   *kube.Record
	rev   *kube.Revision
	visit *traffic.Visit
}

// http asks the revision's trial rules and then, unless it is staged, for the route's URL.
func (x examiner) http(ctx context.Context, l Listener, thorough bool) error {
	err := x.trials(ctx)
	if isAstray(err) && thorough && x.rev.Route.Host == "" && !l.takesOneName() {
		// A neighbour for the client's host takes even these questions from a route without one.
		err = examiner{x.kube, x.rec, x.rev, &traffic.Visit{Door: x.visit.Door, Host: l.AnyHost(x.rev.ID)}}.trials(ctx)
	}
	if astray := (traffic.Astray{}); errors.As(err, &astray) {
		return fmt.Errorf("does not show this revision on %s, and answers %d; if that lasts, see the log of the Gateway's controller. "+
			"The listener must not demand a login", astray.Door, astray.Status)
	}
	if err != nil || x.rec.Staged.Is(x.rev) {
		return err
	}
	for _, page := range traffic.Pages(x.rev.Route) {
		answer, err := x.ask(ctx, page)
		if isAstray(err) {
			return replicas.Blocked(fmt.Errorf("has the route, but %w%s", err, escapesHint(page)))
		}
		if err == nil {
			err = x.checkServed(ctx, answer, backendPath(x.rev, page), x.rev.Backends)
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

// asksEach is how often a trial rule is asked for each of several destinations. A Gateway that picks
// one of three at random then misses a given one about once in 200,000 times.
const asksEach = 10

func (x examiner) trials(ctx context.Context) error {
	for _, t := range trialsOf(x.rec, x.rev) {
		asks := 1
		if len(t.backends) > 1 {
			asks = asksEach * len(t.backends)
		}
		for range asks {
			answer, err := x.ask(ctx, t.path)
			if err != nil {
				return err
			}
			if x.rev.Route.Probe != nil {
				err = trial.JudgeProbe(answer, x.rev.ID)
			} else {
				err = x.checkServed(ctx, answer, t.arriving(x.rev), t.backends)
			}
			if err != nil {
				return fmt.Errorf("%w (%s)", err, traffic.Describe(t.backends...))
			}
		}
	}
	return nil
}

// ask sends a request that one of the revision's rules must take.
func (x examiner) ask(ctx context.Context, path string) (ask.Answer, error) {
	answer, err := x.visit.AskWithin(ctx, trial.ProbeTime, path)
	if errors.Is(err, ask.ErrSilent) {
		err = fmt.Errorf("%w, or whose backend does not", err)
	}
	if err == nil && answer.Header.Get(trial.ProbeHeader) != x.rev.ID {
		err = traffic.Astray{Answer: answer, Door: x.visit.Door, Target: path, Route: answer.Header.Get(trial.ProbeHeader)}
	}
	return answer, err
}

func isAstray(err error) bool { return errors.As(err, new(traffic.Astray)) }

// mostServers bounds the requests that one look spends on a Service with many pods.
const mostServers = 4

// checkServed tells whether a rule has servers. Gateway API has a Gateway answer 500 for a Service that it
// does not know, and 503 for one without endpoints, so either counts only if a server gives the same by itself.
func (x examiner) checkServed(ctx context.Context, through ask.Answer, path string, backends []kube.Backend) error {
	if through.Status != http.StatusInternalServerError && through.Status != http.StatusServiceUnavailable {
		return nil
	}
	return replicas.Recall(ctx, fmt.Sprint(path, likeness(through)), func() error {
		asked, refused := 0, 0
		for _, b := range backends {
			servers, err := x.kube.Servers(ctx, x.rec, b)
			if err != nil {
				return err
			}
			for _, server := range slices.Collect(maps.Keys(servers))[:min(len(servers), mostServers)] {
				direct, err := (&traffic.Visit{Door: ask.Door{Address: server}, Host: x.visit.Host}).Ask(ctx, path)
				if err == nil && likeness(direct) == likeness(through) {
					return nil
				}
				if asked++; err != nil && !errors.Is(err, ask.ErrSilent) {
					refused++
				}
			}
		}
		if through.Status == http.StatusServiceUnavailable && asked > 0 && refused == asked {
			return replicas.Blocked(errors.New("has the route, but answers 503 as it would without a server, and the backend does not take connections yet"))
		}
		return fmt.Errorf("has the route, but answers %d as it would without its Service or servers", through.Status)
	})
}

func likeness(a ask.Answer) string { return fmt.Sprint(a.Status, a.Header.Get("Content-Type")) }

// passthrough asks each destination through its own TLSRoute and then, unless the revision is staged, the record.
func (x examiner) passthrough(ctx context.Context) error {
	host := x.rev.Route.Host
	p := traffic.Passthrough{Domain: host}
	for _, b := range x.rev.Backends {
		servers := func(ctx context.Context) (map[string]bool, error) { return x.kube.Servers(ctx, x.rec, b) }
		p.Aliases = append(p.Aliases, traffic.Alias{Name: below(host, b.Suffix), Servers: servers})
	}
	if !x.rec.Staged.Is(x.rev) {
		p.Name, p.Aliases = host, append(p.Aliases, traffic.Alias{Name: below(host, x.rev.ID)})
	}
	err := p.Examine(ctx, x.visit.Door, traffic.AnswerTime)
	if errors.Is(err, traffic.ErrIndistinct) {
		return fmt.Errorf("%w; if that lasts, check that the backend answers a TLS handshake for any name below its host, and see the log of the Gateway's controller", err)
	}
	return err
}
