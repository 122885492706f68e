package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	adaMail = "ada+lab@example.org"
	bobMail = "bob@example.org"
	lab     = "lab" + appsDomain
)

// lax has the login skip all that a client could claim to be.
var lax = obj{"skip-auth-route": "^/static", "gcp-healthchecks": true, "trusted-ip": "192.0.2.7"}

func TestOnlyItsOwnerOpensARoute(t *testing.T) {
	gatedInEachWay(t, setup{replicas: 2}, lax, func(g gated) {
		ada, bob, backend := g.signIn(adaMail), g.signIn(bobMail, "Site Ops & more"), g.pod("lab")
		for _, step := range []struct {
			allow obj
			want  string // for a stranger, ada and bob
		}{
			{users(adaMail), "302 200 403"},
			{users(bobMail, adaMail), "302 200 200"},
			{obj{"groups": []string{"Site Ops & more"}}, "302 403 200"},
			{users("x&allowed_emails=" + bobMail), "302 403 403"},
			{obj{"signedIn": true}, "302 200 200"},
			{nil, "200 200 200"},
			{users(adaMail), "302 200 403"},
		} {
			r := closedTo(step.allow, "lab", backend.url)
			if step.allow == nil {
				delete(r, "allow")
			}
			result := g.add(r)
			equal(g, fmt.Sprint("answers with ", step.allow), g.statuses(lab+"/", nil, ada, bob), step.want)
			equal(g, "warnings", fmt.Sprint(result.Status.Warnings), "[]")
		}
		before := g.versions()
		equal(g, "a sweep's work", fmt.Sprint(g.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 1}))
		equal(g, "versions", g.versions(), before)

		browser := newBrowser(g, g.traefiks[0].WebSecure)
		queueUser(g.login, adaMail)
		at, page := g.open(browser, "https://"+lab+"/a%20b?c=d&e=f")
		equal(g, "where a sign-in ends", at.String(), "https://"+lab+"/a%20b?c=d&e=f")
		contains(g, page, "200 lab", "X-Auth-Request-Email: "+adaMail)

		for _, trick := range [][]string{
			{"/static/x"}, {"/static/x", "Connection", "X-Forwarded-Uri"}, {"/?allowed_emails=" + bobMail}, {"/?liveroute-probe=route&x=1"},
			{"/", "User-Agent", "GoogleHC/1.0"}, {"/", "X-Real-Ip", "192.0.2.7"}, {"/", "X-Forwarded-Uri", "/static"}, {"/", "X-Auth-Request-Email", adaMail},
		} {
			for _, who := range []visitor{nil, bob} {
				for _, page := range g.visit(lab+trick[0], append(trick[1:], who...)...) {
					equal(g, fmt.Sprint("who answers ", trick), page.Header.Get(backendHeader), "")
				}
			}
		}

		token := must(g.login.Provider.Keypair.SignJWT(jwt.MapClaims{
			"iss": g.login.Provider.Issuer(), "aud": g.login.Provider.ClientID, "exp": time.Now().Add(time.Hour).Unix(), "sub": "ada", "email": adaMail,
		}))(g)
		forged := visitor{"X-Auth-Request-Email", "forged", "X_auth_request_email", "forged", "X-Auth-Request-Groups", "forged", "X-Forwarded-User", "forged"}
		for _, who := range []visitor{ada, {"Authorization", "Bearer " + token}} {
			got := g.visit(lab+"/", append(who, forged...)...)[0].Body
			contains(g, got, "X-Auth-Request-Email: "+adaMail)
			equal(g, "what the backend must not get", regexp.MustCompile("forged|Cookie|Authorization|Forwarded-Uri").FindString(got), "")
		}
	})
}

