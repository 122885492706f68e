package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// greetingTime is short, since a passthrough route's backend need not be there yet.
const greetingTime = 500 * time.Millisecond

// routerCheck finds out whether the API shows a router, and a client's request gets to it.
// Traffic says so where it can, and the API's other routers say why not.
type routerCheck struct {
	*byAPI
	sourceOf  func(context.Context, probe.Replica) (source, error)
	want      wantedRouter
	questions questions
	client    probe.Client
	pages     []string
	// request is empty for someone else's route.
	request probe.Serves
}

func (c routerCheck) begin(r probe.Replica) probe.Poll {
	return (&replicaCheck{routerCheck: c, replica: r, since: time.Now()}).poll
}

// replicaCheck is a routerCheck at one replica, for one round.
type replicaCheck struct {
	routerCheck
	replica     probe.Replica
	source      source
	entryPoints api.EntryPoints
	approach    approach
	// since is when the poll before began. A table that anyone has read since then is recent enough.
	since time.Time
}

func (c *replicaCheck) poll(ctx context.Context, thorough bool) (seen probe.Seen, err error) {
	defer func(began time.Time) { c.since = began }(time.Now())
	if c.source, err = c.sourceOf(ctx, c.replica); err == nil && c.entryPoints == nil {
		c.entryPoints, err = c.checkSetup(ctx)
	}
	if err != nil { // no router can make up for that, so none is looked for
		return seen, err
	}
	ours, err := c.findRouter(ctx, thorough)
	if err != nil {
		return seen, err
	}
	visits, warnings, err := c.visits(ours)
	switch {
	case err != nil || c.questions.staged:
	case c.want.tcp:
		seen, err = c.checkTCP(ctx, ours[0], visits)
	default:
		seen, err = c.checkHTTP(ctx, ours, visits, thorough)
	}
	if seen.By, seen.Warnings = seen.By|route.ByAPI, warnings.With(seen.Warnings...); err != nil {
		return seen, err
	}
	return c.questions.askBackends(ctx, visits, seen)
}

// hasOurs accepts a table that is recent enough, and has the router already.
func (c *replicaCheck) hasOurs(last api.Reading) bool {
	return last.Began.After(c.since) && last.Serving(c.want.rule) != nil
}

// visits returns a client's visits to the router's entry points, or why it meets none of them.
func (c *replicaCheck) visits(ours api.Table) ([]*probe.Visit, route.Warnings, error) {
	var ports []probe.Port
	for _, router := range ours {
		for _, name := range router.Using {
			e := c.approach.entryPoints[name]
			if c.entryPoints[name].HTTP.Redirections.EntryPoint.Priority < router.Rank() {
				e.redirectsTo = ""
			}
			if !c.want.tcp && e.turnsAway(router.TLS != nil, c.client.HTTPS) {
				continue
			}
			address, err := c.entryPoints[name].AddressOn(c.replica, c.EntryPointPorts[name])
			if err != nil {
				return nil, nil, err
			}
			ports, c.questions.gate = append(ports, probe.Port{Name: name, Address: address, TLS: router.TLS != nil}), cmp.Or(c.questions.gate, e.gate())
		}
	}
	if !c.want.tcp {
		return c.approach.visits(c.questions.Confirmation, c.client, ports)
	}
	var visits []*probe.Visit
	for _, port := range ports {
		visits = append(visits, c.questions.Visit(port, c.client.Host))
	}
	if c.questions.Route.Protocol == "" { // someone else's route has no URL of our making
		return visits, nil, nil
	}
	return visits, nil, c.approach.checkURLPort(c.questions.Route, c.client, ports)
}

var errNoBadge = errors.New("has a router that was not written to be told by traffic")

// ask puts a client's request to the route's badge. Without one, it can only see whether a client gets as far as any router.
func (c *replicaCheck) ask(ctx context.Context, v *probe.Visit) error {
	if hasBadge(c.questions.Revision) {
		return c.unlessSilent(ctx, v.Port, func() error { return c.questions.reached(ctx, v) })
	}
	if v.TLS {
		if _, err := v.Ask(ctx, probe.Prefix+query(anyone)); errors.Is(err, probe.ErrHandshake) {
			return err
		}
	}
	return errNoBadge
}

