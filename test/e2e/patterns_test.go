package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// patterned is a tenant with the env's namespace and the pattern NAMESPACE-*, beside one whose namespace that would match.
type patterned struct {
	*env
	proxy     *apiProxy
	neighbour *env
}

// sibling returns the env for a namespace whose name begins with this one's. Nothing is bound there.
func (e *env) sibling(suffix string) *env {
	other := *e
	other.ns = e.ns + "-" + suffix
	must(e.cluster.Client.CoreV1().Namespaces().Create(e.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: other.ns}}, metav1.CreateOptions{}))(e)
	return &other
}

func (e *env) withPattern(users ...string) (p patterned, namespaces []*env) {
	p = patterned{env: e, neighbour: e.sibling("taken")}
	for _, user := range users {
		namespaces = append(namespaces, e.sibling(user))
	}
	e.watch(append(namespaces, p.neighbour)...)
	config := fmt.Sprintf("tenants: {default: {namespaces: [%s, '%[1]s-*']}, other: {tokenFile: %s, namespaces: [%s]}}", e.ns, e.file("other-token"), p.neighbour.ns)
	e.function, p.proxy = e.proxied(vars{"LIVEROUTE_CONFIG": e.file(config), "LIVEROUTE_HOST": "hub.example"})
	contains(e, e.diagnosis(), "error rights", "allNamespaces")
	for _, role := range []string{"liveroute-dask", "liveroute-annotate", "liveroute-routes"} {
		must(e.cluster.Kubectl(e.Context(), "", "create", "clusterrolebinding", role+"-"+e.ns, "--clusterrole", role, "--serviceaccount", e.ns+":liveroute"))(e)
	}
	e.awaitRight(p.neighbour.ns, "create", "services", true)
	for _, other := range append(namespaces, p.neighbour) {
		other.function = e.function
	}
	p.neighbour.function = e.as("other-token")
	return p, namespaces
}

// hubAdds repeats an add after a 503, as a Hub does. The first has a claim to take, and only 7 s.
func (p patterned) hubAdds(add func() response) {
	p.Helper()
	var answer response
	p.eventually(func() error {
		answer = add()
		return is("the answer is a 503", answer.status == http.StatusServiceUnavailable, false)
	})
	answer.want(http.StatusCreated)
}

func TestHubWithANamespaceForEachUser(t *testing.T) {
	onBothLines(t, setup{alone: true, replicas: 1, roles: tenantRoles}, func(e *env) {
		p, users := e.withPattern("ada", "bob---1f", "cy")
		ada, bob, cy := users[0], users[1], users[2]
		e.pod("hub")
		// This stands in for kube-proxy.
		hubIP := e.service("hub").Spec.ClusterIP
		e.backend("hub-by-service", hubIP, 80)
		p.hubAdds(func() response { return e.chpAddHub("http://hub") })

		server := ada.pod("ada")
		bob.serverPod("bob")
		p.hubAdds(func() response { return e.chpAdd("/user/ada", server.url) })
		p.proxy.take()
		p.hubAdds(func() response { return e.chpAdd("/user/bob", "http://bob."+bob.ns+".svc.cluster.local") })
		equal(e, "writes to the claim for a further namespace", slices.ContainsFunc(p.proxy.take(), func(r *http.Request) bool {
			return isWrite(r) && strings.Contains(r.URL.Path, "configmaps")
		}), false)
		for name, user := range map[string]*env{"ada": ada, "bob": bob} {
			e.wantServed("hub.example/user/"+name, name)
			equal(e, "records and Services beside "+name, len(user.objects(ingressRoutes, services)), 3)
		}
		before := ada.versions()
		p.hubAdds(func() response { return e.chpAdd("/user/ada", server.url) })
		e.add(e.list("namespace=" + ada.ns)[0])
		equal(e, "keys", e.chpKeys(), "/|/user/ada|/user/bob")
		equal(e, "a sweep's work", fmt.Sprint(e.sweep()), fmt.Sprint(sweepReport{Complete: true, Checked: 3}))
		equal(e, "versions", ada.versions(), before)
		e.eventually(func() error { return is("findings", e.diagnosis(), "") })
		_ = server.server.Close()
		e.wantServed("hub.example/user/ada", "hub-by-service")

		// The pattern stops at the other tenant's namespace, and at its routes.
		theirs := p.neighbour.pod("theirs")
		p.neighbour.service("theirs")
		for _, target := range []string{theirs.url, "http://theirs." + p.neighbour.ns} {
			e.chp(http.MethodPost, "/x", obj{"target": target}).refused(route.Forbidden)
			e.chpAdd("/user/x", target).want(http.StatusCreated) // no user's route may stop a Hub
			e.wantServed("hub.example/user/x", "hub")
		}
		e.post(obj{"path": "/x", "target": theirs.url, "namespace": p.neighbour.ns}).refused(route.Forbidden)
		p.neighbour.post(at("hub.example", "/x", theirs.url)).refused(route.Conflict, "another tenant")
		p.neighbour.add(at("theirs.example", "/", theirs.url))
		equal(e, "routes", e.paths(), "hub.example/ hub.example/user/ada hub.example/user/bob")

		// A server that has moved takes its route along, which nobody else may do by accident.
		moved := cy.pod("moved")
		e.post(to("/user/ada", moved.url)).refused(route.Conflict, ada.ns)
		e.chp(http.MethodPost, "/user/ada", obj{"target": theirs.url}).refused(route.Forbidden)
		equal(e, "versions after a refused move", ada.versions(), before)
		p.hubAdds(func() response { return e.chpAdd("/user/ada", moved.url) })
		e.wantServed("hub.example/user/ada", "moved")
		ada.awaitKinds("")

		// The address of the Hub's Service may go to another.
		e.remove(services, "hub")
		bob.finishPod("bob")
		report := e.sweep()
		equal(e, "repaired and removed", fmt.Sprint(len(report.Repaired), len(report.Removed)), "1 1")
		equal(e, "objects with the old address", strings.Contains(fmt.Sprint(cy.objects()), `"`+hubIP+`"`), false)
		cy.deletePod("moved")
		cy.awaitKinds("")
		e.chp(http.MethodDelete, "/user/ada", nil).want(http.StatusNotFound)
	})
}

