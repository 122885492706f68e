package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// serverPod is pod for a server that answers 503 on /busy, with a Service that belongs to it, as KubeSpawner makes them.
func (e *env) serverPod(name string) backend {
	b := e.pod(name)
	_ = b.server.Close()
	b.server = e.serve(b.server.Address, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/busy") {
			w.Header().Set("Retry-After", "7")
			http.Error(w, `{"busy": true}`, http.StatusServiceUnavailable)
		} else {
			echo(name)(w, r)
		}
	})
	e.service(name, func(s *corev1.Service) {
		s.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: name, UID: e.object(pods, name).GetUID()}}
	})
	return b
}

func TestAServersOwn503(t *testing.T) {
	onBothLines(t, setup{replicas: 1, traefik: []string{"--providers.kubernetescrd.allowemptyservices=true"}}, func(e *env) {
		hub, ada := e.pod("hub"), e.serverPod("ada")
		e.service("shared", func(s *corev1.Service) { s.Spec.Selector["app"] = "ada" })
		e.chpAddHub(hub.url).want(http.StatusCreated)
		page := obj{"target": hub.url}
		e.add(obj{"path": "/by-rest", "target": ada.url, "errorPage": page})
		e.add(obj{"path": "/maintenance", "target": "http://shared", "errorPage": page})
		e.chpAdd("/user/by-ip", ada.url).want(http.StatusCreated)
		e.chpAdd("/user/by-service", "http://ada."+e.ns+".svc.cluster.local").want(http.StatusCreated)
		e.chp(http.MethodPost, "/services/shared", obj{"target": "http://shared", "service": "shared", "jupyterhub": true}).want(http.StatusCreated)
		servers := []string{"/user/by-ip", "/user/by-service"}
		for _, path := range append(servers, "/services/shared") {
			got := e.fetch(path + "/busy")
			equal(e, path, fmt.Sprint(got, " ", got.Header.Get("Retry-After")), `503 {"busy": true} 7`)
		}

		_ = ada.server.Close()
		for _, path := range servers {
			e.wantServed(path, "hub")
		}
		e.finishPod("ada")
		e.eventually(func() error {
			return is("an empty Service's status", e.fetch("/services/shared").Header.Get(backendHeader), "")
		})
		for _, path := range []string{"/by-rest", "/maintenance"} {
			e.wantServed(path, "hub")
			equal(e, "the status class of "+path, e.fetch(path).Status/100, 5)
		}
	})
}

func TestHubsRouteDiesWithWhatItNames(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	e.pod("jupyter-ada")
	e.pod("bob")
	e.service("bob")
	e.serverPod("cy")
	dee := e.backend("dee", sandbox.NewIP(), backendPort)
	pod := must(e.cluster.Client.CoreV1().Pods(e.ns).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "dee-7f9c"},
		Spec: corev1.PodSpec{
			Hostname: "dee", Subdomain: "notebooks", NodeName: stack.NodeName, TerminationGracePeriodSeconds: new(int64),
			Containers: []corev1.Container{{Name: "main", Image: "none"}},
		},
	}, metav1.CreateOptions{}))(t)
	must(e.cluster.MarkRunning(t.Context(), pod, dee.ip))(t)
	for name, tc := range map[string]struct{ target, owner string }{
		"jupyter-ada": {"jupyter-ada.notebooks.%s.svc.cluster.local:8888", "Pod/jupyter-ada"},
		"bob":         {"bob.%s.svc.cluster.local", "Service/bob"},
		"cy":          {"cy.%s", "Service/cy"},
		"dee":         {"dee.notebooks.%s.svc:8888", "Pod/dee-7f9c"},
		"eve":         {strings.ReplaceAll(e.pod("eve").ip, ".", "-") + ".%s.pod.cluster.local:8888", "Pod/eve"},
	} {
		e.chpAdd("/user/"+name, "http://"+fmt.Sprintf(tc.target, e.ns)).want(http.StatusCreated)
		e.eventually(func() error { return e.serves("/user/"+name, name) }) // a new Service may not have had its endpoints
		equal(t, "the owner of "+name, e.list("check=true", "path=/user/"+name)[0].Status.Owner, tc.owner)
	}
	e.post(to("/x", "http://dee.other."+e.ns+".svc:8888")).refused(route.Invalid, "no running pod")
	e.post(to("/x", "http://dee.notebooks.elsewhere.svc:8888")).refused(route.Forbidden)
	e.add(obj{"path": "/not-a-hubs", "target": "http://bob", "data": obj{"user": "bob"}})

	for _, name := range []string{"jupyter-ada", "cy", "dee-7f9c", "eve"} {
		e.deletePod(name)
	}
	e.remove(services, "bob")
	e.eventually(func() error { return is("routes", e.paths(), "/not-a-hubs") })
}

func TestBackendClientCertificate(t *testing.T) {
	for _, confirm := range []string{"auto", "traffic"} {
		t.Run(confirm, func(t *testing.T) {
			onBothLines(t, setup{replicas: 1, vars: vars{"LIVEROUTE_CONFIRM": confirm, "LIVEROUTE_BACKEND_CA_SECRET": "ca"}}, testClientCertificate)
		})
	}
}

func testClientCertificate(e *env) {
	pair := func(name string) (certificate, key []byte) {
		certificate, key, err := stack.Certificate(name)
		e.ok(err)
		return certificate, key
	}
	certificate, key := pair("secure")
	client, clientKey := pair("proxy")
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(client)
	a := e.podWithCertificate("a", certificate, key, func(c *tls.Config) { c.ClientAuth, c.ClientCAs = tls.RequireAndVerifyClientCert, trusted })
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {ca.crt: %q}}
---
{apiVersion: v1, kind: Service, metadata: {name: secure}, spec: {selector: {app: a}, ports: [{port: 443, targetPort: 8443}]}}`, certificate)
	e.add(to("/a", "https://secure"))
	equal(e, "the status class without a certificate", e.fetch("/a").Status/100, 5)

	// A sweep gives the route the new setting, but it is not ready while the Secret is missing.
	f := e.startFunction(vars{"LIVEROUTE_BACKEND_CLIENT_SECRET": "client"})
	contains(e, fmt.Sprint(f.sweep().Warnings), "LIVEROUTE_BACKEND_CLIENT_SECRET")
	equal(e, "route.ready events", len(e.sink.Events(events.TypeReady)), 1)
	f.says(0, "list", "/a: pending", "LIVEROUTE_BACKEND_CLIENT_SECRET")
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: client}, stringData: {tls.crt: %q, tls.key: %q}}`, client, clientKey)
	f.add(to("/a", "https://secure"))
	e.wantServed("/a", "a")

	// The certificate is not for the address.
	f.chpAdd("/by-ip", "https://"+a.ip+":8443").want(http.StatusCreated)
	equal(e, "the state of a backend that cannot be verified", f.get(f.list("path=/by-ip")[0].ID).result().Status.State, route.Pending)
}
