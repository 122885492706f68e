package traefikcrd

import (
	"context"
	"errors"
	"reflect"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Confirmer is the proxy.Confirmer that asks the API of each of a class's replicas.
type Confirmer struct {
	kube  *kube.Client
	edge  kube.Edge
	fleet *traefik.Fleet
}

// NewConfirmer returns the confirmer for a class. It makes no call.
func NewConfirmer(client *kube.Client, c *settings.Class) *Confirmer {
	return &Confirmer{kube: client, edge: c.Edge, fleet: NewFleet(client, c)}
}

// NewFleet returns the Traefik replicas of a class.
func NewFleet(client *kube.Client, c *settings.Class) *traefik.Fleet {
	return traefik.NewFleet(func(ctx context.Context) ([]traefik.Replica, error) {
		if c.ServiceName != "" {
			return client.Replicas(ctx, c.ServiceNamespace, c.ServiceName, c.APIPort)
		}
		replicas := make([]traefik.Replica, len(c.APIs))
		for i, api := range c.APIs {
			replicas[i].API = api
		}
		return replicas, nil
	})
}

// Check asks every replica once.
func (c *Confirmer) Check(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	return reports(c.fleet.CheckAll(ctx, c.tests(expectations)))
}

// Await asks until every replica meets every expectation, or ctx ends.
func (c *Confirmer) Await(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	return reports(c.fleet.AwaitAll(ctx, c.tests(expectations)))
}

func reports(fromFleet []traefik.Report) []proxy.Report {
	all := make([]proxy.Report, len(fromFleet))
	for i, report := range fromFleet {
		all[i] = proxy.Report(report)
	}
	return all
}

func (c *Confirmer) tests(expectations []proxy.Expectation) []traefik.Test {
	tests := make([]traefik.Test, len(expectations))
	for i, expectation := range expectations {
		switch e := expectation.(type) {
		case proxy.Serves:
			tests[i] = c.serves(e)
		case proxy.Lacks:
			tests[i] = c.lacks(e)
		case proxy.ServesForeign:
			tests[i] = c.fleet.Serves(e.Object.Router)
		case proxy.LacksForeign:
			tests[i] = c.fleet.LacksObject(e.Protocol != route.HTTP, e.Namespace, e.Name)
		}
	}
	return tests
}

func (c *Confirmer) serves(e proxy.Serves) traefik.Test {
	router := c.fleet.Serves(c.kube.Router(e.Record, e.Revision, c.edge))
	if !c.terminatesTLS(e.Revision) {
		return router
	}
	return both(router, func(r traefik.Replica) traefik.Poll {
		return func(ctx context.Context, _ bool) error {
			tls, err := c.fleet.EntryPointTLS(ctx, r, c.edge.EntryPoints)
			if err == nil && !reflect.DeepEqual(tls, e.Revision.EntryPointTLS) {
				err = errors.New("has other TLS settings on its entry points than this route assumes; add the route again")
			}
			return err
		}
	})
}

func (c *Confirmer) lacks(e proxy.Lacks) traefik.Test {
	mark := traefik.Mark{Tenant: e.Tenant}
	if e.Record == nil {
		return both(c.fleet.Lacks(false, mark), c.fleet.Lacks(true, mark))
	}
	mark.ID = e.Record.ID
	if e.Revision != nil {
		mark.Revision = e.Revision.ID
	}
	return c.fleet.LacksRevision(route.ProtocolOf(mark.ID) != route.HTTP, mark)
}

func both(first, second traefik.Test) traefik.Test {
	return func(r traefik.Replica) traefik.Poll {
		pollFirst, pollSecond := first(r), second(r)
		return func(ctx context.Context, last bool) error {
			if err := pollFirst(ctx, last); err != nil {
				return err
			}
			return pollSecond(ctx, last)
		}
	}
}