// checkHTTP examines an HTTP router.
func (c *replicaCheck) checkHTTP(ctx context.Context, ours api.Table, visits []*probe.Visit, thorough bool) (probe.Seen, error) {
	seen := probe.Seen{By: route.ByTraffic}
	for _, v := range visits {
		if allowed := c.entryPoints[v.Name].HTTP.EncodedCharacters; allowed != nil && deniedEscape(c.pages[0], allowed) != "" {
			return seen, refusesEscape(v.Name, deniedEscape(c.pages[0], allowed))
		}
		fault := c.ask(ctx, v)
		// Traffic overrules our reading of the other rules, but cannot see that a tie was won by chance.
		// For that, the table which was read to rank the route will do.
		router := ours.On([]string{v.Name}, v.TLS).First()
		table, err := c.source.table(ctx, false, func(last api.Reading) bool {
			justRead := !c.request.Asked.IsZero() && !last.Began.Before(c.request.Asked) && time.Since(last.Began) <= time.Second
			return (fault == nil && justRead && c.rival(last.Table, router, v) == nil) || c.hasOurs(last)
		})
		if err != nil {
			return seen, err
		}
		switch rival := c.rival(table, router, v); {
		case rival != nil && (fault != nil || (rival.Rank() == router.Rank() && (rival.Ours() || !c.isNewer(ctx)))):
			c.silent.Delete(v.Address) // that may have been the rival's backend
			return seen, takenBy(rival, "request")
		case fault == nil:
			seen.Warnings = seen.Warnings.With(c.questions.warnings(v)...)
			continue
		}
		if err := c.judge(ctx, table, v, fault, thorough); err != nil {
			return seen, err
		}
		seen.By, seen.MissingEvidence = 0, fmt.Sprintf("replica %s %v", c.replica, c.approach.entryPoints[v.Name].explain(fault))
	}
	return seen, nil
}

// firstUnknown is the first version whose ranking of routers may not be the one that liveroute knows.
var firstUnknown = version.MustParseGeneric("3.9.0")

func (c *replicaCheck) isNewer(ctx context.Context) bool {
	v, err := c.api.Version(ctx, c.replica)
	return errors.Is(err, api.ErrNoRelease) || (err == nil && v.AtLeast(firstUnknown))
}

func (c *replicaCheck) rival(table api.Table, ours *api.Router, v *probe.Visit) (rival *api.Router) {
	for _, page := range c.pages {
		if whole, indexed := c.source.(snapshot); indexed {
			table = whole.Near(v.Host, page)
		}
		rival = cmp.Or(rival, table.Rival(ours, []string{v.Name}, v.Host, page))
	}
	return rival
}

// judge returns nil if traffic failed only because it can give no evidence at this port.
func (c *replicaCheck) judge(ctx context.Context, table api.Table, v *probe.Visit, fault error, thorough bool) error {
	if probe.IsBlocked(fault) || ctx.Err() != nil {
		return fault
	}
	if on := []string{v.Name}; !v.TLS || table.Terminator(on, v.Host) == nil {
		tcp, err := c.source.table(ctx, true, nil)
		if rival := tcp.Interceptor(on, v.TLS, v.Host); rival != nil || err != nil {
			return cmp.Or(err, takenBy(rival, "connection"))
		}
	}
	setup := c.approach.entryPoints[v.Name]
	if !setup.hides(fault, v) && c.isTraefiks(ctx, v.Port, fault) {
		// Traefik swaps its entry points one after another, so at first this one may only be late.
		if fault = fmt.Errorf("has the router, but %w", setup.explain(fault)); thorough {
			return probe.Blocked(c.withWayOut(fault, v))
		}
		return fault
	}
	mayTake := func(n *api.Router) bool {
		return !n.Ours() && !n.Internal() && n.Rule != c.want.rule && n.MayTake(v.Host, route.DecodePath(c.pages[0]))
	}
	if other := table.On([]string{v.Name}, v.TLS).Where(mayTake).First(); other != nil && c.isNewer(ctx) {
		return probe.Undecided(probe.Blocked(fmt.Errorf("runs a Traefik that is newer than liveroute knows, so only a request can show that the router %q does not come first, and it %w", other.Name, fault)))
	}
	return nil
}

