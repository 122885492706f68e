package traefikcrd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube/traefik"
)

// greetingTime is short, since a passthrough route's backend need not be there yet.
const greetingTime = 500 * time.Millisecond

// arrival finds out whether a client's request gets to a router that the API shows.
// Traffic says so where it can, and the API's other routers say why not.
type arrival struct {
	*byAPI
	want   traefik.Router
	proof  traffic.Proof
	staged bool
	client proxy.Client
	pages  []string
	// asked is when the route was asked for, if that is known.
	asked time.Time
	// also, if set, is what else the API must show.
	also func(context.Context, traefik.Replica) error
}

func (a arrival) test(patience time.Duration) test {
	return test{Patience: patience, Begin: func(r traefik.Replica) replicas.Poll {
		return (&look{arrival: a, replica: r, find: a.fleet.Finder(r, a.want), since: time.Now()}).poll
	}}
}

// look is an arrival at one replica.
type look struct {
	arrival
	replica     traefik.Replica
	find        func(ctx context.Context, last bool) ([]traefik.LiveRouter, error)
	entryPoints map[string]entryPoint
	// since is when the poll before began. A table that anyone has read since then is recent enough.
	since time.Time
	// askedBefore is set once traffic has given an answer that may mean nothing.
	askedBefore bool
}

func (l *look) poll(ctx context.Context, last bool) (_ replicas.Seen, err error) {
	defer func(began time.Time) { l.since = began }(time.Now())
	sendsTraffic := !l.staged || l.proof.Probe != nil
	if sendsTraffic && l.entryPoints == nil { // first, so that it is done while Traefik reloads
		if l.entryPoints, err = l.byAPI.entryPoints(ctx, l.replica); err != nil {
			return replicas.Seen{}, err
		}
	}
	found, err := l.find(ctx, last)
	if err == nil && l.also != nil {
		err = l.also(ctx, l.replica)
	}
	if err == nil && l.want.TCP && found[0].TLS != nil && !l.staged {
		err = l.checkNotTerminated(ctx, found[0].Using)
	}
	if err != nil || !sendsTraffic {
		return replicas.Seen{By: route.ByAPI}, err
	}
	return l.examine(ctx, tableOf(found), last)
}

func (l *look) examine(ctx context.Context, ours routers.Table, last bool) (seen replicas.Seen, err error) {
	visits, err := l.visits(ours)
	switch {
	case err != nil || l.staged:
	case l.want.TCP:
		seen, err = l.connections(ctx, ours[0], visits)
	default:
		seen, err = l.requests(ctx, ours, visits, last)
	}
	if err == nil {
		err = l.proof.Admitted.Put(ctx, visits)
	}
	if seen.By |= route.ByAPI; err == nil && l.proof.Probe != nil {
		seen.By, err = seen.By|route.ByProbe, l.proof.Probe.Put(ctx, visits)
	}
	return seen, err
}

// table returns all of the replica's routers of the route's kind, as they are now.
func (l *look) table(ctx context.Context) (routers.Table, error) {
	return l.tables.readWith(ctx, l.replica, l.want.TCP, l.since, l.want.Rule)
}

// visits returns a client's visits to the router's entry points, but for those that only redirect.
func (l *look) visits(ours routers.Table) ([]*traffic.Visit, error) {
	var doors []ask.Door
	for _, router := range ours {
		for _, name := range router.Using {
			e := l.entryPoints[name]
			if !l.want.TCP && traefik.OnlyRedirect(map[string]traefik.EntryPoint{name: e.EntryPoint}, []string{name}, int(router.Rank())) != "" {
				continue
			}
			address, err := e.AddressOn(l.replica)
			if err != nil {
				return nil, err
			}
			if port := l.class.EntryPointPorts[name]; port != 0 {
				host, _, _ := net.SplitHostPort(address)
				address = net.JoinHostPort(host, strconv.Itoa(port))
			}
			doors = append(doors, ask.Door{Name: name, Address: address, TLS: router.TLS != nil})
		}
	}
	return traffic.Visits(doors, l.client), nil
}

