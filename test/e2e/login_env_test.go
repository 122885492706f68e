package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

// gated is an env whose class has a real login, set up from the files in config/login.
type gated struct {
	*env
	login *stack.Login
}

const appsDomain = ".apps.example.org"

func loginFile(t testing.TB, name string) string {
	return string(must(os.ReadFile(filepath.Join(stack.Root(), "config/login", name)))(t))
}

// startLogin takes flags and files as stack.StartLogin does.
func (e *env) startLogin(flags obj, files ...string) *stack.Login {
	login := must(stack.StartLogin(e.Context(), flags, files...))(e)
	e.own(login.Process)
	e.Cleanup(func() { _ = login.Provider.Shutdown() })
	return login
}

// newGated has its routes on both entry points, as a Hub needs them.
func newGated(t *testing.T, line programs.Program, s setup, flags func(*env) obj, files ...string) gated {
	s.traefik = slices.Concat(s.traefik, tlsOnWebsecure)
	g := gated{env: bareEnv(t, line, s)}
	g.traefiks = g.startTraefiks(max(s.replicas, 1), g.setup.traefik...)
	g.publishReplicas(g.traefiks...)
	var own obj
	if flags != nil {
		own = flags(g.env)
	}
	g.login = g.startLogin(own, files...)
	var values struct{ Settings struct{ ServiceRoute string } }
	g.ok(yaml.Unmarshal([]byte(loginFile(t, "liveroute.yaml")), &values))
	g.setup.vars = vars{
		"LIVEROUTE_LOGIN_URL": g.login.URL, "LIVEROUTE_SERVICE_ROUTE": values.Settings.ServiceRoute,
		"LIVEROUTE_ENTRYPOINTS": "web,websecure", "LIVEROUTE_PUBLIC_URL": "https://hub.example.org",
	}
	maps.Copy(g.setup.vars, s.vars)
	g.function = g.startFunction(nil)

	must(g.cluster.CreatePod(g.Context(), g.ns, "oauth2-proxy", map[string]string{"app": "oauth2-proxy"}, g.login.IP))(t)
	g.service("oauth2-proxy", func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = intstr.FromInt32(4180) })
	g.apply("%s", encode(g.login.Objects[0]))
	g.eventually(func() error { return is("the login's own host", g.statuses("login"+appsDomain+"/ping"), "200") })
	return g
}

// gatedInEachWay runs a test on both lines, with and without Traefik's API.
func gatedInEachWay(t *testing.T, s setup, flags obj, test func(gated)) {
	t.Parallel()
	for _, line := range []programs.Program{traefik2, traefik3} {
		for _, confirm := range []string{"auto", "traffic"} {
			t.Run(line.String()+"/"+confirm, func(t *testing.T) {
				t.Parallel()
				s := s
				s.vars = vars{"LIVEROUTE_CONFIRM": confirm}
				test(newGated(t, line, s, func(*env) obj { return flags }))
			})
		}
	}
}

// visitor is the headers that someone sends, as names and values in turn.
type visitor []string

// newBrowser follows redirects, keeps cookies, and finds all of example.org at one address.
func newBrowser(t testing.TB, address string) *http.Client {
	return &http.Client{Jar: must(cookiejar.New(nil))(t), Timeout: time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: stack.ClientTLS(""),
		DialContext: func(ctx context.Context, network, to string) (net.Conn, error) {
			if strings.HasSuffix(to, ".example.org:443") {
				to = address
			}
			return new(net.Dialer).DialContext(ctx, network, to)
		},
	}}
}

func queueUser(login *stack.Login, name string, groups ...string) {
	login.Provider.QueueUser(&mockoidc.MockUser{Subject: name, Email: name, EmailVerified: true, Groups: groups})
}

// signIn gets a user's session from the login itself.
func signIn(t *testing.T, login *stack.Login, name string, groups ...string) visitor {
	queueUser(login, name, groups...)
	var cookies []string
	next := login.URL + "/oauth2/start"
	for range 3 { // to the provider, to the callback, and on
		page := must(stack.Fetch(t.Context(), next, "", "Cookie", strings.Join(cookies, "; ")))(t)
		if set := (&http.Response{Header: page.Header}).Cookies(); len(set) > 0 {
			cookies = []string{set[len(set)-1].Name + "=" + set[len(set)-1].Value}
		}
		next = strings.Replace(page.Header.Get("Location"), "https://login"+appsDomain, login.URL, 1)
	}
	if len(cookies) != 1 || strings.Contains(cookies[0], "csrf") {
		t.Fatalf("the sign-in of %s gave %q\n%s", name, cookies, login.Tail(5))
	}
	return visitor{"Cookie", cookies[0]}
}

func (g gated) signIn(name string, groups ...string) visitor {
	return signIn(g.T, g.login, name, groups...)
}

// visit asks each replica once for host/path, by HTTPS.
func (g gated) visit(address string, who ...string) (pages []stack.Page) {
	g.Helper()
	host, path, _ := strings.Cut(strings.TrimPrefix(address, "https://"), "/")
	for _, replica := range g.traefiks {
		pages = append(pages, must(stack.Fetch(g.Context(), "https://"+replica.WebSecure+"/"+path, host, who...))(g))
	}
	return pages
}

// statuses returns what the replicas give each visitor, or else one without a session. Replicas that agree count once.
func (g gated) statuses(address string, visitors ...visitor) string {
	g.Helper()
	if visitors == nil {
		visitors = []visitor{nil}
	}
	var all []string
	for _, who := range visitors {
		var each []string
		for _, page := range g.visit(address, who...) {
			each = append(each, fmt.Sprint(page.Status))
		}
		all = append(all, strings.Join(slices.Compact(each), "|"))
	}
	return strings.Join(all, " ")
}

// open has a browser go to a URL, and returns where it ends up, with the status and the page.
func (g gated) open(browser *http.Client, address string) (*url.URL, string) {
	g.Helper()
	req := must(http.NewRequestWithContext(g.Context(), http.MethodGet, address, nil))(g)
	resp, err := browser.Do(req)
	g.ok(err)
	defer func() { _ = resp.Body.Close() }()
	return resp.Request.URL, fmt.Sprintf("%d %s", resp.StatusCode, must(io.ReadAll(resp.Body))(g))
}

func users(names ...string) obj { return obj{"users": names} }

// closedTo returns a route with a host of its own.
func closedTo(allow obj, name, target string) obj {
	return obj{"host": name + appsDomain, "target": target, "allow": allow}
}
