package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/stack"
)

func TestTwoTraefiksEachServeTheirClass(t *testing.T) {
	onBothLines(t, setup{roles: tenantRoles, traefik: []string{"--providers.kubernetescrd.ingressclass=public"}}, func(e *env) {
		internal := e.startTraefiks(2, "--providers.kubernetescrd.ingressclass=internal")
		login := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Forwarded-Uri") == "/app/secret" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		config := func(middleware string) vars {
			return vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf(`
classes:
  public: {traefikService: %s/traefik, ingressClass: public, publicURL: "https://www.example:8443"}
  internal:
    traefikAPI: %s
    ingressClass: internal
    middlewares: [%s]
    ports: {5432: tcp}
    labels: {edge: internal}
    annotations: {external-dns.alpha.kubernetes.io/target: "lb-1.example,lb-2.example"}
tenants:
  default: {classes: [public, internal]}`, e.ns, apiList(internal), middleware))}
		}
		f, inside := e.startFunction(config("login")), obj{"class": "internal", "path": "/app", "target": e.pod("inside").url}
		e.impatient(config("login")).stalls(inside, "disabled", "login")
		for name, address := range map[string]string{"login": login.URL(), "nobody": login.URL() + "/"} {
			e.apply(`{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: %s}, spec: {forwardAuth: {address: %q}}}`, name, address)
		}
		equal(e, "routeclass", events.Extension(f.send(events.TypeAdd, inside).event(events.TypeReady), events.RouteClass), "internal")
		e.ok(serves(e.T, internal, "/app", "inside"))
		e.wantServed("/app", "")
		equal(e, "behind forward-auth", must(stack.Fetch(e.Context(), "http://"+internal[0].Web+"/app/secret", ""))(e).Status, http.StatusUnauthorized)
		for _, object := range e.objects() {
			equal(e, object.GetKind(), object.GetLabels()["edge"]+" "+object.GetAnnotations()["external-dns.alpha.kubernetes.io/target"], "internal lb-1.example,lb-2.example")
		}

		outside := e.pod("outside")
		public := f.add(to("/app", outside.url))
		equal(e, "url", public.Status.URL, "https://www.example:8443/app")
		e.wantServed("/app/secret", "outside")
		e.ok(serves(e.T, internal, "/app", "inside"))
		equal(e, "routes that a change of the class touches", len(e.startFunction(config("nobody")).sweep().Repaired), 1)
		f.deleteID(public.ID).want(http.StatusNoContent)
		e.ok(serves(e.T, internal, "/app", "inside"))

		f.call(http.MethodPut, "/v1/claims/a.example?class=internal", nil).want(http.StatusOK)
		f.says(0, "claim --class internal", "a.example")
		equal(e, "claims of the other class", string(f.call(http.MethodGet, "/v1/claims?class=public", nil).body), `{"claims":[]}`+"\n")

		port := func(class string, b backend) obj {
			return obj{"class": class, "protocol": "tcp", "port": "5432", "target": "tcp://" + b.server.Address}
		}
		f.post(port("public", outside)).refused(route.Forbidden, "port 5432 is not open")
		for _, b := range []backend{outside, e.pod("db")} {
			f.add(port("internal", b))
			for _, t := range internal {
				equal(e, "over plain TCP", must(stack.Fetch(e.Context(), "http://"+t.TCP, ""))(e).Header.Get(backendHeader), b.name)
			}
		}
		f.call(http.MethodDelete, "/v1/routes?class=internal&protocol=tcp&port=5432", nil).want(http.StatusNoContent)
		equal(e, "after the delete", must(stack.Fetch(e.Context(), "http://"+internal[0].TCP, ""))(e).Status, http.StatusNotFound)

		// No other class's Traefik can say that a route is gone.
		deleted := len(e.sink.Events(events.TypeDeleted))
		e.deleteID(f.list("class=internal")[0].ID).refused(route.NotConfirmed, "class internal is no longer configured")
		equal(e, "route.deleted events", len(e.sink.Events(events.TypeDeleted)), deleted)
		e.eventually(func() error { return serves(e.T, internal, "/app", "") })
	})
}
