package traefik

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// byAPI is the probe.Proxy that asks each replica's API, and adds traffic wherever that can give evidence.
type byAPI struct {
	*proxy
	api *api.Client
	// lastFound spares Prepare a look-up, where any replica's word will do.
	lastFound atomic.Pointer[probe.Replica]
	// naming holds how routers were last seen to be named, by whether they are for TCP.
	naming fair.Cache[bool, *naming]
	// usable holds, by the kind of object, the verdict on its newField.
	usable fair.LastGood[kube.Resource, bool]
	// silent holds the addresses of the entry points that have lately let a question time out.
	silent fair.Cache[string, bool]
}

// Replicas notes one of them.
func (p *byAPI) Replicas(ctx context.Context) ([]probe.Replica, error) {
	all, err := p.proxy.Replicas(ctx)
	if len(all) > 0 {
		p.lastFound.Store(&all[0])
	}
	return all, err
}

// Checks are the same for one route as for many. Only where they read a replica's state differs.
func (p *byAPI) Checks(confirmation *probe.Confirmation) func(probe.Expectation, *probe.Memory) probe.Check {
	sourceOf := p.sources(confirmation)
	return func(expectation probe.Expectation, memory *probe.Memory) probe.Check {
		check := routerCheck{byAPI: p, sourceOf: sourceOf}
		switch e := expectation.(type) {
		case probe.Serves:
			check.questions = newQuestions(confirmation, memory, p.Config, e.Record, e.Revision)
			check.want, check.client, check.pages, check.asked = p.wantedRouter(e.Record, e.Revision), e.Client, probe.Pages(e.Revision.Route), e.Asked
		case probe.ServesForeign:
			theirs := e.Detail.(foreign)
			check.questions = newQuestions(confirmation, memory, &Config{}, theirs.record, theirs.record.Active)
			check.want, check.client, check.pages = theirs.router, e.Client, []string{e.Page}
		case probe.Lacks:
			return p.lacks(e, confirmation.Many())
		case probe.LacksForeign:
			return p.lacksForeign(e)
		}
		return check.begin
	}
}

var errStillHas = errors.New("still has the router")

// lacks searches, since a lagging replica may hold a revision whose name is not known. Each search is a pass over
// Traefik's table, so many checks share a whole table that was read since they began, or since they last failed.
func (p *byAPI) lacks(e probe.Lacks, many bool) probe.Check {
	mark, sections := api.MarkOf(e.Tenant, "", ""), []bool{false, true}
	if e.Record != nil {
		mark = api.MarkOf(e.Tenant, e.Record.ID, cmp.Or(e.Revision, &record.Revision{}).Tag())
		sections = []bool{route.ProtocolOf(e.Record.ID) != route.HTTP}
	}
	return func(r probe.Replica) probe.Poll {
		since := time.Now()
		return func(ctx context.Context, _ bool) (_ probe.Seen, err error) {
			defer func() { since = time.Now() }()
			for _, tcp := range sections {
				var table api.Table
				if many {
					table, err = p.api.Table(ctx, r, tcp, func(last api.Reading) bool { return last.Began.After(since) })
				} else {
					table, err = p.api.Search(ctx, r, tcp, string(mark))
				}
				if slices.ContainsFunc(table, func(have *api.Router) bool { return mark.On(have.Rule) }) {
					err = errStillHas
				}
				if err != nil {
					break
				}
			}
			return probe.Seen{By: route.ByAPI}, err
		}
	}
}

func (p *byAPI) lacksForeign(e probe.LacksForeign) probe.Check {
	tcp := e.Protocol != route.HTTP
	return probe.Polling(func(ctx context.Context, r probe.Replica, _ bool) (probe.Seen, error) {
		// The last word of the name is the same under every naming.
		found, err := p.api.Search(ctx, r, tcp, e.Name[strings.LastIndexAny(e.Name, "-.")+1:])
		if slices.ContainsFunc(found, func(have *api.Router) bool {
			return strings.Contains(have.Name, plainName(tcp, e.Namespace+"-"+e.Name)+"-") || strings.Contains(have.Name, e.Namespace+"_"+e.Name+"_")
		}) {
			err = errStillHas
		}
		return probe.Seen{By: route.ByAPI}, err
	})
}
