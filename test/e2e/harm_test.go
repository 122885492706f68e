package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// An add changes only its own route, also when it fails.

var everyWay = map[string]vars{"auto": nil, "traffic": byTraffic}

var onBothEntryPoints = vars{"LIVEROUTE_ENTRYPOINTS": "web,websecure", "LIVEROUTE_PUBLIC_URL": "https://hub.example"}

func TestEntryPointsOwnTLSHarmsNoNeighbour(t *testing.T) {
	onBothLines(t, setup{replicas: 1, traefik: tlsOnWebsecure, vars: onBothEntryPoints}, func(e *env) {
		e.theirs()
		domain := e.ns + ".example"
		sites := e.guardedSites(domain)
		ours, _ := e.tlsPod("ours", "ours")
		for _, settings := range everyWay {
			f := e.startFunction(settings)
			f.post(at("bank."+domain, "/docs", ours.url)).refused(route.Conflict, "their-bank", "other TLS options")
			f.post(at("vault."+domain, "/docs", ours.url)).refused(route.Conflict, "their-vault")
			f.post(obj{"protocol": "passthrough", "host": "vault." + domain, "target": ours.ip + ":8443"}).refused(route.Conflict, "their-vault")
			equal(e, "objects", e.kinds(), "")
			own := f.add(at("own."+domain, "/docs", ours.url))
			e.ok(sites.unharmed(e))
			equal(e, "at its own URL", e.meets(e.traefiks[0], own.Status.URL), "default.example 200 ours")
			f.deleteID(own.ID).want(http.StatusNoContent)
		}
	})
}

func TestNewEntryPointIsVettedToo(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, traefik: tlsOnWebsecure})
	e.theirs()
	domain := e.ns + ".example"
	sites, ours := e.guardedSites(domain), e.pod("ours")
	for way, settings := range everyWay {
		id := e.startFunction(settings).add(at("bank."+domain, "/docs", ours.url)).ID
		before, both := e.versions(), settings.and(vars{"LIVEROUTE_ENTRYPOINTS": "web,websecure"})
		blind := e.impatient(both, vars{"LIVEROUTE_TRAEFIK_SERVICE": e.ns + "/missing"})
		equal(t, way+": a sweep without a replica is complete", blind.sweep().Complete, false)
		equal(t, way+": objects", e.versions(), before)
		contains(t, fmt.Sprint(e.startFunction(both).sweep().Warnings), id, "their-bank")
		e.ok(sites.unharmed(e))
		e.deleteID(id).want(http.StatusNoContent)
	}

	// A pod's end has its routes rewritten too.
	e.add(obj{"host": "bank." + domain, "path": "/docs", "destinations": []obj{{"target": ours.url}, {"target": e.pod("ends").url}}})
	e.finishPod("ends")
	e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "web,websecure"}).podEvent(e.ns, "ends")
	equal(t, "destinations", len(e.list()[0].Destinations), 1)
	equal(t, "entry points", fmt.Sprint(e.objects(ingressRoutes)[0].Object["spec"].(obj)["entryPoints"]), "[web]")
	e.ok(sites.unharmed(e))
}

func TestAddKeepsTheTLSOptionsOfAnotherOfOurRoutes(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"}})
	e.clientAuth()
	host, a := e.ns+".example", e.pod("a")
	e.startFunction(vars{"LIVEROUTE_TLS_OPTIONS": "mtls"}).add(at(host, "/admin", a.url))
	for _, settings := range everyWay {
		e.startFunction(settings).post(at(host, "/docs", a.url)).refused(route.Conflict, "other TLS options")
	}
	e.ok(bystanders{"https://" + host + "/admin": "default.example demands a certificate"}.unharmed(e))
}

