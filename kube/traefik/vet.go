package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// Without the API, the neighbours are read from the cluster, and the entry points are asked.

// vet fits a revision to its surroundings, as far as a client and the API server can see them.
func (p *byTraffic) vet(ctx context.Context, rev *record.Revision, objects objectRouters) (err error) {
	s := surroundings{countsNegated: true}
	var ports []probe.Port
	if rev.Route.Protocol != route.HTTP {
		s.approach, err = probe.FromAny(ctx, p.prober, func(ctx context.Context, pod probe.Replica) (approach, error) {
			return p.approachByName(ctx, pod), nil
		})
	} else {
		if ports, s.approach, err = p.askEntryPoints(ctx); err == nil {
			var all api.Table
			all, err = objects.http()
			s.sortOut(all.Where(func(n *api.Router) bool { return !s.isAnothersRedirect(ctx, n, rev, ports) }))
		}
	}
	if err == nil && s.needsTCP(rev) {
		s.tcp, err = objects.tcp()
	}
	// While a revision is served, it may be what keeps a TCP router from answering.
	if err == nil && !rev.Served() && s.place(rev).Harm != nil && p.isFree(ctx, rev, s.tcp) {
		s.tcp = nil
	}
	if err == nil && ports != nil {
		err = p.learnTLS(ctx, rev, &s, ports)
	}
	if errors.Is(err, errDemandsCertificate) {
		return err
	}
	if err != nil {
		return probe.HarmUnknown(err)
	}
	if err := s.fit(rev, p.outranked(ctx, rev, s.http, ports)); err != nil {
		return err
	}
	rev.Reach = s.reachOf(rev.Route, s.serving(rev))
	return nil
}

// isFree reports whether no TCP router can be taking a new revision's host, whatever the objects say, which may be for another
// proxy. Either that name is answered like any other, or the route has it already.
func (p *byTraffic) isFree(ctx context.Context, rev *record.Revision, tcp api.Table) bool {
	id := rev.Route.Identity()
	if rev.Harm == "" && slices.ContainsFunc(tcp, func(r *api.Router) bool { _, has := r.Route(); return has == id.ID() }) {
		return true
	}
	alike, _ := probe.FromAny(ctx, p.prober, func(ctx context.Context, pod probe.Replica) (bool, error) {
		ports, err := portsOf(pod, p.entryPointsFor(id))
		return id.Host != "" && !slices.ContainsFunc(ports, func(port probe.Port) bool {
			named, namedErr := port.Greet(ctx, probe.AnswerTime, id.Host, "")
			unknown, unknownErr := port.Greet(ctx, probe.AnswerTime, unknownHost, "")
			// A TCP router that ends TLS itself greets as Traefik does.
			port.TLS = true
			return named != unknown || cmp.Or(namedErr, unknownErr) != nil || anotherAnswers(ctx, port, id.Host, "/")
		}), err
	})
	return alike
}

// isAnothersRedirect reports whether an object that would redirect a revision's requests has no effect here, and so is for
// another proxy. Where it does have one, the entry point is noted as a plain one.
func (s surroundings) isAnothersRedirect(ctx context.Context, n *api.Router, rev *record.Revision, ports []probe.Port) bool {
	host, target := cmp.Or(rev.Route.Host, unknownHost), rev.Route.Page()
	if !n.HasNoBackend() || !n.Takes(host, target) {
		return false
	}
	if rev.Served() { // it may be answering in the redirect's place
		target = "/"
	}
	target += query(anyone)
	redirects := false
	for _, port := range ports {
		if answer, err := (&probe.Visit{Port: port, Host: host}).Ask(ctx, target); err != nil || isRedirectToHTTPS(answer, target) {
			if redirects = true; err == nil && s.entryPoints[port.Name].tls == mayServeTLS {
				s.entryPoints.setTLS(port.Name, nil)
			}
		}
	}
	return !redirects
}

// mayServeTLS stands for the TLS of an entry point that has given no sign of a plain router.
var mayServeTLS = &api.TLS{}

func (all setups) setTLS(name string, tls *api.TLS) {
	e := all[name]
	e.tls = tls
	all[name] = e
}

// askEntryPoints asks the class's entry points on one replica. The Service's other ports are only named.
func (p *byTraffic) askEntryPoints(ctx context.Context) ([]probe.Port, approach, error) {
	type answered struct {
		ports []probe.Port
		approach
	}
	k, err := fair.Shared(ctx, p.store.Readings, "ask the entry points", p.Name, func(ctx context.Context) (answered, error) {
		return probe.FromAny(ctx, p.prober, func(ctx context.Context, pod probe.Replica) (k answered, err error) {
			if k.ports, err = portsOf(pod, p.EntryPoints); err != nil {
				return k, err
			}
			k.approach = p.approachByName(ctx, pod)
			asked, err := askPorts(ctx, pod, p.EntryPoints)
			maps.Copy(k.entryPoints, asked)
			return k, err
		})
	})
	k.entryPoints = maps.Clone(k.entryPoints)
	return k.ports, k.approach, err
}

// approachByName takes each of a replica's ports for an entry point of that name.
func (p *byTraffic) approachByName(ctx context.Context, pod probe.Replica) approach {
	entryPoints := setups{}
	for name := range pod.Ports {
		entryPoints[name] = setup{tls: mayServeTLS}
	}
	named := map[int]bool{0: true}
	for _, name := range slices.Concat(p.EntryPoints, p.PassthroughEntryPoints) { // where two names have one number, the first of these counts
		if port := pod.Ports[name]; !named[port] {
			entryPoints[name], named[port] = setup{port: port, tls: mayServeTLS}, true
		}
	}
	a, _ := p.approachTo(ctx, pod, entryPoints)
	return a
}

