package traefik

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// middleware is one step of a route's own. Traefik takes one kind of step per object.
type middleware struct {
	role string
	spec traefikv1.MiddlewareSpec
	// shared, if set, is its name, under which other records of the namespace use it too.
	shared string
	// diesWith, if set, owns it in the record's place.
	diesWith *kube.Pod
}

func middlewareName(r *record.Record, rev *record.Revision, m middleware) string {
	return cmp.Or(m.shared, r.Name()+"-"+rev.Middlewares+"-"+m.role)
}

const (
	badgeRole  = "badge"
	errorsRole = "errors"
)

// chain returns the Middlewares of a rule. The badge comes before the class's, so that a login does not hide it.
func (c *Config) chain(r *record.Record, of rule) []traefikv1.MiddlewareRef {
	if of.purpose == toShowServers {
		return nil
	}
	chain := slices.Clone(c.Middlewares)
	if r.Staged.Is(of.revision) && r.Active.Route.Allow != nil { // a change that may yet be taken back lets nobody new in
		for _, m := range loginSteps(r.Active) {
			chain = append(chain, traefikv1.MiddlewareRef{Name: middlewareName(r, r.Active, m)})
		}
	}
	for _, m := range middlewaresOf(r, of.revision) {
		ref := traefikv1.MiddlewareRef{Name: middlewareName(r, of.revision, m)}
		if of.purpose == toStandIn && (m.role == errorsRole || (m.diesWith != nil && m.diesWith != of.backends[0].Pod)) {
			continue
		}
		if m.role == noCookiesRole && of.sessionless {
			continue
		}
		if m.role != badgeRole {
			chain = append(chain, ref)
		} else if of.purpose != toProbe {
			chain = slices.Insert(chain, 0, ref)
		}
	}
	return chain
}

// middlewaresOf returns the revision's steps in the order a request meets them.
func middlewaresOf(rec *record.Record, r *record.Revision) []middleware {
	var steps []middleware
	var headers dynamic.Headers
	if hasBadge(r) && r.Route.Protocol == route.HTTP {
		steps = append(steps, badge(r))
	}
	steps = append(steps, loginSteps(r)...)
	if redirect := indexRedirect(r); redirect != nil {
		steps = append(steps, middleware{role: "index", spec: traefikv1.MiddlewareSpec{RedirectRegex: redirect}})
	}
	if r.ErrorPage != nil {
		steps = append(steps, middleware{role: errorsRole, spec: traefikv1.MiddlewareSpec{Errors: errorPage(rec, r)}})
	}
	if path := r.Route.Path; r.Route.StripPrefix && path != "/" {
		strip := &dynamic.StripPrefix{Prefixes: []string{route.DecodePath(path)}}
		steps = append(steps, middleware{role: "strip", spec: traefikv1.MiddlewareSpec{StripPrefix: strip}})
		// Traefik sets only the first, and decoded. Spark reads the second.
		headers.CustomRequestHeaders = map[string]string{"X-Forwarded-Prefix": path, "X-Forwarded-Context": path}
	}
	if path := r.Backends[0].Path; path != "" {
		add := &dynamic.AddPrefix{Prefix: route.DecodePath(path)}
		steps = append(steps, middleware{role: "prefix", spec: traefikv1.MiddlewareSpec{AddPrefix: add}})
	}
	if r.Route.Probe != nil {
		headers.CustomResponseHeaders = map[string]string{probe.RevisionHeader: r.Tag()}
	}
	if headers.HasCustomHeadersDefined() {
		steps = append(steps, middleware{role: "headers", spec: traefikv1.MiddlewareSpec{Headers: &headers}})
	}
	return append(steps, podTies(r)...)
}

func badge(r *record.Revision) middleware {
	redirect := &dynamic.RedirectRegex{Regex: `^[^?]*\?` + parameter + `=[\w-]+$`, Replacement: badgeLocation(badgeOf(r))}
	m := middleware{role: badgeRole, spec: traefikv1.MiddlewareSpec{RedirectRegex: redirect}}
	// Traefik compiles the pattern for every router at each change, which takes half the time with the
	// flag m. A route's own badge goes without it, since those that are stored would count as altered.
	if sharesBadge(r) {
		m.shared, redirect.Regex = "liveroute-"+shapeOf(r.Route)+"-"+r.Shared, "(?m)"+redirect.Regex
	}
	return m
}

// podTies do nothing but go with a pod that is one of several, and so take the rules that lead to it out of
// Traefik. With allowEmptyServices, that would otherwise go on answering the pod's share with 503.
func podTies(r *record.Revision) (all []middleware) {
	for i, b := range r.Backends {
		if r.Route.Protocol == route.HTTP && splitsAmongPods(r) && b.SelectsPod() {
			all = append(all, middleware{role: fmt.Sprint("pod-", i), spec: traefikv1.MiddlewareSpec{Chain: &traefikv1.Chain{}}, diesWith: b.Pod})
		}
	}
	return all
}

// indexRedirect leads the route's bare path to the page below it.
func indexRedirect(r *record.Revision) *dynamic.RedirectRegex {
	// The rule has matched the path, in whichever spelling, so counting segments is enough.
	bare := fmt.Sprintf(`^\w+://[^/]+((?:/[^/?]+){%d})`, len(route.Segments(r.Route.Path)))
	to := "${1}" + strings.ReplaceAll(r.Route.Index, "$", "$$")
	switch {
	case r.IndexRedirect == "/":
		return &dynamic.RedirectRegex{Regex: bare + `(\?.*)?$`, Replacement: to + "${2}"}
	case r.IndexRedirect != "":
		return &dynamic.RedirectRegex{Regex: bare + `/?(\?.*)?$`, Replacement: to + "${2}"}
	case r.Route.Index != "": // as format 1 has it
		return &dynamic.RedirectRegex{Regex: bare + `/?$`, Replacement: to}
	}
	return nil
}

func errorPage(rec *record.Record, r *record.Revision) *traefikv1.ErrorPage {
	page := &traefikv1.ErrorPage{
		Status: []string{"502-504"},
		// Jupyter's clients take only a 503 for a stopped server. Traefik heeds this from 3.4.
		StatusRewrites: map[string]int{"502-504": http.StatusServiceUnavailable},
		Service:        reference(rec, *r.ErrorPage),
		Query:          r.ErrorPage.Path + "/" + strings.TrimPrefix(r.Route.ErrorPage.Path, "/"),
	}
	if r.Passes503 {
		page.Status = []string{"502", "504"}
	}
	if r.SharesService() {
		page.Service.Name, page.Service.Port = rec.ServiceName(r.Backends[0]), intstr.FromString(r.ErrorPage.OwnPortName())
	}
	if r.Route.ErrorPage.Path == "/" && r.ErrorPage.Path != "" {
		page.Query = r.ErrorPage.Path
	}
	page.Query += "?url={url}"
	return page
}