func TestTCPRouterThatEndsTLSKeepsItsConnections(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, traefik: tlsOnWebsecure, vars: onBothEntryPoints})
	e.theirs()
	host, ours := e.ns+".example", e.pod("ours")
	e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRouteTCP, metadata: {name: their-queue}, spec: {entryPoints: [websecure], tls: {},
  routes: [{match: 'HostSNI("%s")', services: [{name: theirs, port: 80}]}]}}`, host)
	queue := bystanders{"https://" + host + "/": "default.example 200 theirs"}
	e.eventually(func() error { return queue.unharmed(e) })
	for _, settings := range everyWay {
		e.startFunction(settings).post(at(host, "/docs", ours.url)).refused(route.Conflict, "their-queue")
	}
	e.ok(queue.unharmed(e))
}

func TestRedirectOfOneHostKeepsItsRequests(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	host, a := e.ns+".example", e.pod("a")
	e.apply(redirectingRouter, fmt.Sprintf("Host(%q)", host))
	redirected := bystanders{"http://" + host + "/login": "301"}
	e.eventually(func() error { return redirected.unharmed(e) })
	for _, settings := range everyWay {
		f := e.startFunction(settings)
		f.post(at(host, "/login", a.url)).refused(route.Conflict, "only redirects")
		f.add(to("/login", a.url))
		e.ok(redirected.unharmed(e))
	}
}

const redirectingRouter = `{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: to-https}, spec: {redirectScheme: {scheme: https, permanent: true}}}
---
{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: to-https}, spec: {entryPoints: [web], routes: [{kind: Rule,
  match: '%s', priority: 1, middlewares: [{name: to-https}], services: [{kind: TraefikService, name: noop@internal}]}]}}`

func TestRouteIsNeverServedWithoutItsEntryPointsCertificate(t *testing.T) {
	t.Parallel()
	ns := uniqueName("test")
	e := newEnv(t, traefik3, setup{
		replicas: 1, namespace: ns, vars: onBothEntryPoints, traefik: []string{"--entrypoints.websecure.http.tls.options=" + ns + "-mtls@kubernetescrd"},
	})
	e.clientAuth()
	a := e.pod("a")
	e.add(at("a.example", "/", a.url))
	e.ok(bystanders{"https://a.example/": "default.example demands a certificate"}.unharmed(e))
	written := e.versions()
	for way, settings := range everyWay {
		if answer := e.startFunction(settings).post(to("/open", a.url)); way == "traffic" {
			answer.refused(route.Conflict, "demands a client certificate")
		} else {
			answer.refused(route.Invalid, "host is required", "mtls")
		}
	}
	equal(t, "objects", e.versions(), written)
}

func TestRedirectKeepsItsRequests(t *testing.T) {
	redirected := bystanders{"http://hub.example/hub/login": "301", "http://other.example/user/ada": "301", "http://a.example/app": "301"}
	test := func(e *env) {
		hub := e.pod("hub")
		e.eventually(func() error { return redirected.unharmed(e) })
		for _, settings := range everyWay {
			e.startFunction(settings.and(vars{"LIVEROUTE_ENTRYPOINTS": "web"})).post(to("/user/ada", hub.url)).refused(route.Conflict, "only redirects")
			f := e.startFunction(settings)
			f.chpAddHub(hub.url).want(http.StatusCreated)
			for _, r := range []obj{to("/user/ada", hub.url), at("a.example", "/app", hub.url)} {
				equal(e, "over HTTPS", e.meets(e.traefiks[0], f.add(r).Status.URL), "default.example 200 hub")
			}
			e.ok(redirected.unharmed(e))
			equal(e, "repairs", len(f.sweep().Repaired), 0)
		}
	}
	t.Parallel()
	t.Run("the entry point's", func(t *testing.T) {
		onBothLines(t, setup{replicas: 1, traefik: slices.Concat(tlsOnWebsecure, lowRedirect), vars: onBothEntryPoints}, test)
	})
	t.Run("a router's", func(t *testing.T) {
		e := onTraefik3(t, setup{replicas: 1, traefik: tlsOnWebsecure, vars: onBothEntryPoints})
		e.apply(redirectingRouter, `PathPrefix("/")`)
		test(e)
	})
}

func TestRouteWithoutAHostLeavesSitesTheirPaths(t *testing.T) {
	onBothLines(t, setup{replicas: 1, neighbours: true}, func(e *env) {
		e.theirs()
		ours := e.pod("ours")
		e.moveIn(ingressRoute("low", "Host(`low.example`)", 10), ingressRoute("lowest", "Host(`lowest.example`)", 1), e.site("site", "site.io"),
			ingressRoute("pattern", "HostRegexp(`{app:[a-z]+}.apps.io`) || HostRegexp(`^(www|[a-z]{2,9})\\.apps\\.io$`)", 10))
		sites := bystanders{"http://shop.apps.io/login": "200 theirs", "http://low.example/login": "200 theirs", "http://site.io/login": "200 theirs"}
		if !e.listenersAreRouters() { // or that would shadow it already
			sites["http://lowest.example/login"] = "200 theirs"
		}

		// Where the neighbours cannot be seen, nothing is written.
		e.startFunction(vars{"LIVEROUTE_TRAEFIK_API_PORT": "1"}).post(to("/login", ours.url)).refused(route.Unavailable, "nothing was written")
		blind := e.startFunction(byTraffic)
		e.revokeNeighbours()
		blind.post(to("/login", ours.url)).refused(route.Unavailable, "nothing was written", "liveroute-neighbours")
		equal(e, "objects", e.kinds(), "")

		for _, settings := range everyWay {
			f := e.startFunction(settings)
			added := f.add(to("/login", ours.url))
			e.wantServed("other.example/login", "ours")
			e.ok(sites.unharmed(e))
			equal(e, "the revision after the same add", f.add(to("/login", ours.url)).Status.Revision, added.Status.Revision)
			f.deleteID(added.ID).want(http.StatusNoContent)
		}
	})
}

func (e *env) revokeNeighbours() {
	e.ok(e.cluster.Client.RbacV1().ClusterRoleBindings().Delete(e.Context(), "liveroute-neighbours-"+e.ns, metav1.DeleteOptions{}))
	e.awaitRight("", "list", "ingresses.networking.k8s.io", false)
}

func TestSecondTenantCannotTakeAHubsHost(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://hub.example"}})
	hubs, others := e.inNamespace(), e.inNamespace()
	e.watch(hubs, others)
	tenants := fmt.Sprintf("tenants:\n  hub: {tokenFile: %s, namespaces: [%s]}\n", e.file("hub"), hubs.ns)
	e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(tenants)}).as("hub").chpAddHub(hubs.pod("hub").url).want(http.StatusCreated)

	f := e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(tenants + fmt.Sprintf("  other: {tokenFile: %s, namespaces: [%s]}", e.file("other"), others.ns))})
	thief := others.pod("thief")
	for _, r := range []obj{at("hub.example", "/", thief.url), at("Hub.Example.", "/hub/login", thief.url), {"protocol": "passthrough", "host": "hub.example", "target": thief.ip + ":8443"}} {
		f.as("other").post(r).refused(route.Conflict, "another tenant")
	}
	f.as("other").post(to("/hub/login", thief.url)).refused(route.Invalid, "host is required")
	f.as("other").add(at("other.example", "/", thief.url))
	f.as("hub").chpAdd("/user/ada", hubs.pod("ada").url).want(http.StatusCreated)
	e.wantServed("hub.example/user/ada", "ada")
	e.wantServed("hub.example/hub/login", "hub")
}

func TestRouteWithoutAHostCannotTakeATenantsHost(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles, vars: vars{"LIVEROUTE_PUBLIC_URL": "http://hub.example"}})
	others := e.inNamespace()
	e.watch(others)
	f := e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf(`tenants:
  default: {tokenFile: %s, namespaces: [%s]}
  other: {tokenFile: %s, namespaces: [%s]}`, e.file(apiToken), e.ns, e.file("other"), others.ns))})
	id := f.as("other").add(at("hub.example", "/app", others.pod("theirs").url)).ID
	login := to("/login", e.pod("ours").url)
	f.post(login).refused(route.Conflict, "hub.example", "another tenant")
	f.as("other").deleteID(id).want(http.StatusNoContent)
	f.add(login)
}

func TestQuotaBoundsTombstonesAndReservations(t *testing.T) {
	a, _ := onTraefik3(t, setup{replicas: 1, roles: tenantRoles}).twoTeams("maxRoutes: 2", "")
	sent := time.Now()
	for i := range 12 {
		a.send(events.TypeDelete, obj{"host": "a.example", "path": fmt.Sprint("/never-", i)}).want(http.StatusOK)
	}
	equal(t, "objects", a.kinds(), "IngressRoute IngressRoute")
	a.send(events.TypeAdd, at("a.example", "/never-11", a.pod("a").url), "Ce-Time", sent.UTC().Format(time.RFC3339Nano)).refused(route.Superseded)

	reserve := func(i int) response {
		return a.call(http.MethodPut, fmt.Sprintf("/v1/claims/host-%d.example", i), obj{})
	}
	reserve(0).want(http.StatusOK)
	statuses := atOnce(8, func(i int) response { return reserve(i + 1) })
	equal(t, "answers", statuses[http.StatusOK] <= 1 && statuses[http.StatusOK]+statuses[http.StatusForbidden] == 8, true)
	reserve(20).want(http.StatusOK, http.StatusForbidden)
	reserve(21).refused(route.Forbidden, "maxRoutes")
	reserve(0).want(http.StatusOK)
}

func TestAddOnAGatewayHarmsNoNeighbour(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	e.theirs()
	sites, ours := e.redirectingGateway(), e.pod("ours")
	e.post(to("/login", ours.url)).refused(route.Conflict, "their-site", "LIVEROUTE_PUBLIC_URL")
	e.startFunction(vars{"LIVEROUTE_GATEWAY": e.ns + "/edge/web"}).post(at("a.example", "/app", ours.url)).refused(route.Conflict, "to-https")
	equal(t, "objects", e.kinds(), "")

	f := e.startFunction(vars{"LIVEROUTE_PUBLIC_URL": "https://hub.example"})
	for _, r := range []obj{to("/", ours.url), to("/login", ours.url), at("a.example", "/app", ours.url)} {
		equal(t, "over HTTPS", e.meets(e.traefiks[0], f.add(r).Status.URL), "default.example 200 ours")
	}
	e.ok(sites.unharmed(e))
	equal(t, "repairs", len(f.sweep().Repaired), 0)

	e.revokeNeighbours()
	f.post(at("b.example", "/", ours.url)).refused(route.Unavailable, "nothing was written", "liveroute-neighbours")
}

func TestAddOnAGatewayTiesOnNoListener(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	e.theirs()
	e.gateway(webListener + "," + httpsListener)
	plain := httpRoute("their-app", "a.example", "/app")
	plain.manifest = strings.Replace(plain.manifest, "{name: edge}", "{name: edge, sectionName: web}", 1)
	e.moveIn(plain)
	e.post(at("a.example", "/app", e.pod("ours").url)).refused(route.Conflict, "their-app", `listener "web"`)
	equal(t, "objects", e.kinds(), "")
}

func TestLaterNeighbourTakesNoRouteOffAGateway(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	e.theirs()
	e.gateway(webListener + "," + httpsListener)
	e.moveIn(neighbour{"to-https", toHTTPS})
	e.add(to("/app", e.pod("ours").url))
	e.moveIn(httpRoute("their-site", "example.com", "/"))
	equal(t, "repairs", len(e.sweep().Repaired), 0)
	equal(t, "over HTTPS", e.meets(e.traefiks[0], "https://hub.example/app"), "default.example 200 ours")
}

func TestNoPathThatAClientCanLearnLeadsFurtherThanItsRoute(t *testing.T) {
	e := onGateway(t, setup{replicas: 1})
	a := e.pod("a")
	// paths returns those of the badge, which a neighbour may have seen, and of the trial rules.
	paths := func(r obj) []string {
		result := e.add(r)
		all := regexp.MustCompile(`/\.liveroute/\w+`).FindAllString(string(encode(e.object(httpRoutes, "lr-"+result.ID).Object["spec"])), -1)
		equal(t, "a path tells of the answer", strings.Contains(fmt.Sprint(all), result.ID) || strings.Contains(fmt.Sprint(all), result.Status.Revision), false)
		equal(t, "the badge's answer", e.fetch(result.Host+all[0]).Status, http.StatusFound)
		return all
	}
	twice := func(target string) []obj { return []obj{{"target": target}, {"target": target}} }
	equal(t, "paths of a plain route", len(paths(at("a.example", "/app", a.url))), 1)
	e.wantServed("b.example"+paths(obj{"host": "b.example", "path": "/app", "destinations": twice(a.url)})[1]+"/more", "")
	trial := paths(obj{"host": "c.example", "path": "/app", "destinations": twice(a.url + "/public"), "stripPrefix": true})[1]
	contains(t, e.fetch("c.example"+trial+"/more").Body, "a HTTP/1.1 /public/more")
}