func TestPatternsCostNoCallForEachNamespace(t *testing.T) {
	e := onTraefik3(t, setup{race: true, alone: true, replicas: 1, roles: tenantRoles})
	p, users := e.withPattern(strings.Fields("a b c d e f g h i j k l m n")...)
	calls := func() int {
		p.proxy.take()
		e.chpKeys()
		e.list("check=true")
		equal(t, "the sweep is complete", e.sweep().Complete, true)
		return len(slices.DeleteFunc(p.proxy.take(), func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/services/traefik") }))
	}
	hub := e.pod("hub")
	p.hubAdds(func() response { return e.chpAddHub(hub.url) })
	var few int
	for i, user := range users {
		server := user.pod("server")
		if p.hubAdds(func() response { return e.chpAdd(fmt.Sprint("/user/", i), server.url) }); i == kube.FewReads { // from which on a listing replaces the single reads
			few = calls()
		}
	}
	equal(t, "calls for fourteen namespaces, against nine", calls(), few)

	byClusterIP := e.call(http.MethodPost, "/v1/routes?dryRun=true", to("/x", users[4].service("server").Spec.ClusterIP)).want(http.StatusOK)
	contains(t, string(byClusterIP.body), `"namespace":"`+users[4].ns)

	// DaskClusters and annotated Services are found there by events and by the sweep, but not in the other tenant's namespace.
	for _, user := range []*env{users[0], users[1], p.neighbour} {
		user.pod("web")
		user.service("web", func(s *corev1.Service) {
			s.Annotations = map[string]string{"liveroute.dev/ports": "http", "liveroute.dev/sticky": "true"}
		})
	}
	for _, user := range []*env{users[0], p.neighbour} {
		e.send("dev.knative.apiserver.ref.add", obj{"apiVersion": "v1", "kind": "Service", "namespace": user.ns, "name": "web"}).want(http.StatusNoContent)
	}
	equal(t, "the route for an event is sticky", e.list("path=/svc/" + users[0].ns + "/web/http")[0].Sticky, true)
	p.neighbour.apply(`{apiVersion: gateway.dask.org/v1alpha1, kind: DaskCluster, metadata: {name: odd}, spec: {active: maybe}}`)
	users[2].newDask().run(false)
	e.eventually(func() error {
		e.sweep()
		return errors.Join(e.serves("hub.example/svc/"+users[1].ns+"/web/http/", "web"), is("Dask's routes and the user's", len(e.list("namespace="+users[2].ns)), 3))
	})
	equal(t, "objects in the other tenant's namespace", p.neighbour.kinds(), "")

	// Of adds that race in several of them, one wins.
	var created atomic.Int32
	inFlight(4, 4, func(i int) {
		if e.post(obj{"path": "/raced", "target": "pod/server:8888", "namespace": users[i].ns}).want(http.StatusCreated, http.StatusConflict).status == http.StatusCreated {
			created.Add(1)
		}
	})
	equal(t, "adds that won, and routes", fmt.Sprint(created.Load(), len(e.list("path=/raced"))), "1 1")

	// A delete by event holds off an older add in any of them.
	late := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	e.send(events.TypeDelete, obj{"path": "/late"}).want(http.StatusOK)
	e.send(events.TypeAdd, to("/late", users[3].pod("late").url), "Ce-Time", late).refused(route.Superseded)
}
