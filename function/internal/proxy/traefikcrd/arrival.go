package traefikcrd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube"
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
	// unranked is the revision, if it was written without a look at its neighbours.
	unranked *kube.Revision
}

func (a arrival) test(shown traefik.Test, patience time.Duration) test {
	if (!a.auto || a.staged) && a.proof.Probe == nil {
		return shownBy(shown)
	}
	return test{Patience: patience, Begin: func(r traefik.Replica) replicas.Poll {
		poll, look := shown(r), &look{arrival: a, replica: r, since: time.Now()}
		return func(ctx context.Context, last bool) (_ replicas.Seen, err error) {
			defer func(began time.Time) { look.since = began }(time.Now())
			if look.entryPoints == nil { // first, so that it is done while Traefik reloads
				look.entryPoints, err = a.entryPoints(ctx, r)
			}
			if err == nil {
				err = poll(ctx, last)
			}
			if err != nil {
				return replicas.Seen{}, err
			}
			return look.examine(ctx, last)
		}
	}}
}

// look is an arrival at one replica.
type look struct {
	arrival
	replica     traefik.Replica
	entryPoints map[string]entryPoint
	// since is when the poll before began. A table that anyone has read since then is recent enough.
	since time.Time
	// askedBefore is set once traffic has given an answer that may mean nothing.
	askedBefore bool
}

func (l *look) examine(ctx context.Context, last bool) (seen replicas.Seen, err error) {
	table, err := l.routers(ctx)
	ours := table.Serving(l.want.Rule)
	if err != nil || ours == nil {
		return seen, cmp.Or(err, errors.New("does not have this revision of the router"))
	}
	visits, err := l.visits(ours)
	switch {
	case err != nil:
	case !l.auto || l.staged:
	case l.want.TCP:
		seen, err = l.connections(ctx, table, ours[0], visits)
	case l.unranked != nil && !rank(l.unranked, l.neighboursIn(table)).isThatOf(l.unranked):
		err = replicas.Blocked(errors.New("could not be asked when the route was written, and has neighbours that it must rank among; a sweep or an add does that"))
	default:
		seen, err = l.requests(ctx, table, ours, visits, last)
	}
	if seen.By |= route.ByAPI; err == nil && l.proof.Probe != nil {
		seen.By, err = seen.By|route.ByProbe, l.proof.Probe.Put(ctx, visits)
	}
	return seen, err
}

// routers returns the replica's whole table where the other routers matter, and otherwise little more than ours.
func (l *look) routers(ctx context.Context) (table routers.Table, err error) {
	if l.auto && !l.staged {
		return l.tables.readWith(ctx, l.replica, l.want.TCP, l.since, l.want.Rule)
	}
	return table, l.fleet.List(ctx, l.replica, section(l.want.TCP)+"/routers", "search="+url.QueryEscape(l.want.Rule[max(len(l.want.Rule)-40, 0):]), &table)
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
func (l *look) requests(ctx context.Context, table, ours routers.Table, visits []*traffic.Visit, last bool) (replicas.Seen, error) {
	seen := replicas.Seen{By: route.ByTraffic}
	for _, v := range visits {
		door := []string{v.Name}
		if e := l.entryPoints[v.Name]; e.escapes != nil && deniedEscape(l.pages[0], e.escapes) != "" {
			return seen, refusesEscape(v.Name, deniedEscape(l.pages[0], e.escapes))
		}
		router := ours.On(door, v.TLS).First()
		var rival *routers.Router
		for _, page := range l.pages {
			rival = cmp.Or(rival, table.Rival(router, door, v.Host, page))
		}
		// Traffic overrules our reading of the other rules, but cannot see that a tie was won by chance.
		fault := errNoBadge
		if l.proof.Reached != nil {
			fault = l.unlessSilent(v.Door, func() error { return l.proof.Reached(ctx, v) })
		}
		switch {
		case rival != nil && (fault != nil || rival.Rank() == router.Rank()):
			l.silent.Delete(v.Address) // that may have been the rival's backend
			return seen, takenBy(rival, "request")
		case fault == nil:
			seen.Warnings = seen.Warnings.With(l.proof.Warnings(v).List()...)
			continue
		}
		if err := l.judge(ctx, table, v, fault, last); err != nil {
			return seen, err
		}
		seen.By, seen.WhyNotMore = 0, fmt.Sprintf("replica %s %v", l.replica, fault)
	}
	return seen, nil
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

// connections examines a TCP router. Here the API has the last word, since a backend may answer each name differently.
func (l *look) connections(ctx context.Context, table routers.Table, ours *routers.Router, visits []*traffic.Visit) (seen replicas.Seen, err error) {
	rival := table.RivalByName(ours, ours.Using, l.want.Host)
	if rival == nil && ours.TLS != nil {
		var https routers.Table
		https, err = l.tables.read(ctx, l.replica, false)
		rival = https.Terminator(ours.Using, l.want.Host)
	}
	if rival != nil || err != nil {
		return seen, cmp.Or(err, takenBy(rival, "connection"))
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
