package traefikcrd

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube/traefik"
)

// fewSearches cost Traefik about as much as listing its whole table, since each is a pass over that.
const fewSearches = 8

// lacks returns the test that a replica has no router of a route. among is how many such tests are made together.
func (c *byAPI) lacks(e proxy.Lacks, among int) traefik.Test {
	mark := traefik.Mark{Tenant: e.Tenant}
	if e.Record == nil {
		return both(c.fleet.Lacks(false, mark), c.fleet.Lacks(true, mark))
	}
	mark.ID = e.Record.ID
	if e.Revision != nil {
		mark.Revision = e.Revision.ID
	}
	tcp := route.ProtocolOf(mark.ID) != route.HTTP
	if among <= fewSearches {
		return c.fleet.LacksRevision(tcp, mark)
	}
	return c.tableLacks(tcp, routers.MarkOf(mark.Tenant, mark.ID, mark.Revision))
}

// tableLacks looks in a table that was read since the test began, or since it last failed, so that many tests share each reading.
func (c *byAPI) tableLacks(tcp bool, mark routers.Mark) traefik.Test {
	return func(r traefik.Replica) traefik.Poll {
		since := time.Now()
		return func(ctx context.Context, _ bool) error {
			table, err := c.tables.readSince(ctx, r, tcp, since)
			if since = time.Now(); slices.ContainsFunc(table, func(have *routers.Router) bool { return mark.On(have.Rule) }) {
				return errors.New("still has the router")
			}
			return err
		}
	}
}

func both(first, second traefik.Test) traefik.Test {
	return func(r traefik.Replica) traefik.Poll {
		pollFirst, pollSecond := first(r), second(r)
		return func(ctx context.Context, last bool) error {
			if err := pollFirst(ctx, last); err != nil {
				return err
			}
			return pollSecond(ctx, last)
		}
	}
}
