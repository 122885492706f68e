package traefik

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// source is where a check reads one replica's state.
type source interface {
	// routers returns those that have the wanted rule: one, or one for each entry point.
	routers(ctx context.Context, want wantedRouter, thorough bool) (api.Table, error)
	service(ctx context.Context, tcp bool, name string) (api.Service, error)
	// table may give an earlier reading if recent accepts it.
	table(ctx context.Context, tcp bool, recent func(api.Reading) bool) (api.Table, error)
}

// sources gives a look at many routes one snapshot of each replica. Other checks ask the API each time.
func (p *byAPI) sources(confirmation *probe.Confirmation) func(context.Context, probe.Replica) (source, error) {
	var snapshots sync.Map // by the replica's API
	return func(ctx context.Context, r probe.Replica) (source, error) {
		if !confirmation.Once || !confirmation.Many() {
			return live{p, r}, nil
		}
		read, _ := snapshots.LoadOrStore(r.API, sync.OnceValues(func() (*api.Snapshot, error) { return p.api.Snapshot(ctx, r) }))
		whole, err := read.(func() (*api.Snapshot, error))()
		return snapshot{whole}, err
	}
}

const provider = "@kubernetescrd"

func withRule(table api.Table, rule string) api.Table {
	return table.Where(func(have *api.Router) bool { return have.Rule == rule && strings.HasSuffix(have.Name, provider) })
}

type snapshot struct{ *api.Snapshot }

func (s snapshot) routers(_ context.Context, want wantedRouter, _ bool) (api.Table, error) {
	return withRule(s.ByRule[want.rule], want.rule), nil
}

func (s snapshot) service(_ context.Context, tcp bool, name string) (api.Service, error) {
	return s.Services[tcp][name], nil
}

func (s snapshot) table(_ context.Context, tcp bool, _ func(api.Reading) bool) (api.Table, error) {
	return s.Tables[tcp], nil
}

type live struct {
	*byAPI
	replica probe.Replica
}

func (l live) service(ctx context.Context, tcp bool, name string) (api.Service, error) {
	return l.api.Service(ctx, l.replica, tcp, name)
}

func (l live) table(ctx context.Context, tcp bool, recent func(api.Reading) bool) (api.Table, error) {
	return l.api.Table(ctx, l.replica, tcp, recent)
}

// naming is how a Traefik names routers. It only lets a look-up by name stand
// in for a search: a router is judged by its rule, never its name.
type naming struct {
	safe bool // the provider's safeNaming option
	// prefixes has an entry point's name and a hyphen for each copy that
	// Traefik splits off a router, and "" for the router itself.
	prefixes    []string
	entryPoints []string
}

// routers backs up the look-up by name with a search if it is thorough, since a restart may have split off a router for an entry point.
func (l live) routers(ctx context.Context, want wantedRouter, thorough bool) (api.Table, error) {
	if known, _ := l.naming.Get(want.tcp); known != nil && slices.Equal(known.entryPoints, want.entryPoints) {
		if found, err := l.lookUp(ctx, want, known); err != nil || !thorough || (found != nil && want.coveredBy(found) == nil) {
			return found, err
		}
	}
	text := want.rule
	if i := strings.LastIndex(text, api.MarkStart); i >= 0 {
		text = text[i:]
	}
	found, err := l.api.Search(ctx, l.replica, want.tcp, text)
	if found = withRule(found, want.rule); found != nil {
		l.naming.Set(want.tcp, namingOf(want, found), time.Hour)
	}
	return found, err
}

func (l live) lookUp(ctx context.Context, want wantedRouter, known *naming) (found api.Table, _ error) {
	for _, prefix := range known.prefixes {
		router, err := l.api.Router(ctx, l.replica, want.tcp, prefix+want.routerName(known.safe))
		if err != nil || router == nil || router.Rule != want.rule {
			return nil, err
		}
		found = append(found, router)
	}
	return found, nil
}

func namingOf(want wantedRouter, found api.Table) *naming {
	for _, safe := range []bool{false, true} {
		n := &naming{safe: safe, entryPoints: want.entryPoints}
		for _, have := range found {
			if prefix, ok := strings.CutSuffix(have.Name, want.routerName(safe)); ok {
				n.prefixes = append(n.prefixes, prefix)
			}
		}
		if len(n.prefixes) == len(found) {
			return n
		}
	}
	return nil
}

func (want wantedRouter) routerName(safe bool) string {
	if safe {
		return fmt.Sprintf("%s_%s_%d%s", want.namespace, want.name, want.index, provider)
	}
	sum := sha256.Sum256([]byte(want.rule))
	return fmt.Sprintf("%s-%x%s", plainName(want.tcp, want.namespace+"-"+want.name), sum[:10], provider)
}
