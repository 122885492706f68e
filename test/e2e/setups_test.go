package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// traefikSetup is what people do to Traefik, on top of its chart's layout. In its texts, NS stands for the test's namespace.
type traefikSetup struct {
	flags, objects []string
	balancer       balancer
	// cause, if set, is in the answer for each route that is not ready, and whose answer has no values that make it so. blind is that for traffic.
	cause, blind string
}

func (s traefikSetup) and(other traefikSetup) traefikSetup {
	s.flags, s.objects = slices.Concat(s.flags, other.flags), slices.Concat(s.objects, other.objects)
	if other.balancer != (balancer{}) {
		s.balancer = other.balancer
	}
	return s.unless(s.cause+other.cause, s.blind+other.blind)
}

func (s traefikSetup) unless(cause, blind string) traefikSetup {
	s.cause, s.blind = cause, blind
	return s
}

// withOptions gives both entry points some options.
func withOptions(options ...string) (s traefikSetup) {
	for _, option := range options {
		s.flags = append(s.flags, "--entrypoints.web."+option, "--entrypoints.websecure."+option)
	}
	return s
}

// withMiddlewares gives both entry points a chain of some, by their specs.
func withMiddlewares(specs ...string) traefikSetup {
	s, links := withOptions("http.middlewares=NS-all@kubernetescrd"), ""
	for i, spec := range specs {
		s.objects, links = append(s.objects, traefikObject("Middleware", fmt.Sprint("step-", i), spec)), fmt.Sprint(links, "{name: step-", i, "},")
	}
	s.objects = append(s.objects, traefikObject("Middleware", "all", "chain: {middlewares: ["+links+"]}"))
	return s
}

// withTLSOptions gives the entry point websecure some, or all entry points if they are named default.
func withTLSOptions(name, spec string) traefikSetup {
	s := traefikSetup{objects: []string{traefikObject("TLSOption", name, spec)}}
	if name != "default" {
		s.flags = []string{"--entrypoints.websecure.http.tls.options=NS-" + name + "@kubernetescrd"}
	}
	return s
}

func traefikObject(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: traefik.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
}

