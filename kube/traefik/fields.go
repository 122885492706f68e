package traefik

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// newField is a field of a CRD that not every Traefik has. Most replace a deprecated one, for each use of which Traefik logs a warning at every change.
type newField struct {
	kind kube.Resource
	name string
	// spec is a valid one that has the field.
	spec map[string]any
	// since is the version that the Traefiks of all the readers need. CRDs are upgraded before them.
	since   string
	readers []*Config
}

// fitFields chooses between the old and the new fields. Where it cannot tell, a revision stays as it is.
func (p *byAPI) fitFields(ctx context.Context, rev *record.Revision) {
	choose := func(dst *bool, f newField) {
		if usable, err := p.canUse(ctx, rev.Route.Namespace, f); err == nil {
			*dst = usable
		}
	}
	if class := p.IngressClass; class != "" {
		kind := kinds.Of(rev.Route.Protocol)
		// Another class's older Traefik would see a route without any class, and serve it.
		readers := append(slices.Clone(p.Others), p.Config)
		choose(&rev.ClassField, newField{kind, "ingressClassName", map[string]any{"routes": []any{}, "ingressClassName": class}, "3.7.0", readers})
	}

	if rev.Route.Protocol != route.HTTP {
		f := newField{ServersTransportTCPs, "dialTimeout", map[string]any{"dialTimeout": "1s"}, "3.0.0", []*Config{p.Config}}
		if usable, err := p.canUse(ctx, rev.Route.Namespace, f); err == nil {
			fitDialing(rev, p.Config, usable)
		}
	}
	rev.ChangeBackends(func(b *record.Backend, _ string) {
		if b.CA != "" {
			spec := map[string]any{"rootCAs": []any{map[string]any{"secret": b.CA}}}
			choose(&b.RootCAs, newField{ServersTransports, "rootCAs", spec, "3.4.0", []*Config{p.Config}})
		}
	})
}

// canUse keeps its last verdict while it cannot get another, so that a dead replica changes no route.
func (p *byAPI) canUse(ctx context.Context, namespace string, f newField) (bool, error) {
	return p.usable.Load(ctx, f.kind, time.Minute, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		for _, class := range f.readers {
			if class.ByTraffic { // only the API tells the version
				return false, nil
			}
			if recent, err := p.runsAtLeast(ctx, New(p.store, class), version.MustParseGeneric(f.since)); !recent {
				return false, err
			}
		}
		return p.store.Keeps(ctx, f.kind, namespace, f.spec, f.name)
	})
}

func (p *byAPI) runsAtLeast(ctx context.Context, class *probe.Prober, since *version.Version) (bool, error) {
	versions, report := p.versions(ctx, class)
	if !report.Passed() {
		return false, errors.New(report.Detail)
	}
	return !slices.ContainsFunc(versions, func(v *version.Version) bool { return v.LessThan(since) }), nil
}
