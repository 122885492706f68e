package traefik

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// These checks are for any object that someone else wrote. They read the API alone, and send nothing to its backends.

func protocolOf(kind kube.Resource) route.Protocol {
	if kind == IngressRouteTCPs {
		return route.Passthrough
	}
	return route.HTTP
}

// anyObject is an IngressRoute or an IngressRouteTCP, or the name of an HTTPRoute. The fields that are read are spelled alike in the first two.
type anyObject struct {
	traefikv1.IngressRoute
	kind kube.Resource
}

func (o *anyObject) tcp() bool { return o.kind == IngressRouteTCPs }

func (o *anyObject) isTraefiks() bool { return slices.Contains(kinds.Records(), o.kind) }

// routerNames returns the test of whether a router is the object's. Traefik puts an entry point's name before that of a copy.
func (o *anyObject) routerNames() func(*api.Router) bool {
	plain, safe := regexp.QuoteMeta(plainName(o.tcp(), o.Namespace+"-"+o.Name)), regexp.QuoteMeta(o.Namespace+"_"+o.Name)
	pattern := "(" + plain + "-[0-9a-f]{20}|" + safe + `_\d+)` + provider + "$"
	if !o.isTraefiks() {
		pattern = "httproute[-_](" + plain + "-gw-|" + safe + "_).*@kubernetesgateway$"
	}
	own := regexp.MustCompile(pattern)
	return func(r *api.Router) bool {
		at := own.FindStringIndex(r.Name)
		return at != nil && (at[0] == 0 || slices.ContainsFunc(r.Using, func(entryPoint string) bool {
			return strings.TrimSuffix(r.Name[:at[0]], "conflicted-") == entryPoint+"-"
		}))
	}
}

// afterSentinel makes a check of a table that a replica has built after it read all that the namespace had when the check was first made.
// Only its own kinds have a sentinel here. Without one, any new table will do.
func (p *byAPI) afterSentinel(c *probe.Confirmation, m *probe.Memory, o *anyObject, needed bool,
	check func(context.Context, probe.Replica, api.Table) (route.Warnings, error),
) probe.Check {
	return probe.Polling(func(ctx context.Context, r probe.Replica, _ bool) (seen probe.Seen, err error) {
		if needed && o.isTraefiks() {
			err = p.hasRead(ctx, c, m, r, o)
		}
		if err != nil {
			return seen, err
		}
		table, err := p.api.Table(ctx, r, o.tcp(), nil)
		if err == nil {
			seen.Warnings, err = check(ctx, r, table)
		}
		return seen, err
	})
}

func (p *byAPI) hasRead(ctx context.Context, c *probe.Confirmation, m *probe.Memory, r probe.Replica, o *anyObject) error {
	sentinel, err := p.latestIn(ctx, c, m, o.Namespace, protocolOf(o.kind))
	if err != nil {
		return err
	}
	found, err := p.api.Search(ctx, r, o.tcp(), string(api.MarkOf(sentinel.Tenant, sentinel.ID, "")))
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("has not shown that it has read the latest objects; if that lasts, check %s", watchesUs)
	}
	return err
}

func (p *byAPI) lacksObject(c *probe.Confirmation, m *probe.Memory, e probe.LacksObject) probe.Check {
	o := &anyObject{kind: e.Kind}
	if o.Namespace, o.Name = e.Namespace, e.Name; o.Name == "" && !o.isTraefiks() {
		return probe.Failing(probe.Unfit(errors.New("cannot tell which routes had those labels; name them")))
	}
	isOwn := o.routerNames()
	return p.afterSentinel(c, m, o, !e.CannotReturn, func(_ context.Context, _ probe.Replica, table api.Table) (route.Warnings, error) {
		if o.Name != "" && slices.ContainsFunc(table, isOwn) {
			return nil, errStillHas
		}
		return nil, nil
	})
}

func (p *byAPI) servesObject(c *probe.Confirmation, m *probe.Memory, e probe.ServesObject) probe.Check {
	o := &anyObject{kind: e.Kind}
	if err := json.Unmarshal(e.Object, &o.IngressRoute); err != nil {
		return probe.Failing(probe.Unfit(fmt.Errorf("was not asked, since the object cannot be read: %w", err)))
	}
	hasNoServices := func(rule traefikv1.Route) bool { return len(rule.Services) == 0 }
	if o.isTraefiks() && (len(o.Spec.Routes) == 0 || o.Spec.ParentRefs != nil || slices.ContainsFunc(o.Spec.Routes, hasNoServices)) {
		return probe.Failing(probe.Unfit(errors.New("was not asked, since no request can be derived for an object without rules, with a rule without services, or with parentRefs")))
	}
	isOwn := o.routerNames()
	return p.afterSentinel(c, m, o, true, func(ctx context.Context, r probe.Replica, table api.Table) (route.Warnings, error) {
		look := &objectLook{byAPI: p, anyObject: o, mayRead: e.MayRead, memory: m, replica: r, own: table.Where(isOwn), others: table.Where(func(r *api.Router) bool { return !isOwn(r) })}
		err := look.all(ctx)
		return look.warnings, err
	})
}

// objectLook is one look at one replica.
type objectLook struct {
	*byAPI
	*anyObject
	mayRead     func(namespace string) bool
	memory      *probe.Memory
	replica     probe.Replica
	own, others api.Table
	warnings    route.Warnings
}

