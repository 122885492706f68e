package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// New returns the prober of a class. It makes no call.
func New(store *record.Store, config *Config) *probe.Prober {
	return &probe.Prober{Proxy: &proxy{Config: config, client: store.Client}, Program: "Gateway", Store: store, LongestPause: probe.TrafficPause}
}

// proxy is the probe.Proxy for one class.
type proxy struct {
	*Config
	client          *kube.Client
	states          fair.LastGood[Ref, State]
	implementations fair.Cache[gatewayv1.ObjectName, implementation]
}

// BaseURL gives a passthrough route its own listener's port, which is not that of the public URL.
func (p *proxy) BaseURL(ctx context.Context, r route.Route) (url.URL, bool) {
	if p.PublicURL != nil && r.Protocol == route.HTTP {
		return *p.PublicURL, true
	}
	state, err := p.state(ctx)
	return state.base(r), err == nil
}

// Foreign refuses, since nothing in an answer would tell someone else's route from another.
func (*proxy) Foreign(context.Context, probe.ObjectName) (*probe.Foreign, error) {
	return nil, route.Invalid.Errorf("a Gateway cannot show a route that liveroute did not write")
}

// Prepare keeps a revision from doing harm. It refuses a new one that the Gateway could not show, or that would compete with a neighbour.
func (p *proxy) Prepare(ctx context.Context, revisions int) probe.Preparer {
	go func() { _, _ = p.state(ctx) }()
	others := &neighbours{kube: p.client, many: revisions > kube.FewReads, fresh: time.Second}
	return func(rev record.Revision) (*record.Revision, error) {
		return probe.Vet(rev, func(rev *record.Revision) error { return p.fit(ctx, others, rev) }, p.Gateway, fmt.Sprint(p.PublicURL))
	}
}

func (p *proxy) fit(ctx context.Context, others *neighbours, rev *record.Revision) error {
	if rev.Vetted && rev.Only == nil && rev.Hostname == "" {
		return nil
	}
	r := rev.Route
	state, err := p.existingState(ctx)
	if err != nil {
		return route.Unavailable.Errorf("%w", err)
	}
	if rev.ID == "" {
		if err := cmp.Or(state.refuse(rev), state.checkUsable(r)); err != nil {
			return err
		}
		divertCanary(rev)
	}
	base, _ := p.BaseURL(ctx, r)
	client := probe.ClientOf(base, r.Host)
	for _, l := range state.arrivals(r, client) {
		if rev.ID == "" && r.Protocol == route.Passthrough && l.takesOneName() {
			return route.Invalid.Errorf("host: the listener %q takes only this one name, so traffic cannot show where it leads; the operator can give it a wildcard, or no hostname", l.Name)
		}
	}
	around, err := others.around(ctx, rev)
	if err != nil {
		return probe.HarmUnknown(fmt.Errorf("liveroute %w", err))
	}
	placement, hostname := around.place(state, rev, client, p.PublicURL != nil || client.Host != state.address())
	placed := *rev
	placed.Hostname = hostname
	listeners := keepTo(placement.Only, forHost(state.Listeners(r.Protocol, r.Namespace), client.Host))
	if rivalry := around.rivalry(state, listeners, client.Host, p.wanted(&placed), p.Reaches); rivalry != nil && placement.Harm == nil {
		placement, hostname = probe.Placement{Harm: route.Conflict.Errorf("%w", rivalry)}, ""
	}
	if placement.Harm == nil {
		if err := p.hiddenBy(ctx, others, around, state, rev, listeners); err != nil {
			return err
		}
	}
	if rev.Vetted && placement.Harm != nil { // a neighbour that comes later cannot take it off the Gateway
		return nil
	}
	rev.Hostname, rev.TakesNothing = hostname, rev.ID == "" && !around.serves(state, rev)
	return probe.Place(rev, placement)
}
