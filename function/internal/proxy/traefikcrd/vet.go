package traefikcrd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Without the API, the neighbours are read from the cluster, and the entry points are asked.

// vet fits a revision to its surroundings, as far as a client and the API server can see them.
func (c *byTraffic) vet(ctx context.Context, rev *kube.Revision, objects objectRouters) (err error) {
	var s surroundings
	var doors []ask.Door
	if rev.Route.Protocol == route.HTTP {
		if doors, s.entryPoints, err = c.knock(ctx); err == nil {
			s.http, err = objects.http()
			s.http = s.http.Where(func(n *routers.Router) bool { return !s.isAnothersRedirect(ctx, n, rev, doors) })
		}
	}
	if err == nil && s.needsTCP(rev, c.class.Edge) {
		s.tcp, err = objects.tcp()
	}
	// While a revision is served, it may be what keeps a TCP router from answering.
	if err == nil && !rev.Served() && s.place(rev, c.class.Edge).Harm != nil && c.isFree(ctx, rev, s.tcp) {
		s.tcp = nil
	}
	if err == nil && doors != nil {
		err = c.learnTLS(ctx, rev, &s, doors)
	}
	if errors.Is(err, errDemandsCertificate) {
		return err
	}
	if err != nil {
		return proxy.HarmUnknown(err)
	}
	return s.fit(rev, c.class, c.outranked(ctx, rev, s.http, doors))
}

// isFree reports whether no TCP router can be taking a new revision's host, whatever the objects say, which may be for another
// proxy. Either that name is answered like any other, or the route has it already.
func (c *byTraffic) isFree(ctx context.Context, rev *kube.Revision, tcp routers.Table) bool {
	id := rev.Route.Identity()
	if rev.Harm == "" && slices.ContainsFunc(tcp, func(r *routers.Router) bool { _, has := r.Route(); return has == id.ID() }) {
		return true
	}
	alike, _ := fromAny(ctx, c.Replicas, func(ctx context.Context, pod replicas.Pod) (bool, error) {
		doors, err := traffic.DoorsOf(pod, c.class.Edge.EntryPointsFor(id))
		return id.Host != "" && !slices.ContainsFunc(doors, func(door ask.Door) bool {
			named, namedErr := door.Greet(ctx, traffic.AnswerTime, id.Host, "")
			unknown, unknownErr := door.Greet(ctx, traffic.AnswerTime, unknownHost, "")
			// A TCP router that ends TLS itself greets as Traefik does.
			door.TLS = true
			return named != unknown || cmp.Or(namedErr, unknownErr) != nil || anotherAnswers(ctx, door, id.Host, "/")
		}), err
	})
	return alike
}

// isAnothersRedirect reports whether a router that would redirect a revision's requests does not, and so is for another proxy.
// It notes that an entry point where it does is a plain one.
func (s surroundings) isAnothersRedirect(ctx context.Context, n *routers.Router, rev *kube.Revision, doors []ask.Door) bool {
	host, target := cmp.Or(rev.Route.Host, unknownHost), rev.Route.Page()
	if !n.HasNoBackend() || !n.Takes(host, target) {
		return false
	}
	if rev.Served() { // it may be answering in the redirect's place
		target = "/"
	}
	target += trial.Query(trial.Anyone)
	redirects := false
	for _, door := range doors {
		if answer, err := (&traffic.Visit{Door: door, Host: host}).Ask(ctx, target); err != nil || traffic.RedirectsToHTTPS(answer, target) {
			if redirects = true; err == nil && s.entryPoints[door.Name].tls == mayServeTLS {
				s.entryPoints[door.Name] = setup{}
			}
		}
	}
	return !redirects
}

// mayServeTLS stands for the TLS of an entry point that has given no sign of a plain router.
var mayServeTLS = &routers.TLS{}

// knock asks each entry point of one replica, in plain HTTP, for a host that nobody has.
func (c *byTraffic) knock(ctx context.Context) ([]ask.Door, map[string]setup, error) {
	type knocked struct {
		doors  []ask.Door
		setups map[string]setup
	}
	k, err := lanes.Shared(ctx, c, "knock at the entry points", nil, func(ctx context.Context) (knocked, error) {
		return fromAny(ctx, c.Replicas, func(ctx context.Context, pod replicas.Pod) (k knocked, err error) {
			k.doors, err = traffic.DoorsOf(pod, c.class.Edge.EntryPoints)
			k.setups = map[string]setup{}
			for i := 0; err == nil && i < len(k.doors); i++ {
				k.setups[k.doors[i].Name], err = setupOf(ctx, k.doors[i])
			}
			return k, err
		})
	})
	return k.doors, maps.Clone(k.setups), err
}

