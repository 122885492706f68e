package settings

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Class is one deployment of a proxy, and how routes are put on it.
type Class struct {
	probe.Class
	Renderer *record.Renderer
	// Prober is set by Connect.
	*probe.Prober
	// TCPPorts are those that are open to tcp routes.
	TCPPorts []int
	// Tenants are those that may use the class.
	Tenants []*Tenant
	// Others are the other classes.
	Others []*Class

	newProber func(*record.Store) *probe.Prober
	// otherWitnesses, if set, is Witnesses for the kinds that the class does not write.
	otherWitnesses func(kind kube.Resource, deleted bool) []*probe.Prober
	// Classes share their replicas if they have either of these alike.
	replicas, gateway string
	// proxyNamespaces are where its proxy runs.
	proxyNamespaces []string
	// ignoresDask is set if its proxy does not read the objects that dask-gateway's controller writes.
	ignoresDask bool
}

// Writes reports whether the class keeps its routes in objects of a kind.
func (c *Class) Writes(kind kube.Resource) bool {
	return slices.Contains(c.Renderer.Kinds().Records(), kind)
}

// Witnesses returns the probers that, one after another, can confirm someone else's object of a kind, or its delete. There may be none.
func (c *Class) Witnesses(kind kube.Resource, deleted bool) []*probe.Prober {
	switch {
	case c.Writes(kind):
		return []*probe.Prober{c.Prober}
	case c.otherWitnesses == nil:
		return nil
	}
	return c.otherWitnesses(kind, deleted)
}

// SharesProxy reports whether two classes have the same replicas.
func (c *Class) SharesProxy(other *Class) bool {
	return c.replicas == other.replicas || (c.gateway != "" && c.gateway == other.gateway)
}

// readClass reads what every class has.
func readClass(s source, name string) *Class {
	c := &Class{Class: probe.Class{Name: name}, Renderer: &record.Renderer{}}
	c.Reaches = func(namespace string) bool {
		return slices.ContainsFunc(c.Tenants, func(t *Tenant) bool { return t.Reaches(namespace) })
	}
	read(s, "LIVEROUTE_PUBLIC_URL", "publicURL", &c.PublicURL, orNone(parseURL))
	readMap(s, "LIVEROUTE_LABELS", "labels", &c.Renderer.Labels, parseLabel)
	readMap(s, "", "annotations", &c.Renderer.Annotations, parseKey)
	return c
}

// Connect gives each class its prober, and returns the store for the records of all. It makes no call.
func (all *Settings) Connect(client *kube.Client) *record.Store {
	store := &record.Store{Client: client, Renderers: map[string]*record.Renderer{}, Outputs: bareOutputs(), KindsIn: all.kindsIn}
	for name, c := range all.Classes {
		store.Renderers[name], c.Prober = c.Renderer, c.newProber(store)
	}
	return store
}

// kindsIn returns those of the classes that may have routes in a scope, so that no tenant needs the
// rights for another's output. In a namespace that is no tenant's any more, that is any class.
func (all *Settings) kindsIn(scope string) []*record.Kinds {
	var used, every []*record.Kinds
	for _, c := range all.Classes {
		every = append(every, c.Renderer.Kinds())
		if slices.ContainsFunc(c.Tenants, func(t *Tenant) bool {
			return (scope == ByPattern && t.Patterns != nil) || (scope != ByPattern && t.Reaches(scope))
		}) {
			used = append(used, c.Renderer.Kinds())
		}
	}
	if used == nil {
		used = every
	}
	slices.SortFunc(used, func(a, b *record.Kinds) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(used)
}

// URL is that of the route's class. Routes can outlast their class, and then have none.
func (all *Settings) URL(ctx context.Context, rev *record.Revision) (_ string, known bool) {
	if c := all.Classes[rev.Route.Class]; c != nil {
		return c.URL(ctx, rev)
	}
	return "", true
}