func (l *objectLook) all(ctx context.Context) (err error) {
	for _, rule := range l.Spec.Routes {
		if err := l.checkRule(ctx, rule); err != nil {
			return fmt.Errorf("%w, for the rule %s", err, route.Quote(rule.Match))
		}
	}
	if l.own == nil {
		return errors.New("has no router for it; see its log")
	}
	var across api.Table // the routers of the other protocol
	if across, err = l.api.Table(ctx, l.replica, !l.tcp(), nil); err != nil {
		return err
	}
	if !l.tcp() && len(l.Spec.EntryPoints) == 0 { // so it is also on those that are not meant for HTTP, such as a database's
		across = across.Where(func(r *api.Router) bool { return r.TLS != nil || r.Uses(l.EntryPoints) })
	}
	host := cmp.Or(l.publicHost(), unknownHost)
	for _, router := range l.own {
		if err = (wantedRouter{}).compare(api.Table{router}); err != nil {
			return err
		}
		warnings, err := shadowOf(router, l.own, l.others, across, l.tcp(), host)
		if l.warnings = l.warnings.With(warnings...); err != nil {
			return err
		}
	}
	return nil
}

func (l *objectLook) checkRule(ctx context.Context, rule traefikv1.Route) error {
	wanted := make([]kube.Servers, len(rule.Services)) // nil where they are not known
	for i, s := range rule.Services {
		var err error
		if wanted[i], err = l.endpointsOf(ctx, s); err != nil {
			return err
		}
	}
	found := withRule(l.own, rule.Match)
	if found == nil {
		return errors.New("has no router, as if it could not resolve a Service or did not take this object's class or labels; see its log")
	}
	if err := (wantedRouter{entryPoints: l.Spec.EntryPoints}).compare(found); err != nil {
		return err
	}
	have, err := l.serversBehind(ctx, found[0].Service, 0)
	if err != nil {
		return err
	}
	for i, servers := range wanted {
		if servers != nil && !slices.ContainsFunc(have, func(server string) bool { return servers[server] }) {
			return fmt.Errorf("has no ready server for Service %s", rule.Services[i].Name)
		}
	}
	for _, server := range have {
		if !slices.ContainsFunc(wanted, func(servers kube.Servers) bool { _, is := servers[server]; return is || servers == nil }) {
			return fmt.Errorf("sends traffic to %s, which is behind none of the Services", server)
		}
	}
	return nil
}

// endpointsOf returns those that Traefik must dial for a destination, or nil if it may dial others.
func (l *objectLook) endpointsOf(ctx context.Context, s traefikv1.Service) (kube.Servers, error) {
	namespace := cmp.Or(s.Namespace, l.Namespace)
	unchecked := probe.EndpointsUnchecked(cmp.Or(s.Kind, kube.Services.Kind), namespace, s.Name)
	switch {
	case strings.HasSuffix(s.Name, "@internal") || (s.Weight != nil && *s.Weight == 0):
		return nil, nil
	case s.Kind == TraefikServices.Kind || strings.Contains(s.Name, "@") || !l.mayRead(namespace):
		l.warnings = l.warnings.With(unchecked)
		return nil, nil
	}
	servers, err := probe.Reread(l.memory, fmt.Sprint(namespace, "/", s.Name, ":", s.Port.String()), func() (kube.Servers, error) {
		servers, err := l.store.ServersOfService(ctx, namespace, s.Name, s.Port)
		if service, _ := l.store.Service(ctx, namespace, s.Name); servers.Ready() > 0 && service != nil {
			for _, ip := range service.Spec.ClusterIPs { // which Traefik dials with nativeLB, perhaps by its default
				port, _ := kube.PortOf(service, s.Port)
				servers = maps.Clone(servers)
				servers[probe.HostPort(ip, strconv.Itoa(int(port.Port)))] = true
			}
		}
		return servers, err
	})
	switch {
	case apierrors.IsForbidden(err):
		l.warnings = l.warnings.With(unchecked)
		return nil, nil
	case err == nil && servers.Ready() == 0:
		err = fmt.Errorf("has no server: Service %s does not exist, or has no ready endpoints on port %s", s.Name, s.Port.String())
	case s.NodePortLB:
		servers = nil
	}
	return servers, err
}

// serversBehind returns the addresses that a service leads to, through any others.
func (l *objectLook) serversBehind(ctx context.Context, name string, depth int) (all []string, _ error) {
	if !strings.Contains(name, "@") {
		name += provider
	}
	s, err := l.api.Service(ctx, l.replica, l.tcp(), name)
	switch {
	case err != nil || strings.HasSuffix(name, "@internal"):
		return nil, err
	case !s.Works || depth > mostNested || (s.Servers == nil && s.Behind == nil):
		return nil, fmt.Errorf("has the service %q without a working server", name)
	}
	for _, server := range s.Servers {
		all = append(all, schemePrefix.ReplaceAllString(server, ""))
	}
	for _, member := range s.Behind {
		more, err := l.serversBehind(ctx, member, depth+1)
		if all = append(all, more...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// mostNested bounds a cycle of weighted services.
const mostNested = 8

var schemePrefix = regexp.MustCompile(`^\w+://`)