// requests examines an HTTP router.
func (l *look) requests(ctx context.Context, ours routers.Table, visits []*traffic.Visit, last bool) (_ replicas.Seen, err error) {
	seen := replicas.Seen{By: route.ByTraffic}
	for _, v := range visits {
		if err := l.entryPoints[v.Name].checkEscapes(l.pages[0]); err != nil {
			return seen, err
		}
		fault := errNoBadge
		if l.proof.Reached != nil {
			fault = l.unlessSilent(v.Door, func() error { return l.proof.Reached(ctx, v) })
		}
		// Traffic overrules our reading of the other rules, but cannot see that a tie was won by chance.
		// For that, the table which was read to rank the route will do.
		router := ours.On([]string{v.Name}, v.TLS).First()
		table := l.tables.justRead(l.replica, l.asked)
		var rival *routers.Router
		if fault != nil || table == nil || l.rival(table, router, v) != nil {
			if table, err = l.table(ctx); err != nil {
				return seen, err
			}
			rival = l.rival(table, router, v)
		}
		switch {
		case rival != nil && (fault != nil || rival.Rank() == router.Rank()):
			l.silent.Delete(v.Address) // that may have been the rival's backend
			return seen, takenBy(rival, "request")
		case fault == nil:
			seen.Warnings = seen.Warnings.With(v.Warnings(l.proof.Certificate).List()...)
			continue
		}
		if err := l.judge(ctx, table, v, fault, last); err != nil {
			return seen, err
		}
		seen.By, seen.WhyNotMore = 0, fmt.Sprintf("replica %s %v", l.replica, fault)
	}
	return seen, nil
}

func (l *look) rival(table routers.Table, ours *routers.Router, v *traffic.Visit) (rival *routers.Router) {
	for _, page := range l.pages {
		rival = cmp.Or(rival, table.Rival(ours, []string{v.Name}, v.Host, page))
	}
	return rival
}

var errNoBadge = errors.New("has a router that was not written to be told by traffic")

// judge returns nil if traffic failed only because it can give no evidence at this door.
func (l *look) judge(ctx context.Context, table routers.Table, v *traffic.Visit, fault error, last bool) error {
	if replicas.IsBlocked(fault) || ctx.Err() != nil {
		return fault
	}
	door := []string{v.Name}
	if !v.TLS || table.Terminator(door, v.Host) == nil {
		tcp, err := l.tables.read(ctx, l.replica, true)
		if rival := tcp.Interceptor(door, v.TLS, v.Host); rival != nil || err != nil {
			return cmp.Or(err, takenBy(rival, "connection"))
		}
	}
	var astray traffic.Astray
	if !errors.As(fault, &astray) || astray.Status == http.StatusUnauthorized || astray.Status == http.StatusForbidden {
		return nil
	}
	// An entry point's middlewares answer before any router's. A listed API may not be on its replica's own address.
	sure := astray.Route != "" || (l.entryPoints[v.Name].middlewares == nil && l.class.ServiceName != "")
	// Traefik swaps its entry points one after another, so this one may only be late.
	if mayBeLate := astray.Status == http.StatusNotFound && !l.askedBefore && !last; sure || mayBeLate {
		l.askedBefore = true
		return fmt.Errorf("has the router, but %w", fault)
	}
	return nil
}

// checkNotTerminated looks for an HTTPS router that keeps a passthrough route from its connections.
func (l *look) checkNotTerminated(ctx context.Context, entryPoints []string) error {
	https, err := l.tables.read(ctx, l.replica, false)
	if rival := https.Terminator(entryPoints, l.want.Host); rival != nil {
		return fmt.Errorf("%w, since Traefik gives a host to an HTTPS router first", takenBy(rival, "connection"))
	}
	return err
}

// connections examines a TCP router. Here the API has the last word, since a backend may answer each name differently.
func (l *look) connections(ctx context.Context, ours *routers.Router, visits []*traffic.Visit) (seen replicas.Seen, err error) {
	table, err := l.table(ctx)
	if err != nil {
		return seen, err
	}
	if rival := table.RivalByName(ours, ours.Using, l.want.Host); rival != nil {
		return seen, takenBy(rival, "connection")
	}
	fault := errNoBadge
	for _, v := range visits {
		if l.proof.Passthrough == nil {
			break
		}
		if fault = l.unlessSilent(v.Door, func() error { return l.proof.Passthrough.Examine(ctx, v.Door, greetingTime) }); fault != nil {
			if !errors.As(fault, new(traffic.DoorError)) && !errors.Is(fault, errStillSilent) {
				l.silent.Delete(v.Address) // that was the backend
			}
			break
		}
	}
	if fault != nil {
		return replicas.Seen{WhyNotMore: fmt.Sprintf("replica %s %v", l.replica, fault)}, nil
	}
	return replicas.Seen{By: route.ByTraffic}, nil
}

func takenBy(rival *routers.Router, what string) error {
	if rival == nil {
		return nil
	}
	return replicas.Blocked(fmt.Errorf("has the route, but something else takes its %s: the router %q, with priority %d", what, rival.Name, rival.Rank()))
}
