package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// byAPI is the probe.Proxy that asks each replica's API, and adds traffic wherever that can give evidence.
type byAPI struct {
	*proxy
	api *api.Client
	// lastFound spares Prepare a look-up, where any replica's word will do.
	lastFound atomic.Pointer[probe.Replica]
	// naming holds how routers were last seen to be named, by whether they are for TCP.
	naming fair.Cache[bool, *naming]
	// usable holds, by the kind of object, the verdict on its newField.
	usable fair.LastGood[kube.Resource, bool]
	// silent holds the addresses of the entry points that have lately let a question time out.
	silent fair.Cache[string, bool]
	// advice holds that for a replica without an API, by its address.
	advice fair.Cache[string, string]
}

// Replicas notes one of them.
func (p *byAPI) Replicas(ctx context.Context) ([]probe.Replica, error) {
	all, err := p.proxy.Replicas(ctx)
	if len(all) > 0 {
		p.lastFound.Store(&all[0])
	}
	return all, err
}

// Checks are the same for one route as for many. Only where they read a replica's state differs.
func (p *byAPI) Checks(confirmation *probe.Confirmation) func(probe.Expectation, *probe.Memory) probe.Check {
	sourceOf := p.sources(confirmation)
	return func(expectation probe.Expectation, memory *probe.Memory) probe.Check {
		check := routerCheck{byAPI: p, sourceOf: sourceOf}
		switch e := expectation.(type) {
		case probe.Serves:
			check.questions = newQuestions(confirmation, memory, p.Config, e.Record, e.Revision)
			check.want, check.client, check.pages, check.request = p.wantedRouter(e.Record, e.Revision), e.Client, probe.Pages(e.Revision.Route), e
		case probe.ServesForeign:
			theirs := e.Detail.(foreign)
			check.questions = newQuestions(confirmation, memory, &Config{}, theirs.record, theirs.record.Active)
			check.want, check.client, check.pages = theirs.router, e.Client, []string{e.Page}
		case probe.Holds:
			return p.holds(e.Record)
		case probe.Lacks:
			return p.lacks(confirmation, memory, e)
		case probe.ServesObject:
			return p.servesObject(confirmation, memory, e)
		case probe.LacksObject:
			return p.lacksObject(confirmation, memory, e)
		}
		return check.begin
	}
}

var (
	errStillHas = errors.New("still has the router")
	errBehind   = errors.New("has not shown that it has read the delete")
)

func (p *byAPI) holds(rec *record.Record) probe.Check {
	return probe.Polling(func(ctx context.Context, r probe.Replica, _ bool) (probe.Seen, error) {
		found, err := live{p, r}.routers(ctx, p.wantedRouter(rec, rec.Active), false)
		if err == nil && found == nil {
			err = errNoRouter
		}
		return probe.Seen{}, err
	})
}

// lacks searches, since a lagging replica may hold a revision whose name is not known. Each search is a pass over
// Traefik's table, so many checks share a whole table that was read since they began, or since they last failed.
func (p *byAPI) lacks(confirmation *probe.Confirmation, memory *probe.Memory, e probe.Lacks) probe.Check {
	mark, sections := api.MarkOf(e.Tenant, "", ""), []bool{false, true}
	if e.Record != nil {
		mark = api.MarkOf(e.Tenant, e.Record.ID, cmp.Or(e.Revision, &record.Revision{}).Tag())
		sections = []bool{route.ProtocolOf(e.Record.ID) != route.HTTP}
	}
	return func(r probe.Replica) probe.Poll {
		since := time.Now()
		expect := func(ctx context.Context, mark api.Mark, present bool, otherwise error) (err error) {
			for _, tcp := range sections {
				var table api.Table
				if confirmation.Many() {
					table, err = p.api.Table(ctx, r, tcp, func(last api.Reading) bool { return last.Began.After(since) })
				} else {
					table, err = p.api.Search(ctx, r, tcp, string(mark))
				}
				if err != nil || slices.ContainsFunc(table, func(have *api.Router) bool { return mark.On(have.Rule) }) != present {
					return cmp.Or(err, otherwise)
				}
			}
			return nil
		}
		return func(ctx context.Context, _ bool) (probe.Seen, error) {
			defer func() { since = time.Now() }()
			sentinel, err := p.sentinelFor(ctx, confirmation, memory, e)
			if sentinel != nil {
				err = expect(ctx, api.MarkOf(sentinel.Tenant, sentinel.ID, ""), true, fmt.Errorf("%w; if that lasts, check %s", errBehind, watchesUs))
			}
			if err == nil || errors.Is(err, errBehind) {
				err = cmp.Or(expect(ctx, mark, false, errStillHas), err)
			}
			return probe.Seen{By: route.ByAPI}, err
		}
	}
}

// sentinelFor returns the one that shows a replica to have read a delete, or nil. One that lags may be yet to get the route. A Traefik
// that does not watch the namespace never shows it, so a marker that has expired is excused, as is a namespace that is going.
func (p *byAPI) sentinelFor(ctx context.Context, confirmation *probe.Confirmation, memory *probe.Memory, e probe.Lacks) (*record.Record, error) {
	if !e.IsDelete() || e.CannotReturn || (e.Record.Deleted != nil && time.Now().After(e.Record.Deleted.Expires)) {
		return nil, nil
	}
	sentinel, err := p.latestIn(ctx, confirmation, memory, e.Record.Namespace, route.ProtocolOf(e.Record.ID))
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil, nil
	}
	return sentinel, err
}

// latestIn returns the sentinel that a confirmation's checks share for a namespace's objects of a protocol.
func (p *byAPI) latestIn(ctx context.Context, c *probe.Confirmation, m *probe.Memory, namespace string, protocol route.Protocol) (*record.Record, error) {
	after := sentinelAfter(namespace, protocol)
	x, err := p.sentinel(ctx, c, m, [2]any{after.Namespace, after.Protocol}, record.Revision{Route: after})
	return x.rec, err
}