// traefikSetups follows Traefik's reference of entry points, and of TLS options.
func traefikSetups() map[string]traefikSetup {
	const (
		password   = "basicAuth: {secret: users}"
		errorPages = `errors: {status: ["400-599"], query: /, service: {name: pages, port: 80}}`
		mutual     = "clientAuth: {secretNames: [site], clientAuthType: RequireAndVerifyClientCert}"
		needsHost  = "host is required"
		login      = "demands a login"
	)
	redirect := traefikSetup{flags: []string{"--entrypoints.web.http.redirections.entrypoint.to=:443"}}
	byMiddleware := func(spec string) traefikSetup {
		return traefikSetup{flags: []string{"--entrypoints.web.http.middlewares=NS-up@kubernetescrd"}, objects: []string{traefikObject("Middleware", "up", spec)}}
	}
	upgrade, offload := byMiddleware("redirectScheme: {scheme: https}"), traefikSetup{balancer: balancer{endsTLS: true}}
	noAPI := traefikSetup{flags: []string{"--api.insecure=false"}}
	strict := withTLSOptions("default", "sniStrict: true").unless("sniStrict", "sniStrict")
	return map[string]traefikSetup{
		"the chart's layout":         {},
		"no API, as in k3s":          noAPI,
		"no API, and a redirect":     noAPI.and(redirect),
		"no TLS on websecure":        {flags: []string{"--entrypoints.websecure.http.tls=false"}},
		"other ports":                {balancer: balancer{http: 8080, https: 4443}},
		"a redirect":                 redirect,
		"a redirect to the pod's":    {flags: []string{"--entrypoints.web.http.redirections.entrypoint.to=websecure"}},
		"a redirect that lets ACME":  redirect.and(traefikSetup{flags: []string{"--entrypoints.web.http.redirections.entrypoint.priority=10"}}),
		"redirectScheme":             upgrade,
		"redirectRegex":              byMiddleware(`redirectRegex: {regex: "^http://(.*)", replacement: "https://${1}"}`),
		"a balancer that ends TLS":   offload.unless("", "answers 404"),
		"that, and redirectScheme":   offload.and(upgrade).and(withOptions("forwardedheaders.insecure=true")).unless("", "answers 404|redirects"),
		"the PROXY protocol":         withOptions("proxyprotocol.insecure=true").and(traefikSetup{balancer: balancer{proxyProtocol: true}}),
		"limits and HTTP/3":          withOptions("transport.keepalivemaxrequests=1", "http2.maxconcurrentstreams=1", "http.encodequerysemicolons=true", "transport.respondingtimeouts.readtimeout=2s").and(traefikSetup{flags: []string{"--entrypoints.websecure.http3=true", "--entrypoints.websecure.asdefault=true"}}),
		"headers and compression":    withMiddlewares("headers: {stsSeconds: 60, frameDeny: true}", "compress: {}", "buffering: {maxRequestBodyBytes: 1000}", "retry: {attempts: 2}", "addPrefix: {prefix: /x}"),
		"a rate limit":               withMiddlewares("rateLimit: {average: 20, burst: 2}", "inFlightReq: {amount: 50}"),
		"error pages":                withMiddlewares(errorPages),
		"a password":                 withMiddlewares(password).unless("", login),
		"a login with error pages":   withMiddlewares(errorPages, "forwardAuth: {address: LOGIN}").unless("", login),
		"a redirect and a login":     redirect.and(withMiddlewares("forwardAuth: {address: LOGIN}")).unless("", login),
		"a login that is down":       withMiddlewares("forwardAuth: {address: 'http://127.0.0.1:9'}").unless("forwardauth", "answers 500"),
		"a middleware that is gone":  withOptions("http.middlewares=NS-gone@kubernetescrd").unless("does not exist", "see its log"),
		"other hosts only":           withMiddlewares("headers: {allowedHosts: [other.example]}").unless("headers", "another middleware"),
		"modern TLS":                 withTLSOptions("default", "minVersion: VersionTLS13, curvePreferences: [CurveP521], alpnProtocols: [h2]"),
		"named TLS options":          withTLSOptions("old", "maxVersion: VersionTLS12").and(redirect).unless(needsHost, needsHost),
		"sniStrict":                  strict.and(redirect),
		"sniStrict, by name":         withTLSOptions("strict", "sniStrict: true").and(redirect).unless(needsHost+"|sniStrict", needsHost+"|sniStrict"),
		"client certificates":        withTLSOptions("default", mutual).and(redirect).unless("", "client certificate"),
		"optional ones":              withTLSOptions("default", strings.Replace(mutual, "RequireAndVerifyClientCert", "VerifyClientCertIfGiven", 1)),
		"TLS options that are gone":  redirect.and(traefikSetup{flags: []string{"--entrypoints.websecure.http.tls.options=NS-gone@kubernetescrd"}}).unless(needsHost+"|unknown TLS options", needsHost+"|cannot be reached"),
		"TLS that no client can use": withTLSOptions("default", "maxVersion: VersionTLS12, cipherSuites: [TLS_RSA_WITH_AES_128_GCM_SHA256]").and(redirect).unless("TLS handshake", "TLS handshake"),
	}
}

// alsoOnTraefik2 are those in which its API, its TLS or its error pages differ.
var alsoOnTraefik2 = []string{"the chart's layout", "no API, and a redirect", "redirectScheme", "error pages", "sniStrict", "sniStrict, by name"}

