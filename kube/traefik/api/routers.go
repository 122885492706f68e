package api

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/traefik/traefik/v3/pkg/rules"
)

// Router is an HTTP or TCP router as the API lists it.
type Router struct {
	Name        string   `json:"name"`
	Rule        string   `json:"rule"`
	RuleSyntax  string   `json:"ruleSyntax"`
	Status      string   `json:"status"`
	Priority    int64    `json:"priority"`
	Using       []string `json:"using"`
	TLS         *TLS     `json:"tls"`
	Service     string   `json:"service"`
	Middlewares []string `json:"middlewares"`
	Errors      []string `json:"error"`
	ParentRefs  []string `json:"parentRefs"`
	// IsParent is set if it only hands its requests on to other routers, and answers 404 to those that none of them takes.
	IsParent bool `json:"-"`
	// IsChild is set if it stands for such a router, at its parent's place. Among its siblings, it has OwnRank.
	IsChild bool  `json:"-"`
	OwnRank int64 `json:"-"`

	parse sync.Once
	tree  *rules.Tree // nil if the rule cannot be read

	scan     sync.Once
	mark     string   // liveroute's comment at the end of the rule, if any
	host     string   // the one that such a rule begins with, if any
	prefixes []string // what each of its PathPrefix matchers is sure to begin with
}

// TLS is what matters of a router's or an entry point's TLS.
type TLS struct {
	Options      string `json:"options"`
	CertResolver string `json:"certResolver"`
}

// Rank returns the priority by which Traefik orders the router. Traefik 2 reports none that it works out itself.
func (r *Router) Rank() int64 {
	switch {
	case r.Priority != 0:
		return r.Priority
	case r.takesAnyServerName():
		return -1
	default:
		return int64(len(r.Rule))
	}
}

// markPattern matches the comment that ends the rule of an active revision.
var markPattern = regexp.MustCompile(`^/\* liveroute (\S+)/(\S+) \w+ \*/$`)

// Route returns the tenant and the id of the route whose traffic the router takes, if liveroute wrote it.
func (r *Router) Route() (tenant, id string) {
	if mark := markPattern.FindStringSubmatch(r.scanned().mark); mark != nil {
		return mark[1], mark[2]
	}
	return "", ""
}

