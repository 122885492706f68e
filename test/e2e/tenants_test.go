package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// team is a tenant: an env for its namespace, whose function calls as it.
type team struct {
	*env
	name, tokenFile string
	// home is the function's own namespace.
	home string
}

var tenantRoles = []string{"liveroute-claims", "liveroute-dask", "liveroute-annotate"}

// inNamespace returns the env for one more namespace, in which the function has its rights.
func (e *env) inNamespace() *env {
	other := *e
	other.ns = uniqueName("team")
	e.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, other.ns)
	e.grant(other.ns)
	return &other
}

// watch replaces the Traefiks with ones that watch more namespaces.
func (e *env) watch(others ...*env) {
	namespaces := e.ns
	for _, other := range others {
		namespaces += "," + other.ns
	}
	for _, t := range e.traefiks {
		t.Kill()
	}
	e.traefiks = e.startTraefiks(len(e.traefiks), "--providers.kubernetescrd.namespaces="+namespaces)
	e.publishReplicas(e.traefiks...)
	for _, other := range others {
		other.traefiks = e.traefiks
	}
}

// twoTeams configures two tenants, each with more fields, and starts an instance for each to call.
func (e *env) twoTeams(fieldsA, fieldsB string) (a, b team) {
	teams := []team{{env: e.inNamespace(), name: "alpha"}, {env: e.inNamespace(), name: "beta"}}
	e.watch(teams[0].env, teams[1].env)
	config := "classes: {default: {ports: {5432: tcp}}}\ntenants:\n"
	for i, fields := range []string{fieldsA, fieldsB} {
		t := &teams[i]
		t.home, t.sink, t.tokenFile = e.ns, e.newSink(), e.file("token-"+t.name)
		config += fmt.Sprintf("  %s: {tokenFile: %s, namespaces: [%s], sink: %q, %s}\n", t.name, t.tokenFile, t.ns, t.sink.url, fields)
	}
	e.setup.vars = vars{"LIVEROUTE_CONFIG": e.file(config), "LIVEROUTE_SWEEP_TOKEN": "broom"}
	for _, t := range teams {
		t.function = e.startFunction(nil).as("token-" + t.name)
	}
	return teams[0], teams[1]
}

func at(host, path, target string) obj { return obj{"host": host, "path": path, "target": target} }