// There is one oracle: a client that follows status.url arrives, or the route is not ready. In that case the
// answer has the chart values with which it is, or else names the cause.
func TestTraefikAsPeopleSetItUp(t *testing.T) {
	t.Parallel()
	for name, s := range traefikSetups() {
		for _, line := range []programs.Program{traefik2, traefik3} {
			if line.Version == traefik2.Version && !slices.Contains(alsoOnTraefik2, name) {
				continue
			}
			t.Run(name+"/"+line.String(), func(t *testing.T) {
				t.Parallel()
				g := startSetup(t, line, s)
				for way, cause := range map[string]string{"auto": s.cause, "traffic": s.blind} {
					if slices.Contains(s.flags, "--api.insecure=false") && way == "traffic" {
						continue // the answer leads there
					}
					tries := []struct {
						settings obj
						host     string
					}{
						{obj{"confirm": way}, ""},
						{obj{"confirm": way, "entryPoints": []string{"websecure"}}, way + ".example.org"},
						{obj{"confirm": way, "entryPoints": []string{"websecure"}, "tls": "default"}, way + ".without-certificate.example"},
						{obj{"confirm": way, "publicURL": fmt.Sprintf("https://public-%s.example.org:%d", way, g.https)}, ""},
					}
					inFlight(len(tries), len(tries), func(i int) { g.try(tries[i].settings, tries[i].host, cause) })
				}
			})
		}
	}
}

func startSetup(t *testing.T, line programs.Program, s traefikSetup) *edge {
	ns := uniqueName("test")
	flags := []string{"--providers.kubernetescrd.allowemptyservices=true", "--entrypoints.websecure.http.tls=true"}
	for _, flag := range s.flags {
		flags = append(flags, strings.ReplaceAll(flag, "NS", ns))
	}
	e := bareEnv(t, line, setup{namespace: ns, roles: slices.Concat(tenantRoles, []string{"liveroute-traefik"})})
	e.grantNeighbours()
	e.pod("app")
	e.service("app")
	e.pod("pages")
	e.service("pages")
	signIn := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			http.Redirect(w, r, "https://login.example/start?rd=https://"+r.Header.Get("X-Forwarded-Host")+r.Header.Get("X-Forwarded-Uri"), http.StatusFound)
		}
	})
	users := `{apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {users: "ada:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ="}}`
	e.apply("%s", strings.ReplaceAll(strings.Join(append([]string{users}, s.objects...), "\n---\n"), "LOGIN", signIn.URL()))
	return e.newEdge(s.balancer, flags...)
}

var pastedValues = regexp.MustCompile("`(settings: [^`]+)`")

// try adds a route under some settings, and again with the values in the answer if that has any.
func (g *edge) try(settings obj, host, cause string) {
	path, story := "/"+uniqueName("app"), ""
	for range 2 {
		f := g.startFunction(vars{"LIVEROUTE_TIMEOUT": "3s", "LIVEROUTE_CONFIG": g.file(string(encode(obj{"classes": obj{"default": settings}})))})
		var r response
		named := func() bool { return cause != "" && regexp.MustCompile(cause).Match(r.body) }
		_ = stack.Poll(g.Context(), time.Minute, func() error { // a busy machine can be the only cause
			r = f.post(obj{"host": host, "path": path, "target": "svc/app:80"})
			return is("the last word", r.status != http.StatusServiceUnavailable || named() || pastedValues.Match(r.body), true)
		})
		story += fmt.Sprintf("\nwith %s and the host %q: %d %s", encode(settings), host, r.status, r.body)
		if r.status/100 == 2 {
			status := r.result().Status
			if backend, err := g.open(status.URL); backend != "app" || err != nil {
				g.Errorf("a client of %s met %q (%v)%s", status.URL, backend, err, story)
			}
			g.eventually(func() error { return is("the delete", f.deleteID(r.result().ID).status, http.StatusNoContent) })
			return
		}
		if listing := f.call(http.MethodGet, "/v1/routes?check=true&path="+path, nil); strings.Contains(string(listing.body), `"ready"`) {
			g.Errorf("the listing has it ready%s", story)
		}
		if named() {
			return
		}
		var pasted struct{ Settings obj }
		if values := pastedValues.FindSubmatch(r.body); values == nil || yaml.Unmarshal(values[1], &pasted) != nil {
			break
		}
		maps.Copy(settings, pasted.Settings)
	}
	g.Errorf("the route is not ready, for another cause than %q%s", cause, story)
}
