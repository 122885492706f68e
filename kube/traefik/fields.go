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

// newField is a field of a CRD that replaces a deprecated one, for each use of which Traefik logs a warning at every change.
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

	rev.ChangeBackends(func(b *record.Backend, _ string) {
		if b.CA != "" {
			spec := map[string]any{"rootCAs": []any{map[string]any{"secret": b.CA}}}
			choose(&b.RootCAs, newField{ServersTransports, "rootCAs", spec, "3.4.0", []*Config{p.Config}})
		}
	})
}

// hasTransports reports whether a route can name one. For TCP that takes Traefik 3's CRDs, whose field Traefik 2 passes over.
func (p *proxy) hasTransports(ctx context.Context, r route.Route) (bool, error) {
	if r.Protocol == route.HTTP {
		return true, nil
	}
	return p.takesTransport.Load(ctx, IngressRouteTCPs, time.Minute, func(ctx context.Context) (bool, error) {
		service := map[string]any{"name": "any", "port": 1, "serversTransport": "any"}
		spec := map[string]any{"routes": []any{map[string]any{"match": "HostSNI(`" + unknownHost + "`)", "services": []any{service}}}}
		return p.store.Keeps(ctx, IngressRouteTCPs, r.Namespace, spec, "serversTransport")
	})
}

// canUse keeps its last verdict while it cannot get another, so that a dead replica changes no route.
func (p *byAPI) canUse(ctx context.Context, namespace string, f newField) (bool, error) {
	return p.usable.Load(ctx, f.kind, time.Minute, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		usable, err := p.store.Keeps(ctx, f.kind, namespace, f.spec, f.name)
		for _, class := range f.readers {
			if usable = usable && !class.ByTraffic; usable { // only the API tells the version
				usable, err = p.runsAtLeast(ctx, New(p.store, class), version.MustParseGeneric(f.since))
			}
		}
		return usable, err
	})
}

func (p *byAPI) runsAtLeast(ctx context.Context, class *probe.Prober, since *version.Version) (bool, error) {
	versions, report := p.versions(ctx, class)
	if !report.Passed() {
		return false, errors.New(report.Detail)
	}
	return !slices.ContainsFunc(versions, func(v *version.Version) bool { return v.LessThan(since) }), nil
}