func TestTenantsCannotReachEachOther(t *testing.T) {
	onBothLines(t, setup{roles: tenantRoles}, func(e *env) {
		victim, rival := e.twoTeams("host: a.example", `hosts: [a.example, "*.b.example"], host: www.b.example, hubHostRouting: true, serviceRoute: "a.example/{name}/{port}"`)
		theirs, mine := victim.pod("theirs"), rival.pod("mine")
		service := victim.service("theirs")
		id := victim.add(to("/app", theirs.url)).ID
		victim.chpAdd("/user/ada", theirs.url).want(http.StatusCreated)
		victim.add(obj{"protocol": "tcp", "port": 5432, "target": theirs.server.Address})
		victim.call(http.MethodPut, "/v1/claims/a.example", nil).want(http.StatusOK)
		record, daskCluster := victim.object(ingressRoutes, "lr-"+id).Object, victim.newDask()
		before, heard := victim.versions(), len(victim.sink.Events())

		for what, tc := range map[string]struct {
			route  obj
			reason route.Reason
		}{
			"replace":               {at("a.example", "/app", mine.url), route.Conflict},
			"shadow":                {at("A.example.", "/app/login", mine.url), route.Conflict},
			"catch the rest":        {at("a.example", "/", mine.url), route.Conflict},
			"take by SNI":           {obj{"protocol": "passthrough", "host": "a.example", "target": mine.server.Address}, route.Conflict},
			"take the port":         {obj{"protocol": "tcp", "port": 5432, "target": mine.server.Address}, route.Conflict},
			"use another host":      {at("c.example", "/", mine.url), route.Forbidden},
			"write in their place":  {obj{"namespace": victim.ns, "target": theirs.url}, route.Forbidden},
			"target their pod":      {to("/", theirs.url), route.Forbidden},
			"target their Service":  {to("/", "theirs."+victim.ns), route.Forbidden},
			"target its cluster IP": {to("/", service.Spec.ClusterIP), route.Forbidden},
			"hide it among others":  {obj{"destinations": []obj{{"target": mine.url, "weight": 1}, {"target": theirs.url, "weight": 0}}}, route.Forbidden},
			"read it as error page": {obj{"target": mine.url, "errorPage": obj{"target": theirs.url}}, route.Forbidden},
			"name a middleware":     {obj{"target": mine.url, "middlewares": []string{"auth"}}, route.Invalid},
		} {
			for _, r := range []response{rival.post(tc.route), rival.send(events.TypeAdd, tc.route).want(http.StatusBadRequest, http.StatusForbidden)} {
				if strings.Contains(string(r.refused(tc.reason).body), victim.name) {
					e.Errorf("%s: the refusal names the other tenant: %s", what, r.body)
				}
			}
		}
		rival.post(at("a.example", "/x", mine.url)).refused(route.Conflict, "host a.example")
		rival.get(id).refused(route.NotFound)
		rival.call(http.MethodGet, "/v1/routes?namespace="+victim.ns, nil).refused(route.Forbidden)
		rival.call(http.MethodDelete, "/v1/routes?path=/app&host=a.example&namespace="+victim.ns, nil).refused(route.Forbidden)
		rival.call(http.MethodPut, "/v1/claims/a.example", obj{"depth": 1}).refused(route.Conflict)
		rival.call(http.MethodDelete, "/v1/claims/a.example", nil).refused(route.Conflict)
		rival.call(http.MethodGet, "/v1/claims/a.example", nil).refused(route.NotFound)
		equal(e, "claims", string(rival.call(http.MethodGet, "/v1/claims", nil).body), `{"claims":[]}`+"\n")

		// To the rival these routes do not exist, so deleting them is a success that does nothing.
		rival.call(http.MethodDelete, "/v1/routes/"+id, nil).want(http.StatusNoContent)
		contains(e, string(rival.send(events.TypeDelete, obj{"id": id}).want(http.StatusOK).body), `{"id":"`+id+`","namespace":"`+rival.ns)

		rival.chp(http.MethodPost, "/a.example/user/ada", obj{"target": mine.url}).refused(route.Conflict)
		rival.chp(http.MethodPost, "/www.b.example/user/ada", obj{"target": theirs.url}).refused(route.Forbidden)
		rival.chp(http.MethodGet, "/a.example/user/ada", nil).want(http.StatusNotFound)
		rival.chp(http.MethodDelete, "/a.example/user/ada", nil).want(http.StatusNotFound)

		for _, object := range []obj{record, daskCluster.object(), victim.object(services, "theirs").Object} {
			rival.apiServerEvent("resource", "delete", object).refused(route.Forbidden)
		}
		rival.driverService("mine", `{liveroute.dev/ports: upload}`)
		contains(e, rival.serviceEvent("mine")["liveroute.dev/error"], "belongs to another tenant")

		equal(e, "what the rival sees", rival.paths()+rival.chpKeys()+fmt.Sprint(rival.sweep().Checked), "0")
		equal(e, "the victim's objects", victim.versions(), before)
		equal(e, "the victim's events", len(victim.sink.Events()), heard)
		equal(e, "the operator's events", len(e.sink.Events()), 0)
		if strings.Contains(fmt.Sprint(rival.sink.Events()), `"target":`) || len(rival.sink.Events(events.TypeReady)) > 0 {
			e.Errorf("the rival heard %v", rival.sink.Events())
		}
		e.wantServed("a.example/app/login", "theirs")
		equal(e, "routes that the operator sweeps", victim.as("broom").sweep().Checked, 3)
	})
}

func TestTokenRotation(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	e.allowTokenReview()
	a, b := e.twoTeams("", "serviceAccounts: ["+e.ns+"/robot]")
	a.post(to("/", a.pod("a").url)).refused(route.Invalid, "host is required")
	status := func(token string) int { return a.as(token).call(http.MethodGet, "/v1/routes", nil).status }
	for _, step := range [][2]string{{"token-alpha\nnext", "200 200"}, {"next\n", "401 200"}, {"", "401 401"}} {
		e.ok(os.WriteFile(a.tokenFile, []byte(step[0]), 0o600))
		equal(t, "old and new with "+step[0], fmt.Sprint(status("token-alpha"), status("next")), step[1])
	}
	e.ok(os.WriteFile(a.tokenFile, []byte("token-beta"), 0o600))
	equal(t, "a token that two tenants have", status("token-beta"), http.StatusUnauthorized)
	equal(t, "the environment's token", status(apiToken), http.StatusUnauthorized)
	equal(t, "namespace", b.as(e.accountToken("robot", "liveroute")).add(at("b.example", "/", b.pod("b").url)).Namespace, b.ns)
}