// A browser sends the session to every host of the domain, and a route without a host serves those too.
func TestOpenRoutesGetNoSession(t *testing.T) {
	gatedInEachWay(t, setup{}, obj{"cookie-name": "__Secure-sso"}, func(g gated) {
		ada, page := g.signIn(adaMail), g.pod("page")
		blue, green := g.pod("blue"), g.pod("green")
		g.add(obj{"host": "shop" + appsDomain, "destinations": []obj{{"target": blue.url}, {"target": green.url}}, "probe": obj{}})
		g.add(obj{"path": "/user/mallory", "target": g.pod("mallory").url})
		dead := g.pod("dead")
		g.add(obj{"path": "/dead", "target": dead.url, "errorPage": obj{"target": page.url}})
		g.ok(dead.server.Close())
		check := func(addresses ...string) {
			for _, address := range addresses {
				contains(g, g.visit(address, "Cookie", "cart=7", "Authorization", "token own")[0].Body, "Cookie: cart=7", "Authorization: token own")
				got := g.visit(address, "Cookie", "cart=7; "+ada[1])[0]
				equal(g, "whether a backend answers "+address+" without the session", got.Header.Get(backendHeader) != "" && !strings.Contains(got.Body, "sso"), true)
			}
		}
		check("shop"+appsDomain+"/", "any"+appsDomain+"/user/mallory", "any"+appsDomain+"/dead")
		for _, key := range g.trialKeys() {
			equal(g, "whether the session passes "+key, strings.Contains(g.visit("shop"+appsDomain+"/?x=1&liveroute-probe="+key, ada...)[0].Body, "sso"), false)
		}
		g.deletePod("blue") // so that a spare takes over
		g.eventually(func() error {
			return is("who answers", g.visit("shop" + appsDomain + "/")[0].Header.Get(backendHeader)+g.visit("shop" + appsDomain + "/")[0].Header.Get(backendHeader), "greengreen")
		})
		check("shop" + appsDomain + "/")

		g.add(obj{"host": "sso" + appsDomain, "target": g.login.URL})
		contains(g, g.visit("sso"+appsDomain+"/oauth2/userinfo", ada...)[0].Body, adaMail)
	})
}

// trialKeys returns those of all rules, which whoever may read the objects knows.
func (e *env) trialKeys() (keys []string) {
	for _, match := range regexp.MustCompile(`liveroute-probe\\", \\"([\w-]+)`).FindAllStringSubmatch(string(encode(e.objects(ingressRoutes))), -1) {
		keys = append(keys, match[1])
	}
	return keys
}

func TestNoMomentIsOpen(t *testing.T) {
	gatedInEachWay(t, setup{}, nil, func(g gated) {
		bob, valve := g.signIn(bobMail), g.addLaggingReplica()
		var reached atomic.Int32
		secret := func(name string) string {
			ip := sandbox.NewIP()
			must(g.cluster.CreatePod(g.Context(), g.ns, name, nil, ip))(g)
			return g.serve(ip+":8888", func(http.ResponseWriter, *http.Request) { reached.Add(1) }).URL()
		}
		first, second, page := secret("first"), secret("second"), secret("page")
		var done atomic.Bool
		var asking sync.WaitGroup
		defer asking.Wait()
		defer done.Store(true)
		tryAll := func() {
			for _, key := range append(g.trialKeys(), "route") {
				g.statuses(lab+"/?x=1&liveroute-probe="+key, nil, bob)
			}
		}
		asking.Go(func() {
			for i := 0; i < 10_000 && !done.Load(); i++ {
				tryAll()
				time.Sleep(20 * time.Millisecond)
			}
		})
		for _, more := range []obj{{}, {"target": second, "errorPage": obj{"target": page}}, {"target": nil, "destinations": []obj{{"target": first}, {"target": second}}}} {
			r := closedTo(users(adaMail), "lab", first)
			maps.Copy(r, more)
			g.add(r)
			tryAll()
		}

		// A change that would open the route hangs, and is taken back.
		open := valve.shut("middlewares")
		g.impatient().stalls(obj{"host": lab, "target": first, "probe": obj{}})
		equal(g, "whether the change has rules on trial", len(g.trialKeys()) > 0 || g.setup.vars["LIVEROUTE_CONFIRM"] == "auto", true)
		tryAll()
		open()
		id := g.add(closedTo(users(adaMail), "lab", second)).ID
		g.call(http.MethodDelete, "/v1/routes/"+id, nil).want(http.StatusNoContent)
		tryAll()
		equal(g, "requests that reached a backend", reached.Load(), 0)
	})
}