// scanned returns the router once its rule is scanned. Each route of a batch goes through the whole table.
func (r *Router) scanned() *Router {
	r.scan.Do(func() {
		text, ok := strings.CutSuffix(r.Rule, "*/")
		if i := strings.LastIndexByte(text, '*') - 1; ok && i >= 0 && strings.HasPrefix(text[i:], MarkStart) {
			r.mark = r.Rule[i:]
			if rest, ok := strings.CutPrefix(strings.TrimLeft(r.Rule, "("), `Host("`); ok {
				r.host, _, _ = strings.Cut(rest, `"`)
			}
		}
		for _, rest := range strings.Split(r.Rule, `PathPrefix("`)[1:] {
			prefix, _, _ := strings.Cut(rest, `"`)
			prefix, _, _ = strings.Cut(prefix, `\`)
			r.prefixes = append(r.prefixes, prefix)
		}
	})
	return r
}

// Ours reports whether liveroute wrote the router.
func (r *Router) Ours() bool { return r.scanned().mark != "" }

// ID returns that of the route for which liveroute wrote the router, be it for its traffic or for a trial.
func (r *Router) ID() string {
	_, rest, _ := strings.Cut(strings.TrimPrefix(r.scanned().mark, MarkStart), "/")
	id, _, _ := strings.Cut(rest, " ")
	return id
}

// Internal reports whether the router is Traefik's own, such as an entry point's redirect.
func (r *Router) Internal() bool { return strings.HasSuffix(r.Name, "@internal") }

// HasNoBackend reports whether only the router's middlewares answer its requests, as for a redirect.
func (r *Router) HasNoBackend() bool { return r.Service == "noop@internal" }

// IsGenerated reports whether a provider has made the router from an Ingress or a Gateway's route, so that nobody chose its rule.
func (r *Router) IsGenerated() bool {
	return strings.Contains(r.Name, "@kubernetes") && !strings.HasSuffix(r.Name, "@kubernetescrd")
}

// Table is a replica's HTTP routers, or its TCP routers.
type Table []*Router

// WithChildren adds a router for each way from an entry point, through parents, to another router.
func (t Table) WithChildren() Table {
	const mostLevels = 8 // parents may form a cycle
	children, level := map[string]Table{}, t
	for _, r := range t {
		for _, parent := range r.ParentRefs {
			children[parent] = append(children[parent], r)
		}
	}
	for i := 0; i < mostLevels && len(children) > 0; i++ {
		var next Table
		for _, parent := range level.Where(func(r *Router) bool { return r.Uses(r.Using) }) {
			for _, child := range children[parent.Name] {
				parent.IsParent = true
				next = append(next, &Router{
					Name: child.Name, Rule: "(" + parent.Rule + ") && (" + child.Rule + ")", Status: child.Status, Service: child.Service,
					Priority: parent.Rank(), Using: parent.Using, TLS: parent.TLS, IsChild: true, OwnRank: child.Rank(),
				})
			}
		}
		t, level = append(t, next...), next
	}
	return t
}

// Serving returns the routers that have a rule and get traffic: one, or one for each entry point.
func (t Table) Serving(rule string) Table {
	return t.Where(func(r *Router) bool { return r.Rule == rule && r.Uses(r.Using) })
}

// On returns the routers that take plain or TLS connections on one of the entry points.
func (t Table) On(entryPoints []string, tls bool) Table {
	return t.Where(func(r *Router) bool { return (r.TLS != nil) == tls && r.Uses(entryPoints) })
}

// Uses reports whether the router gets traffic on one of the entry points.
func (r *Router) Uses(entryPoints []string) bool {
	return r.Status != "disabled" && r.isOn(entryPoints)
}

func (r *Router) isOn(entryPoints []string) bool {
	return slices.ContainsFunc(r.Using, func(name string) bool { return slices.Contains(entryPoints, name) })
}

// Terminating returns the HTTPS routers on one of the entry points. Even a disabled one decides how its host's TLS is served.
func (t Table) Terminating(entryPoints []string) Table {
	return t.Where(func(r *Router) bool { return r.TLS != nil && r.isOn(entryPoints) })
}

// Where returns the routers that pass a test.
func (t Table) Where(keep func(*Router) bool) (kept Table) {
	for _, r := range t {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// First returns the router with the highest rank, or nil.
func (t Table) First() (first *Router) {
	for _, r := range t {
		if first == nil || r.Rank() > first.Rank() {
			first = r
		}
	}
	return first
}

// Rival returns the HTTP router that takes a GET for a host and an encoded path from ours, or nil.
// One of the same rank counts, since Traefik breaks a tie anew at every change.
func (t Table) Rival(ours *Router, entryPoints []string, host, path string) *Router {
	paths := readings(path)
	if ours.takesAny(host, paths) { // then its rule tells how this Traefik reads the path
		paths = slices.DeleteFunc(paths, func(path string) bool { return !ours.takes(host, path) })
	}
	return t.rival(ours, entryPoints, func(r *Router) bool { return r.takesAny(host, paths) })
}

// RivalByName is Rival for TCP routers and a server name.
func (t Table) RivalByName(ours *Router, entryPoints []string, name string) *Router {
	return t.rival(ours, entryPoints, func(r *Router) bool { return r.TakesServerName(name) })
}

func (t Table) rival(ours *Router, entryPoints []string, takes func(*Router) bool) *Router {
	return t.ahead(ours, entryPoints, func(r *Router) bool { return takes(r) && r.Rule != ours.Rule }).First()
}

// Ahead returns the routers that come before one on an entry point, or tie with it, if they match too.
func (t Table) Ahead(ours *Router, entryPoint string) Table {
	return t.ahead(ours, []string{entryPoint}, func(*Router) bool { return true })
}

// ahead tests in one pass, and reads a rule last, since a sweep does this for each route. Traefik turns to a router for any server name last, whatever its priority.
func (t Table) ahead(ours *Router, entryPoints []string, matches func(*Router) bool) Table {
	return t.Where(func(r *Router) bool {
		return (r.TLS != nil) == (ours.TLS != nil) && r.Rank() >= ours.Rank() && r.Uses(entryPoints) && matches(r) && (!r.takesAnyServerName() || ours.takesAnyServerName())
	})
}

// Terminator returns an HTTPS router that names a host, or nil. Traefik gives it the
// host's TLS connections before any TCP router, whatever their priorities.
func (t Table) Terminator(entryPoints []string, host string) *Router {
	return t.Terminating(entryPoints).Where(func(r *Router) bool { return r.Names(host) }).First()
}

// CatchAllBefore returns an HTTPS router for any host, if a TCP router is for any name too. Traefik then prefers the former.
func (t Table) CatchAllBefore(tcp *Router, entryPoints []string) *Router {
	return t.Terminating(entryPoints).Where(func(r *Router) bool { return tcp.takesAnyServerName() && !r.HasHost() }).First()
}

// Interceptor returns the TCP router that takes a connection before any HTTP router
// sees it, or nil. For TLS that holds only if the host has no Terminator.
func (t Table) Interceptor(entryPoints []string, tls bool, host string) *Router {
	return t.On(entryPoints, tls).Where(func(r *Router) bool { return r.TakesServerName(host) && (!tls || !r.takesAnyServerName()) }).First()
}