func TestTenantsInOneNamespace(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	first := e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("tenants: {default: {}, other: {tokenFile: %s, namespaces: [%s]}}", e.file("other"), e.ns))})
	other, r := first.as("other"), at("a.example", "/", e.pod("a").url)
	id := first.add(r).ID
	other.post(r).refused(route.Conflict, "a.example")
	other.send(events.TypeDelete, obj{"id": id}).want(http.StatusOK)
	other.get(id).refused(route.NotFound)
	equal(t, "the other's routes", other.paths(), "")
	e.wantServed("a.example/", "a")

	// One tenant's marker, however new, does not hold up the other.
	first.send(events.TypeDelete, obj{"id": id}, "Ce-Time", time.Now().Add(4*time.Minute).Format(time.RFC3339)).want(http.StatusOK)
	other.send(events.TypeDelete, obj{"id": id}).want(http.StatusOK) // nor can the other wipe it
	first.send(events.TypeAdd, r, "Ce-Time", time.Now().Add(time.Minute).Format(time.RFC3339)).refused(route.Superseded)
	other.send(events.TypeAdd, r).event(events.TypeReady)
	equal(t, "the first's routes", first.paths(), "")
}

func TestTenantWithTwoNamespaces(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	second, other := e.inNamespace(), e.inNamespace()
	e.watch(second, other)
	config := func(namespaces string) vars {
		return vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("tenants: {default: {namespaces: [%s]}, other: {tokenFile: %s, namespaces: [%s]}}", namespaces, e.file("other"), other.ns))}
	}
	f, proxy := e.proxied(config(e.ns + ", " + second.ns))
	r := obj{"host": "a.example", "namespace": second.ns, "target": second.pod("a").url}
	born := time.Now()

	// A delete that names no namespace still beats an older add on its way to the second.
	reached, release := proxy.hold(writes("ingressroutes"))
	older := inBackground(func() response {
		return f.send(events.TypeAdd, r, "Ce-Time", born.Format(time.RFC3339Nano))
	})
	<-reached
	f.send(events.TypeDelete, obj{"host": "a.example"}).event(events.TypeDeleted)
	release()
	older().refused(route.Superseded)

	// Its retry finds what the first try left there.
	id := f.add(r).ID
	restore := e.sink.fail(http.StatusBadGateway)
	f.deleteID(id).refused(route.Unavailable)
	restore()
	f.deleteID(id).want(http.StatusNoContent)
	equal(t, "the route deleted", resultOf(t, e.sink.Events(events.TypeDeleted)[1]).Namespace, second.ns)
	equal(t, "objects", second.kinds(), "")

	// A route in a namespace that the file no longer names serves on, and keeps its host.
	f.add(r)
	e.startFunction(config(e.ns)).as("other").post(at("a.example", "/x", other.pod("b").url)).refused(route.Conflict)
}

func TestTwoHubsShareOneFunction(t *testing.T) {
	e := onTraefik3(t, setup{roles: tenantRoles})
	a, b := e.twoTeams("host: alpha.example", "host: beta.example")
	b.function = a.as(b.token)
	var hubs []*hub
	for _, team := range []team{a, b} {
		h := team.newHub()
		h.host = team.name + ".example"
		h.start(stockProxy(team.function))
		e.wantJupyter(h.host + h.spawn("ada", ""))
		hubs = append(hubs, h)
	}
	before := a.versions() + b.versions()
	hubs[0].checkRoutes()
	hubs[1].checkRoutes()
	equal(t, "versions", a.versions()+b.versions(), before)
	hubs[0].stop("ada", "")
	equal(t, "routes", a.paths()+" | "+b.paths(), "alpha.example/ | beta.example/ beta.example/user/ada")
	e.wantJupyter("beta.example/user/ada")
}
