package traefik

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// setup is what an entry point does by itself.
type setup struct {
	// port is its number on the replica, or 0.
	port int
	// tls is what a router gets that has none of its own.
	tls *api.TLS
	// redirectsTo, if set, is where it sends every client, whatever routers it has: an entry point, or a port such as ":443".
	redirectsTo string
	// upgrades is set if one of its middlewares sends each plain request on to HTTPS.
	upgrades bool
	// trustsOthers is set if it believes some senders that their clients came by HTTPS.
	trustsOthers bool
	// steps are its middlewares, where those are known.
	steps []api.Middleware
}

// setups holds a replica's by name.
type setups map[string]setup

func setupsOf(entryPoints api.EntryPoints) setups {
	all := setups{}
	for name, e := range entryPoints {
		address, _, _ := strings.Cut(e.Address, "/")
		port, _ := strconv.Atoi(address[strings.LastIndex(address, ":")+1:])
		if strings.HasSuffix(strings.ToLower(e.Address), "/udp") {
			port = 0
		}
		all[name] = setup{
			port: port, tls: e.HTTP.TLS, redirectsTo: e.HTTP.Redirections.EntryPoint.To, steps: e.Steps,
			upgrades:     slices.ContainsFunc(e.Steps, func(m api.Middleware) bool { return m.RedirectScheme.Scheme == "https" }),
			trustsOthers: e.ForwardedHeaders.Insecure || e.ForwardedHeaders.TrustedIPs != nil,
		}
	}
	return all
}

// turnsAway reports whether every client is redirected before it meets a router that has TLS, or has none.
// https is set for clients whose TLS something in front may have ended.
func (s setup) turnsAway(tls, https bool) bool {
	return s.redirectsTo != "" || (s.upgrades && !tls && (!https || !s.trustsOthers))
}

// The types of middleware that let some clients through and not others, and those that treat all alike. Any other is a plugin.
var (
	passwords = []string{"basicauth", "digestauth"}
	gates     = append([]string{"forwardauth", "ipallowlist", "ipwhitelist"}, passwords...)
	impartial = []string{
		"", "addprefix", "buffering", "circuitbreaker", "compress", "contenttype", "encodedcharacters", "errors", "grpcweb", "headers", "inflightreq",
		"passtlsclientcert", "ratelimit", "redirectregex", "redirectscheme", "replacepath", "replacepathregex", "retry", "stripprefix", "stripprefixregex",
	}
)

// step returns the name of the first middleware whose type passes a test, or nothing.
func (s setup) step(is func(kind string) bool) string {
	for _, m := range s.steps {
		if is(m.Type) {
			return m.Name
		}
	}
	return ""
}

func (s setup) gate() string {
	return s.step(func(kind string) bool { return !slices.Contains(impartial, kind) })
}

// hides reports whether a question's fault shows only that the function cannot see what a client meets.
// Any other fault is what a client would get too.
func (s setup) hides(fault error, v *probe.Visit) bool {
	var astray probe.Astray
	switch {
	case errors.Is(fault, probe.ErrHandshake):
		return v.Host == "" // clients have a name for it, which is not known
	case !errors.As(fault, &astray):
		return probe.NoConnection(fault) ||
			slices.ContainsFunc([]error{probe.ErrSilent, errStillSilent, probe.ErrClientCertificate, errNoBadge}, func(is error) bool { return errors.Is(fault, is) })
	}
	switch status := astray.Status; {
	case astray.Route != "" || isUnrouted(astray.Answer) || status >= http.StatusInternalServerError:
		return false
	case status == http.StatusBadRequest || status == http.StatusMisdirectedRequest:
		return false
	case status == http.StatusTooManyRequests: // a limit counts each sender apart
		return s.steps != nil
	case movedTo(astray.Answer, astray.Target) != nil:
		return v.Offloaded && s.trustsOthers && isRedirectToHTTPS(astray.Answer, astray.Target)
	case status < http.StatusMultipleChoices: // as a plugin's challenge may be
		return s.step(func(kind string) bool { return !slices.Contains(impartial, kind) && !slices.Contains(gates, kind) }) != ""
	}
	return s.gate() != ""
}

// movedTo returns where an answer sends the client with the same path and query, or nil.
func movedTo(answer probe.Answer, target string) *url.URL {
	if to, err := url.Parse(answer.Header.Get("Location")); err == nil && to.Host != "" && to.RequestURI() == target {
		return to
	}
	return nil
}

func isRedirectToHTTPS(answer probe.Answer, target string) bool {
	to := movedTo(answer, target)
	return to != nil && to.Scheme == "https"
}

// isUnrouted reports whether an answer is Traefik's own for a request that no router takes.
func isUnrouted(answer probe.Answer) bool {
	return answer.Status == http.StatusNotFound && answer.Header.Get("Content-Length") == strconv.Itoa(len("404 page not found\n"))
}

// explain completes a fault with the entry point's middlewares, which answer before any route's.
func (s setup) explain(fault error) error {
	var names []string
	for _, m := range s.steps {
		names = append(names, m.Name+" ("+m.Type+")")
	}
	if astray := (probe.Astray{}); names == nil || !errors.As(fault, &astray) || isUnrouted(astray.Answer) {
		return fault
	}
	return fmt.Errorf("%w; that entry point has the middlewares %s", fault, strings.Join(names, ", "))
}
