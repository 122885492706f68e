package traefik

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Lacks returns the test that a replica has no revision of a route. It
// searches, since a lagging replica may hold a revision whose name is not known.
func (f *Fleet) Lacks(tcp bool, m Mark) Test {
	m.Revision = ""
	return f.LacksRevision(tcp, m)
}

// LacksRevision returns the test that a replica has no router with the mark,
// staged or not. A mark without a revision stands for all of the route's, and
// one without an ID for all of the tenant's.
func (f *Fleet) LacksRevision(tcp bool, m Mark) Test {
	start := m.start()
	return f.lacks(tcp, string(start), func(have LiveRouter) bool { return start.On(have.Rule) })
}

// LacksObject returns the test that a replica has no router from an object that someone else wrote.
func (f *Fleet) LacksObject(tcp bool, namespace, name string) Test {
	// The last word of the name is the same under every naming.
	return f.lacks(tcp, name[strings.LastIndexAny(name, "-.")+1:], func(have LiveRouter) bool {
		return strings.Contains(have.Name, PlainName(tcp, namespace+"-"+name)+"-") || strings.Contains(have.Name, namespace+"_"+name+"_")
	})
}

func (f *Fleet) lacks(tcp bool, text string, is func(LiveRouter) bool) Test {
	return func(r Replica) Poll {
		return func(ctx context.Context, _ bool) error {
			routers, err := f.Routers(ctx, r, tcp, text)
			if slices.ContainsFunc(routers, is) {
				return errors.New("still has the router")
			}
			return err
		}
	}
}