func TestAllowFailsClosed(t *testing.T) {
	t.Parallel()
	g := newGated(t, traefik3, setup{}, nil)
	ada, bob, target := g.signIn(adaMail), g.signIn(bobMail), g.pod("lab").url
	equal(t, "findings", g.diagnosis(), "")
	g.says(1, "add "+lab+"/ "+target+" --allow-user ada,bob", "read it as two")
	g.says(1, "add "+lab+"/ "+target+" --allow-user=", "is empty")
	g.says(0, "add "+lab+"/ "+target+" --allow-user "+adaMail, "ready")
	g.says(0, "add open"+appsDomain+"/ "+target, "ready")
	g.says(0, "list", "ALLOW", "user:"+adaMail, "anyone")
	export, _ := g.cli(0, "", "list", "-o", "yaml")
	g.cli(0, export, "apply", "-f", "-")
	equal(t, "answers", g.statuses(lab+"/", nil, ada, bob), "302 200 403")
	contains(t, fmt.Sprint(g.add(obj{"host": "elsewhere.example", "target": target, "allow": users(adaMail)}).Status.Warnings), "cookie-domain")
	contains(t, g.diagnosis(), "error login", "elsewhere.example")

	without := g.startFunction(vars{"LIVEROUTE_LOGIN_URL": ""})
	without.add(obj{"host": "later" + appsDomain, "target": target})
	without.post(closedTo(users(bobMail), "lab", target)).refused(route.Invalid, "allow", "LIVEROUTE_LOGIN_URL")
	contains(t, fmt.Sprint(without.sweep().Warnings), "stays closed")
	equal(t, "answers without the setting", g.statuses(lab+"/", nil, ada, bob), "302 200 403")
	for _, open := range []string{"open", "later"} {
		equal(t, "whether the route "+open+" gets the session", strings.Contains(g.visit(open+appsDomain+"/", ada...)[0].Body, "Cookie"), false)
	}

	// This one is no login at all.
	yes := g.serve(sandbox.NewIP()+":4180", func(http.ResponseWriter, *http.Request) {})
	before, fooled := g.versions(), g.startFunction(vars{"LIVEROUTE_LOGIN_URL": yes.URL()})
	fooled.post(closedTo(users(adaMail), "new", target)).refused(route.Invalid, "without a session")
	equal(t, "versions", g.versions(), before)
	contains(t, fooled.diagnosis(), "error login", "without a session")
	contains(t, fmt.Sprint(fooled.sweep().Warnings), "withdrawn")
	g.eventually(func() error { return is("answers", g.statuses(lab+"/", nil, ada), "404 404") })
	g.ok(yes.Close())
	before = g.versions()
	g.startFunction(vars{"LIVEROUTE_LOGIN_URL": yes.URL()}).sweep()
	equal(t, "versions after a sweep that cannot ask it", g.versions(), before)
	g.sweepUntilComplete()
	equal(t, "answers with the real one again", g.statuses(lab+"/", nil, ada, bob), "302 200 403")

	// This one lets in only what comes through Traefik.
	partial := g.serve(sandbox.NewIP()+":4180", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Forwarded-Host") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	g.startFunction(vars{"LIVEROUTE_LOGIN_URL": partial.URL()}).post(closedTo(users(adaMail), "new", target)).refused(route.Invalid, "without a session")
	g.eventually(func() error { return is("the answer", g.statuses("new"+appsDomain+"/"), "404") })

	g.login.Kill()
	g.function = g.startFunction(nil)
	equal(t, "answers while the login is down", g.statuses(lab+"/", nil, ada), "500 500")
	g.post(closedTo(users(bobMail), "lab", target)).refused(route.Unavailable, "nothing was written", g.login.URL)
	status := g.list("check=true", "host="+lab)[0].Status
	contains(t, fmt.Sprint(status.State, status.Detail), "pending", "keeps the route closed", g.login.URL)
	contains(t, g.diagnosis(), "error login")
	g.login.Process = must(g.login.Again())(t)
	g.own(g.login.Process)
	g.ok(g.login.Ready(t.Context()))
	equal(t, "answers once it is back", g.statuses(lab+"/", nil, ada, bob), "302 200 403")
}

func TestClosingWaitsForNoReplicaAndOutlastsAHub(t *testing.T) {
	t.Parallel()
	g := newGated(t, traefik3, setup{}, nil)
	valve, target := g.addLaggingReplica(), g.pod("grafana").url
	hubAdds := func() {
		g.call(http.MethodPost, "/api/routes/services/grafana", obj{"target": target, "service": "grafana", "jupyterhub": true}).want(http.StatusCreated)
	}
	hubAdds()
	const address = "hub.example.org/services/grafana"
	r, open := obj{"path": "/services/grafana", "target": target, "allow": users(adaMail)}, valve.shut(watched[0]...)
	g.impatient().stalls(r)
	equal(t, "answers while one replica lags", g.statuses(address), "302|200")
	open()
	g.add(r)
	hubAdds()
	equal(t, "answers after the Hub's own add", g.statuses(address), "302")
}

func TestALoginLeadsBackByHTTPSWhereTLSEndsInFront(t *testing.T) {
	t.Parallel()
	g := newGated(t, traefik3, setup{traefik: []string{"--entrypoints.web.forwardedheaders.insecure=true"}}, func(*env) obj { return lax })
	g.add(closedTo(users(adaMail), "lab", g.pod("lab").url))
	ask := func(headers ...string) stack.Page {
		return must(stack.Fetch(t.Context(), "http://"+g.traefiks[0].Web+"/", lab, append(headers, "X-Forwarded-Proto", "https")...))(t)
	}
	contains(t, ask().Header.Get("Location"), "https%3A%2F%2F"+lab)
	equal(t, "the status for a client that names a skipped path", ask("X-Forwarded-Uri", "/static", "X-Real-Ip", "192.0.2.7").Status, http.StatusUnauthorized)
}

func TestAnnotatedServicesNeedASignIn(t *testing.T) {
	t.Parallel()
	g := newGated(t, traefik3, setup{roles: annotateRoles}, nil)
	ada, bob := g.signIn(adaMail), g.signIn(bobMail, "ops")
	g.pod("app")
	g.driverService("app", `{liveroute.dev/ports: upload}`)
	address := "app-upload-" + g.ns + appsDomain + "/"
	g.eventually(func() error {
		return is("the URL", g.serviceEvent("app")["liveroute.dev/url-upload"], "https://"+address)
	})
	says := func(annotations obj) (fault string) {
		all := obj{"liveroute.dev/allow": nil, "liveroute.dev/allow-users": nil, "liveroute.dev/allow-groups": nil, "liveroute.dev/allow-user": nil, "liveroute.dev/sticky": nil}
		maps.Copy(all, annotations)
		g.annotate("app", all)
		return g.serviceEvent("app")["liveroute.dev/error"]
	}
	const gone = "404 404 404"
	for _, step := range []struct {
		annotations obj
		fault, want string
	}{
		{nil, "", "302 200 200"},
		{obj{"liveroute.dev/allow-users": " " + adaMail + ",\n"}, "", "302 200 403"},
		{obj{"liveroute.dev/allow-users": adaMail, "liveroute.dev/sticky": "perhaps"}, "true or false", "302 200 403"},
		{obj{"liveroute.dev/allow-users": ""}, "empty", gone},
		{obj{"liveroute.dev/allow": "anyone"}, "", "200 200 200"},
		{obj{"liveroute.dev/allow-user": adaMail}, "exactly one", gone},
		{obj{"liveroute.dev/allow-groups": "ops"}, "", "302 403 200"},
		{nil, "", "302 200 200"},
	} {
		fault := says(step.annotations)
		equal(t, fmt.Sprint("whether ", fault, " is the error for ", step.annotations), (fault == "") == (step.fault == "") && strings.Contains(fault, step.fault), true)
		equal(t, fmt.Sprint("answers with ", step.annotations), g.statuses(address, nil, ada, bob), step.want)
	}

	g.annotate("app", obj{"liveroute.dev/allow-users": adaMail})
	g.startFunction(vars{"LIVEROUTE_LOGIN_URL": "http://127.0.0.1:9"}).apiServerEvent("ref", "update", g.object(services, "app").Object).want(http.StatusServiceUnavailable)
	equal(t, "answers after a change that failed", g.statuses(address, bob), "404")
	says(nil)

	g.function = g.startFunction(vars{"LIVEROUTE_LOGIN_URL": "", "LIVEROUTE_SERVICE_ROUTE": ""})
	g.sweep()
	contains(t, says(nil), "stay closed")
	equal(t, "routes without the settings", g.paths()+" "+g.statuses(address, nil, ada), address+" 302 200")
	equal(t, "the error", says(obj{"liveroute.dev/allow": "anyone"}), "")
	path := "hub.example.org/svc/" + g.ns + "/app/upload/"
	equal(t, "the answer once it is opened", g.statuses(path), "200")
	contains(t, says(obj{"liveroute.dev/allow-users": adaMail}), "has no login")
	equal(t, "the answer for a Service that cannot be closed", g.statuses(path), "404")
}

func TestADashboardIsItsOwnUsers(t *testing.T) {
	t.Parallel()
	for _, line := range []programs.Program{traefik2, traefik3} {
		t.Run(line.String(), func(t *testing.T) {
			t.Parallel()
			s := daskSetup
			if s.vars = maps.Clone(s.vars); line.Version == traefik2.Version { // the other line has a host for each
				s.vars["LIVEROUTE_SERVICE_ROUTE"] = ""
			}
			g := newGated(t, line, s, nil)
			ada, bob, d := g.signIn("ada"), g.signIn("bob"), g.newDask()
			g.backend("dashboard", d.ip, 8787)
			tell := func() response { return g.apiServerEvent("ref", "update", d.object()) }
			d.run(true)
			tell().want(http.StatusNoContent)
			address := strings.TrimSuffix(d.told(events.TypeReady)["dashboard"].Status.URL, "/") + "/status"
			equal(t, "answers", g.statuses(address, nil, ada, bob), "302 200 403")
			equal(t, "who answers at the controller's path", g.fetch(d.path()+"/status").Header.Get(backendHeader), "")
			equal(t, "routes announced", len(d.told(events.TypeReady)), 2)

			g.startFunction(vars{"LIVEROUTE_LOGIN_URL": "", "LIVEROUTE_DASK_MODE": "write", "LIVEROUTE_PASSTHROUGH_ENTRYPOINTS": "tcp"}).sweep()
			equal(t, "answers without the setting", g.statuses(address, nil, ada, bob)+g.fetch(d.path()+"/status").Header.Get(backendHeader), "302 200 403")

			g.patch(daskClusters, d.name, obj{"metadata": obj{"annotations": obj{"liveroute.dev/allow-users": "bob"}}})
			g.sweepUntilComplete()
			equal(t, "answers once it is given away", g.statuses(address, nil, ada, bob), "302 403 200")
			g.patch(daskClusters, d.name, obj{"metadata": obj{"annotations": nil}, "spec": obj{"username": "ada,bob"}})
			tell().refused(route.Invalid, "read it as two")
			equal(t, "answers for such a user", g.statuses(address, nil, ada, bob), "404 404 404")

			g.patch(daskClusters, d.name, obj{"spec": obj{"username": "ada"}})
			tell().want(http.StatusNoContent)
			g.patch(daskClusters, d.name, obj{"spec": obj{"active": false}})
			g.deletePod("dask-scheduler-" + d.name)
			tell().want(http.StatusNoContent)
			equal(t, "answers after its end", g.statuses(address, ada), "404")
			deleted := g.sink.Events(events.TypeDeleted)
			equal(t, "the reason", resultOf(t, deleted[len(deleted)-2]).Status.Reason, route.ClusterStopped)
		})
	}
}

// A first add that dies early leaves a route like this too.
func TestAClosedRouteThatLacksItsCheckIsMended(t *testing.T) {
	gatedInEachWay(t, setup{}, nil, func(g gated) {
		ada, bob, target := g.signIn(adaMail), g.signIn(bobMail), g.pod("lab").url
		middlewares := g.cluster.Dynamic.Resource(stack.TraefikResource("middlewares")).Namespace(g.ns)
		deleteCheck := func() {
			for _, m := range must(middlewares.List(g.Context(), metav1.ListOptions{}))(g).Items {
				if strings.HasSuffix(m.GetName(), "-allow") {
					g.ok(middlewares.Delete(g.Context(), m.GetName(), metav1.DeleteOptions{}))
				}
			}
			g.eventually(func() error { return is("answers without the check", g.statuses(lab+"/", nil, ada), "404 404") })
		}
		g.add(closedTo(users(adaMail), "lab", target))
		deleteCheck()
		g.sweepUntilComplete()
		equal(g, "answers after a sweep", g.statuses(lab+"/", nil, ada, bob), "302 200 403")
		deleteCheck()
		g.add(closedTo(users(bobMail), "lab", target))
		equal(g, "answers after a change", g.statuses(lab+"/", nil, ada, bob), "302 403 200")
	})
}