func setupOf(ctx context.Context, door ask.Door) (setup, error) {
	target := "/" + trial.Query(trial.Anyone)
	answer, err := (&traffic.Visit{Door: door, Host: unknownHost}).Ask(ctx, target)
	switch {
	case traffic.RedirectsToHTTPS(answer, target):
		return setup{redirectsTo: "the one for HTTPS"}, nil
	case isUnrouted(answer):
		return setup{tls: mayServeTLS}, nil
	}
	return setup{}, err
}

// learnTLS settles which entry points serve TLS, if that decides whether a revision does harm. It costs a sentinel.
func (c *byTraffic) learnTLS(ctx context.Context, rev *kube.Revision, s *surroundings, doors []ask.Door) error {
	r, edge := rev.Route, c.class.Edge
	for _, door := range doors {
		if door.TLS = true; r.Host == "" || s.tlsOn(door.Name, rev, edge) == nil {
			continue
		}
		// This shows a demand that comes from no object in the cluster.
		switch _, err := (&traffic.Visit{Door: door, Host: r.Host}).Ask(ctx, r.Page()+trial.Query(trial.Anyone)); {
		case errors.Is(err, ask.ErrSilent) && !rev.Vetted && s.place(rev, edge).Harm == nil:
			return fmt.Errorf("a replica %w for host %s", err, r.Host)
		case errors.Is(err, ask.ErrClientCertificate):
			demand := &routers.Router{Name: "that demands a client certificate", Rule: hostRule("Host", r.Host), Using: []string{door.Name}, TLS: demandsCertificate}
			s.http = append(slices.Clip(s.http), demand)
		}
	}
	unsure := slices.ContainsFunc(doors, func(door ask.Door) bool { return s.entryPoints[door.Name].tls == mayServeTLS })
	if !unsure || edge.TLSFor(rev) != nil || (r.Host != "" && s.place(rev, edge).Harm == nil) {
		return nil
	}
	secure, err := c.entryPointsWithTLS(ctx, r.Namespace)
	demanded := errors.Is(err, ask.ErrClientCertificate)
	switch {
	case demanded && rev.ID == "":
		return errDemandsCertificate
	case err != nil && !demanded:
		return err
	}
	for name, e := range s.entryPoints {
		if demanded && e.tls != nil {
			s.entryPoints[name] = setup{tls: demandsCertificate}
		} else if e.tls != nil && !slices.Contains(secure, name) {
			s.entryPoints[name] = setup{}
		}
	}
	return nil
}

var demandsCertificate = &routers.TLS{Options: "that demand a client certificate"}

// outranked returns the routers that a revision might take requests from. An object may be for another proxy, so for a new
// revision one counts only if something answers for it. A stored revision may be answering in its place.
func (c *byTraffic) outranked(ctx context.Context, rev *kube.Revision, all routers.Table, doors []ask.Door) routers.Table {
	r, usual := rev.Route, int64(traefik.Priority(rev.Route.Identity()))
	return all.Where(func(n *routers.Router) bool {
		var hosts []string
		if r.Host == "" && n.Rank() <= usual {
			for _, site := range n.Sites() {
				hosts = append(hosts, site.Example)
			}
		}
		if n.Rank() == usual && (r.Host != "" || r.Path != "/") {
			hosts = append(hosts, cmp.Or(r.Host, unknownHost))
		}
		return slices.ContainsFunc(hosts, func(host string) bool {
			return n.Takes(host, r.Page()) && (rev.ID != "" || othersAnswer(ctx, doors, host, r.Page()))
		})
	})
}

// othersAnswer reports whether a request may have met a router that is not liveroute's.
func othersAnswer(ctx context.Context, doors []ask.Door, host, path string) bool {
	for _, door := range doors {
		for _, door.TLS = range []bool{false, true} {
			if anotherAnswers(ctx, door, host, path) {
				return true
			}
		}
	}
	return false
}

func anotherAnswers(ctx context.Context, door ask.Door, host, path string) bool {
	answer, _ := (&traffic.Visit{Door: door, Host: host}).Ask(ctx, path+trial.Query(trial.Anyone))
	ours, _ := trial.ReadBadge(answer)
	return ours == "" && !isUnrouted(answer)
}
