package traefikcrd

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// New returns the proxy of a class. It makes no call.
func New(client *kube.Client, class *settings.Class) proxy.Proxy {
	return proxy.Proxy{Renderer: Renderer{class.Edge}, Confirmer: newConfirmer(client, class), Locate: newLocator(client, class), Meter: newMeter(client, class)}
}

func newConfirmer(client *kube.Client, class *settings.Class) proxy.Confirmer {
	if class.Confirm == settings.ConfirmTraffic {
		return newByTraffic(client, class)
	}
	c := &byAPI{kube: client, class: class, fleet: NewFleet(client, class)}
	c.tables = tables{fleet: c.fleet, latest: map[tableKey]reading{}}
	c.replicas = replicas.Set[traefik.Replica]{Proxy: "Traefik", Discover: func(ctx context.Context) ([]traefik.Replica, error) {
		found, err := discover(ctx, client, class)
		if len(found) > 0 {
			c.lastFound.Store(&found)
		}
		return found, err
	}}
	return c
}

// byAPI is the proxy.Confirmer that asks the API of each of a class's replicas.
type byAPI struct {
	kube     *kube.Client
	class    *settings.Class
	fleet    *traefik.Fleet
	replicas replicas.Set[traefik.Replica]
	tables   tables
	// usable holds, by the kind of object, the verdict on its newField.
	usable sync.Map
	// lastFound spares Fit a look-up, where any replica's word will do.
	lastFound atomic.Pointer[[]traefik.Replica]
	// silent holds, by address, when an entry point last let a request time out.
	silent sync.Map
}

type test = replicas.Test[traefik.Replica]

// NewFleet returns the Traefik replicas of a class, with their APIs.
func NewFleet(client *kube.Client, c *settings.Class) *traefik.Fleet {
	return traefik.NewFleet(func(ctx context.Context) ([]traefik.Replica, error) { return discover(ctx, client, c) })
}

func discover(ctx context.Context, client *kube.Client, c *settings.Class) ([]traefik.Replica, error) {
	if c.ServiceName != "" {
		return client.Replicas(ctx, c.ServiceNamespace, c.ServiceName, c.APIPort)
	}
	listed := make([]traefik.Replica, len(c.APIs))
	for i, api := range c.APIs {
		listed[i].API = api
	}
	return listed, nil
}

// Check asks every replica once.
func (c *byAPI) Check(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	return c.replicas.Check(ctx, c.tests(expectations)...)
}

// Await asks until every replica meets every expectation, or ctx ends.
func (c *byAPI) Await(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	return c.replicas.Await(ctx, c.tests(expectations)...)
}

func (c *byAPI) tests(expectations []proxy.Expectation) []test {
	tests, lacking := make([]test, len(expectations)), 0
	for _, expectation := range expectations {
		if _, is := expectation.(proxy.Lacks); is {
			lacking++
		}
	}
	for i, expectation := range expectations {
		switch e := expectation.(type) {
		case proxy.Serves:
			tests[i] = c.serves(e)
		case proxy.Lacks:
			tests[i] = shownBy(c.lacks(e, lacking))
		case proxy.ServesForeign:
			a := arrival{byAPI: c, want: e.Object.Router, client: e.Client, pages: []string{e.Page}}
			tests[i] = a.test(0)
		case proxy.LacksForeign:
			tests[i] = shownBy(c.fleet.LacksObject(e.Protocol != route.HTTP, e.Namespace, e.Name))
		}
	}
	return tests
}

func shownBy(api traefik.Test) test {
	return test{Begin: func(r traefik.Replica) replicas.Poll {
		poll := api(r)
		return func(ctx context.Context, last bool) (replicas.Seen, error) {
			return replicas.Seen{By: route.ByAPI}, poll(ctx, last)
		}
	}}
}

func (c *byAPI) serves(e proxy.Serves) test {
	edge := c.class.Edge
	x := newExaminer(c.kube, edge, e.Record, e.Revision)
	a := arrival{byAPI: c, want: x.want, proof: x.proof(edge), staged: x.staged, client: e.Client, pages: traffic.Pages(x.Route), asked: e.Asked}
	a.want.Probe = nil // the proof has it
	if terminatesTLS(edge, x.Route) {
		a.also = func(ctx context.Context, r traefik.Replica) error {
			tls, err := c.fleet.EntryPointTLS(ctx, r, edge.EntryPoints)
			if err == nil && !reflect.DeepEqual(tls, x.EntryPointTLS) {
				err = errors.New("has other TLS settings on its entry points than this route assumes; add the route again")
			}
			return err
		}
	}
	return a.test(e.Patience)
}