// askPorts asks some of a replica's ports, or else those that Traefik's chart has, in plain HTTP for a host that nobody has. It fails if a named one does, or all.
func askPorts(ctx context.Context, pod probe.Replica, names []string) (setups, error) {
	all, optional := setups{}, names == nil
	if optional {
		names = []string{"web", "websecure"}
	}
	var last error
	for _, name := range names {
		ports, err := portsOf(pod, []string{name})
		var e setup
		if err == nil {
			e, err = setupOf(ctx, ports[0])
		}
		if err == nil {
			e.port = pod.Ports[name]
			all[name] = e
		} else if last = err; !optional {
			return nil, err
		}
	}
	if len(all) == 0 {
		return nil, last
	}
	return all, nil
}

func setupOf(ctx context.Context, port probe.Port) (setup, error) {
	target := "/" + query(anyone)
	answer, err := (&probe.Visit{Port: port, Host: unknownHost}).Ask(ctx, target)
	switch {
	case isRedirectToHTTPS(answer, target):
		return setup{redirectsTo: ":" + cmp.Or(movedTo(answer, target).Port(), "443")}, nil
	case isUnrouted(answer):
		return setup{tls: mayServeTLS}, nil
	}
	return setup{}, err
}

// learnTLS settles which entry points serve TLS, if that decides whether a revision does harm. It costs a sentinel.
func (p *byTraffic) learnTLS(ctx context.Context, rev *record.Revision, s *surroundings, ports []probe.Port) error {
	r, config := rev.Route, p.Config
	for _, port := range ports {
		if port.TLS = true; r.Host == "" || s.tlsOn(port.Name, rev) == nil {
			continue
		}
		// This shows a demand that comes from no object in the cluster.
		switch _, err := (&probe.Visit{Port: port, Host: r.Host}).Ask(ctx, r.Page()+query(anyone)); {
		case errors.Is(err, probe.ErrSilent) && !rev.Vetted && s.place(rev).Harm == nil:
			return fmt.Errorf("a replica %w for host %s", err, r.Host)
		case errors.Is(err, probe.ErrClientCertificate):
			demand := &api.Router{Name: "that demands a client certificate", Rule: hostRule("Host", r.Host), Using: []string{port.Name}, TLS: demandsCertificate}
			s.http = append(slices.Clip(s.http), demand)
		}
	}
	unsure := slices.ContainsFunc(ports, func(port probe.Port) bool { return s.entryPoints[port.Name].tls == mayServeTLS })
	urlIsGiven := config.impliedURL().Scheme == "https"
	if !unsure || config.tlsFor(rev) != nil || (r.Host != "" && urlIsGiven && s.place(rev).Harm == nil) {
		return nil
	}
	serving, err := p.servingPorts(ctx, r)
	demanded := errors.Is(err, probe.ErrClientCertificate)
	switch {
	case demanded && rev.ID == "":
		return errDemandsCertificate
	case err != nil && !demanded:
		return err
	}
	for _, name := range config.EntryPoints {
		switch secure, serves := serving[name]; {
		case s.entryPoints[name].tls == nil:
		case demanded:
			s.entryPoints.setTLS(name, demandsCertificate)
		case !secure:
			s.entryPoints[name] = setup{port: s.entryPoints[name].port, upgrades: !serves}
		}
	}
	return nil
}

var demandsCertificate = &api.TLS{Options: "that demand a client certificate"}

// outranked returns the routers that a revision might take requests from. An object may be for another proxy, so for a new
// revision one counts only if something answers for it. A stored revision may be answering in its place.
func (p *byTraffic) outranked(ctx context.Context, rev *record.Revision, all api.Table, ports []probe.Port) api.Table {
	r, usual := rev.Route, int64(usualPriority(rev.Route.Identity()))
	return all.Where(func(n *api.Router) bool {
		var hosts []string
		if n.IsChild {
			return slices.ContainsFunc(partsBelow(n, r), func(part api.Part) bool {
				host := cmp.Or(r.Host, append(n.Sites(), api.Site{Example: unknownHost})[0].Example)
				return n.MayTake(host, part.Example) && (rev.ID != "" || othersAnswer(ctx, ports, host, (&url.URL{Path: part.Example}).EscapedPath()))
			})
		}
		if r.Host == "" && n.Rank() <= usual {
			for _, site := range n.Sites() {
				hosts = append(hosts, site.Example)
			}
		}
		if n.Rank() == usual && (r.Host != "" || r.Path != "/") {
			hosts = append(hosts, cmp.Or(r.Host, unknownHost))
		}
		return slices.ContainsFunc(hosts, func(host string) bool {
			return n.Takes(host, r.Page()) && (rev.ID != "" || othersAnswer(ctx, ports, host, r.Page()))
		})
	})
}

// othersAnswer reports whether a request may have met a router that is not liveroute's.
func othersAnswer(ctx context.Context, ports []probe.Port, host, path string) bool {
	for _, port := range ports {
		for _, port.TLS = range []bool{false, true} {
			if anotherAnswers(ctx, port, host, path) {
				return true
			}
		}
	}
	return false
}

func anotherAnswers(ctx context.Context, port probe.Port, host, path string) bool {
	answer, _ := (&probe.Visit{Port: port, Host: host}).Ask(ctx, path+query(anyone))
	ours, _ := readBadge(answer)
	return ours == "" && !isUnrouted(answer)
}