// withWayOut adds the values that avoid an entry point which has sent a client on to HTTPS.
func (c *replicaCheck) withWayOut(fault error, v *probe.Visit) error {
	if astray := (probe.Astray{}); !errors.As(fault, &astray) || v.TLS || !isRedirectToHTTPS(astray.Answer, astray.Target) {
		return fault
	}
	return fmt.Errorf("%w; %s", fault, c.approach.adviceWithout(v.Name))
}

// isTraefiks reports whether a port is the entry point's. A listed API need not be on its replica's
// address, where something else may have that port. Only Traefik answers on one port both with TLS and without.
func (c *replicaCheck) isTraefiks(ctx context.Context, port probe.Port, fault error) bool {
	var astray probe.Astray
	isOrdinary := !errors.As(fault, &astray) || astray.Status == http.StatusOK || astray.Status == http.StatusNotFound
	if port.TLS = !port.TLS; c.ServiceName != "" || !isOrdinary {
		return true
	}
	answer, err := (&probe.Visit{Port: port, Host: unknownHost}).Ask(ctx, probe.Prefix+query(anyone))
	return (err == nil && answer.Status != http.StatusBadRequest) || errors.Is(err, probe.ErrHandshake) || errors.Is(err, probe.ErrClientCertificate)
}

// checkTCP examines a TCP router. A backend may answer each name differently, so only its own word can overrule the API.
func (c *replicaCheck) checkTCP(ctx context.Context, ours *api.Router, visits []*probe.Visit) (seen probe.Seen, err error) {
	if ours.TLS != nil {
		https, err := c.source.table(ctx, false, nil)
		if rival := https.Terminator(ours.Using, c.want.host); rival != nil {
			err = fmt.Errorf("%w, since Traefik gives a host to an HTTPS router first", takenBy(rival, "connection"))
		}
		if err != nil {
			return seen, err
		}
	}
	table, err := c.source.table(ctx, true, c.hasOurs)
	if rival := table.RivalByName(ours, ours.Using, c.want.host); rival != nil || err != nil {
		return seen, cmp.Or(err, takenBy(rival, "connection"))
	}
	fault := errNoBadge
	if passthrough := c.questions.passthrough(); passthrough != nil {
		fault = onEach(ctx, visits, func(ctx context.Context, v *probe.Visit) error {
			err := c.unlessSilent(ctx, v.Port, func() error {
				_, err := passthrough.Examine(ctx, v.Port, greetingTime)
				return err
			})
			if !errors.As(err, new(probe.PortError)) && !errors.Is(err, errStillSilent) {
				c.silent.Delete(v.Address) // that was the backend
				servers := probe.ServersOf(c.store, c.questions.rec, c.questions.Backends...)
				if err != nil && passthrough.Contradicts(ctx, v.Port, greetingTime, servers) {
					return probe.Blocked(fmt.Errorf("has the router, but something else than its backend answers for %s on %s", passthrough.Name, v.Port))
				}
			}
			if err != nil {
				return errors.New(err.Error()) // which is no evidence either way
			}
			return nil
		})
	}
	if probe.IsBlocked(fault) {
		return seen, fault
	}
	if fault != nil {
		return probe.Seen{MissingEvidence: fmt.Sprintf("replica %s %v", c.replica, fault)}, nil
	}
	return probe.Seen{By: route.ByTraffic}, nil
}

func takenBy(rival *api.Router, what string) error {
	if rival == nil {
		return nil
	}
	return probe.Blocked(fmt.Errorf("has the route, but something else takes its %s: the router %q, with priority %d", what, rival.Name, rival.Rank()))
}

// silentFor is how long an entry point that let a question time out is not asked.
const silentFor = time.Minute

var errStillSilent = errors.New("did not answer a short while ago")

// unlessSilent asks a port, unless it has lately let a question time out.
func (p *byAPI) unlessSilent(ctx context.Context, port probe.Port, question func() error) error {
	if _, silent := p.silent.Get(port.Address); silent {
		return fmt.Errorf("has the entry point %q, which %w", port.Name, errStillSilent)
	}
	err := question()
	if errors.Is(err, probe.ErrSilent) && ctx.Err() == nil { // and not just because the time was up
		p.silent.Set(port.Address, true, silentFor)
	}
	return err
}
