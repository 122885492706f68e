package traefik

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// This file renders what a login, which is an oauth2-proxy, adds to a class's routes.

const (
	checkPath = "/oauth2/auth"
	// admittedHeader is on every response to a request that the login has let through.
	admittedHeader = "X-Liveroute-Admitted"
	// visitorHeaders are taken from the login alone. Some servers read an underscore as a hyphen. The login's access token is not among them.
	visitorHeaders = `(?im)^(x.auth.request.[egpu]|x.forwarded.(email|groups|user|preferred.username)|gap.auth)`
	// sessionCookie matches the login's by its usual name, a part of one that is split, or any other that is signed in its way but for *_csrf.
	sessionCookie = `_oauth2_proxy=|_\d=[^;]*\||(^|;)[^=;]*([^=;f]|[^=;r]f)=[^;]*\|\d{10}\|[\w-]+=`

	noCookiesRole = "no-cookies"
	admittedRole  = "admitted"
)

// fitLogin notes the login in a revision. One that is stored keeps what it has if the setting is gone.
func (c *Config) fitLogin(rev *record.Revision) {
	onThisProxy := c.loginsOnProxy()
	switch {
	case rev.Route.Allow != nil && c.LoginURL != "":
		rev.Login = record.Login{URL: c.LoginURL, Shared: c.loginPrefix()}
	case rev.Route.Allow != nil || rev.Route.Protocol != route.HTTP || onThisProxy == nil:
	case slices.ContainsFunc(onThisProxy, func(login string) bool { return c.leadsToLogin(rev, login) }):
		rev.Login = record.Login{}
	default:
		c.shunSessions(rev)
	}
}

func (c *Config) loginPrefix() string { return "liveroute-" + c.Digest + "-login" }

// shunSessions begins with the syntax that every Traefik reads.
func (c *Config) shunSessions(rev *record.Revision) {
	rev.Login = record.Login{Shared: c.loginPrefix(), OldSyntax: rev.Login.OldSyntax || rev.Login.Shared == "" || c.ByTraffic}
}

// isClosed reports whether a router of liveroute's is that of a route with allow.
func isClosed(r *api.Router) bool {
	return slices.ContainsFunc(r.Middlewares, func(name string) bool { return strings.Contains(name, "-login-"+admittedRole+"@") })
}

// loginsOnProxy returns those whose cookies the class's replicas may be sent.
func (c *Config) loginsOnProxy() (all []string) {
	for _, class := range append(slices.Clone(c.Others), c) {
		if class.LoginURL != "" && class.ServiceNamespace == c.ServiceNamespace && class.ServiceName == c.ServiceName && slices.Equal(class.APIs, c.APIs) {
			all = append(all, class.LoginURL)
		}
	}
	return all
}

// leadsToLogin reports whether a revision leads nowhere but to a login, which needs its cookies.
func (c *Config) leadsToLogin(rev *record.Revision, login string) bool {
	u, _ := url.Parse(login) // the settings have checked it
	service, rest, _ := strings.Cut(u.Hostname(), ".")
	namespace, _, _ := strings.Cut(rest+".", ".svc.")
	inNamespace := cmp.Or(strings.TrimSuffix(namespace, "."), c.ServiceNamespace) == rev.Route.Namespace
	return !slices.ContainsFunc(rev.AllBackends(), func(b record.Backend) bool {
		return b.Address()+b.External != u.Hostname() && (b.Service != service || !inNamespace)
	})
}

// shunsSessions reports whether a revision is open to anyone, on a proxy with a login. Traefik cannot take one cookie
// out of a request, so each of its rules has a twin for the requests with a session, which drops all of them.
func shunsSessions(rev *record.Revision) bool {
	return rev.Login.Shared != "" && rev.Route.Allow == nil
}

// hasSession matches such a request.
func hasSession(rev *record.Revision) string {
	if syntaxOf(rev) == "v2" {
		return fmt.Sprintf(`HeadersRegexp("Cookie", %q)`, sessionCookie)
	}
	return fmt.Sprintf(`HeaderRegexp("Cookie", %q)`, sessionCookie)
}

// loginSteps returns those that a request meets before any other of the revision's own, but for its badge.
func loginSteps(rev *record.Revision) []middleware {
	login := rev.Login
	headers := func(role string, h dynamic.Headers) middleware {
		return middleware{role: role, shared: login.Shared + "-" + role, spec: traefikv1.MiddlewareSpec{Headers: &h}}
	}
	switch {
	case shunsSessions(rev):
		return []middleware{headers(noCookiesRole, dynamic.Headers{CustomRequestHeaders: map[string]string{"Cookie": ""}})}
	case rev.Route.Allow == nil:
		return nil
	}
	check := askLogin(login.URL + checkPath + queryFor(rev.Route.Allow))
	check.ForwardAuth.AuthResponseHeadersRegex = visitorHeaders
	return []middleware{
		// Only this address sends a stranger to sign in, and only the other has always heeded a list.
		{role: "sign-in", shared: login.Shared + "-sign-in-" + kube.Digest(login.URL)[:6], spec: askLogin(login.URL + "/")},
		// The login lets anyone in at a path or from an address that it is told to skip, so the check must not see what a client claims.
		headers("no-skip", dynamic.Headers{CustomRequestHeaders: map[string]string{"X-Forwarded-Uri": checkPath, "X-Forwarded-For": "", "X-Real-Ip": ""}}),
		{role: "allow", spec: check},
		headers(admittedRole, dynamic.Headers{
			CustomRequestHeaders:  map[string]string{"Cookie": "", "Authorization": "", "X-Forwarded-Uri": ""},
			CustomResponseHeaders: map[string]string{admittedHeader: "true"},
		}),
	}
}

func askLogin(address string) traefikv1.MiddlewareSpec {
	return traefikv1.MiddlewareSpec{ForwardAuth: &traefikv1.ForwardAuth{
		Address: address,
		// With others, such as the User-Agent of a health check, a client could have the login skip it.
		AuthRequestHeaders: []string{"Accept", "Authorization", "Cookie"},
		// The entry point has vetted these. They give the way back its scheme, where TLS ends in front of Traefik.
		TrustForwardHeader:  true,
		MaxResponseBodySize: ptr.Int64(1 << 20),
	}}
}

func queryFor(allow *route.Allow) string {
	switch {
	case allow.Users != nil:
		return "?allowed_emails=" + url.QueryEscape(strings.Join(allow.Users, ","))
	case allow.Groups != nil:
		return "?allowed_groups=" + url.QueryEscape(strings.Join(allow.Groups, ","))
	}
	return ""
}
