package traefikcrd

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// newField is a field of a CRD that replaces a deprecated one, for each use of which Traefik logs a warning at every change.
type newField struct {
	kind kube.Resource
	name string
	// spec is a valid one that has the field.
	spec map[string]any
	// since is the version that the Traefiks of all the readers need. CRDs are upgraded before them.
	since   string
	readers []*settings.Class
}

// fitFields chooses between the old and the new fields. Where it cannot tell, a revision stays as it is.
func (c *byAPI) fitFields(ctx context.Context, rev *kube.Revision) {
	choose := func(dst *bool, f newField) {
		if usable, err := c.canUse(ctx, rev.Route.Namespace, f); err == nil {
			*dst = usable
		}
	}
	if class := c.class.Edge.IngressClass; class != "" {
		kind := kube.TraefikCRDs.Kind(rev.Route.Protocol)
		// Another class's older Traefik would see a route without any class, and serve it.
		readers := append(slices.Clone(c.class.Others), c.class)
		choose(&rev.ClassField, newField{kind, "ingressClassName", map[string]any{"routes": []any{}, "ingressClassName": class}, "3.7.0", readers})
	}

	proxy.ChangeBackends(rev, func(b *kube.Backend, _ string) {
		if b.CA != "" {
			spec := map[string]any{"rootCAs": []any{map[string]any{"secret": b.CA}}}
			choose(&b.RootCAs, newField{kube.ServersTransports, "rootCAs", spec, "3.4.0", []*settings.Class{c.class}})
		}
	})
}

type verdict struct {
	usable bool
	err    error
	until  time.Time
}

// canUse remembers its verdict for a minute. If it cannot get one, the last holds for a few seconds
// more, so that a dead replica slows few requests and changes no route.
func (c *byAPI) canUse(ctx context.Context, namespace string, f newField) (bool, error) {
	stored, _ := c.usable.Load(f.kind)
	last, known := stored.(verdict)
	if time.Now().Before(last.until) {
		return last.usable, last.err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	v := verdict{until: time.Now().Add(time.Minute)}
	v.usable, v.err = c.kube.Keeps(ctx, f.kind, namespace, f.spec, f.name)
	for _, class := range f.readers {
		if v.usable {
			v.usable, v.err = c.runsAtLeast(ctx, class, version.MustParseGeneric(f.since))
		}
	}
	if v.err != nil {
		if known {
			v = last
		}
		v.until = time.Now().Add(5 * time.Second)
	}
	c.usable.Store(f.kind, v)
	return v.usable, v.err
}

func (c *byAPI) runsAtLeast(ctx context.Context, class *settings.Class, since *version.Version) (bool, error) {
	if class.Confirm == settings.ConfirmTraffic {
		return false, nil // only the API tells the version
	}
	fleet := NewFleet(c.kube, class)
	all, err := fleet.Replicas(ctx)
	if err != nil {
		return false, err
	}
	recent := make([]bool, len(all))
	err = kube.Each(ctx, all, func(ctx context.Context, i int, r traefik.Replica) error {
		v, err := fleet.Version(ctx, r)
		recent[i] = err == nil && v.AtLeast(since)
		return err
	})
	return !slices.Contains(recent, false), err
}
