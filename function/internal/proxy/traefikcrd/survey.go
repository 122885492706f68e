package traefikcrd

import (
	"cmp"
	"context"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Survey reads each replica's whole table once, and works out from it what a client of each route would meet.
func (c *byAPI) Survey(ctx context.Context, routes ...proxy.Serves) []proxy.Report {
	var views sync.Map // by replica
	tests := make([]test, len(routes))
	for i, e := range routes {
		want := c.kube.Router(e.Record, e.Revision, c.class.Edge)
		tests[i] = shownBy(func(r traefik.Replica) traefik.Poll {
			return func(context.Context, bool) error {
				read, _ := views.LoadOrStore(r, sync.OnceValues(func() (*view, error) { return c.view(ctx, r) }))
				v, err := read.(func() (*view, error))()
				if err != nil {
					return err
				}
				return v.check(ctx, want, e)
			}
		})
	}
	return c.replicas.Check(ctx, tests...)
}

// view is one replica's table, sorted so that no route has to be compared with all the others.
type view struct {
	*traefik.Snapshot
	http, https routers.Table
	// theirTCP are other people's TCP routers.
	theirTCP routers.Table
	// contenders holds the HTTP routers that may take a route's requests: for a route without a host
	// by the host that its clients use, and for all others under the empty name.
	contenders map[string]routers.Table
	// entryPoints asks a second question, which only a path with certain escapes needs.
	entryPoints func() (map[string]entryPoint, error)
}

func (c *byAPI) view(ctx context.Context, r traefik.Replica) (*view, error) {
	snapshot, err := shared(ctx, &c.tables, r, func(ctx context.Context) (*traefik.Snapshot, error) { return c.fleet.Snapshot(ctx, r) })
	if err != nil {
		return nil, err
	}
	v := &view{Snapshot: snapshot, http: tableOf(snapshot.HTTP), contenders: map[string]routers.Table{}}
	v.https = v.http.Where(func(r *routers.Router) bool { return r.TLS != nil })
	v.theirTCP = tableOf(snapshot.TCP).Where(func(r *routers.Router) bool { return !r.Ours() })
	v.entryPoints = sync.OnceValues(func() (map[string]entryPoint, error) { return c.entryPoints(ctx, r) })
	return v, nil
}

func (v *view) check(ctx context.Context, want traefik.Router, e proxy.Serves) error {
	found, err := v.Find(ctx, want)
	if err != nil {
		return err
	}
	ours := tableOf(found)
	if !want.TCP {
		return v.checkRequests(ours, e.Revision.Route, e.Client)
	}
	rival := v.theirTCP.RivalByName(ours[0], ours[0].Using, want.Host)
	if ours[0].TLS != nil {
		rival = cmp.Or(v.https.Terminator(ours[0].Using, want.Host), rival)
	}
	return takenBy(rival, "connection")
}

func (v *view) checkRequests(ours routers.Table, r route.Route, client proxy.Client) error {
	var host string
	if r.Host == "" {
		host = client.Host
	}
	if _, known := v.contenders[host]; !known {
		v.contenders[host] = v.http.Contenders(host)
	}
	var doors []ask.Door
	rivals := map[ask.Door]*routers.Router{}
	for _, router := range ours {
		for _, name := range router.Using {
			door := ask.Door{Name: name, TLS: router.TLS != nil}
			for _, page := range traffic.Pages(r) {
				rivals[door] = cmp.Or(rivals[door], v.contenders[host].Rival(router, []string{name}, client.Host, page))
			}
			if rivals[door] == nil || !rivals[door].Internal() { // which is the entry point's redirect
				doors = append(doors, door)
			}
		}
	}
	if len(doors) == 0 {
		return traffic.OnlyRedirects(ours[0].Using[0])
	}
	for _, visit := range traffic.Visits(doors, client) {
		if err := cmp.Or(v.checkDoor(visit, r), takenBy(rivals[visit.Door], "request")); err != nil {
			return err
		}
	}
	return nil
}

// checkDoor looks for what stops a request before any HTTP router sees it.
func (v *view) checkDoor(visit *traffic.Visit, r route.Route) error {
	door := []string{visit.Name}
	if rival := v.theirTCP.Interceptor(door, visit.TLS, visit.Host); rival != nil && (!visit.TLS || v.https.Terminator(door, visit.Host) == nil) {
		return takenBy(rival, "connection")
	}
	if deniedEscape(r.Path, nil) == "" {
		return nil
	}
	entryPoints, err := v.entryPoints()
	return cmp.Or(err, entryPoints[visit.Name].checkEscapes(r.Path))
}
