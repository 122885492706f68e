package e2e

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/test/stack"
)

func TestSourceTellsOfNamespacesThatComeLater(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	later, heard := uniqueName("later"), new(stack.Sink)
	// As the broker would, it hands each event on to the function.
	toFunction := reverseProxy(e.url)
	broker := e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Set("Authorization", "Bearer "+apiToken); r.Header.Get("Ce-Namespace") {
		case e.ns:
			toFunction.ServeHTTP(w, r)
		case later:
			heard.ServeHTTP(w, r)
		}
	})
	specs := obj{
		"records":  obj{"mode": "Resource", "resources": []obj{{"apiVersion": "traefik.io/v1alpha1", "kind": "IngressRoute", "selector": obj{"matchLabels": obj{"liveroute.dev/id": idOf("", "/watched")}}}}},
		"services": obj{"mode": "Reference", "resources": []obj{{"apiVersion": "v1", "kind": "Service", "selector": obj{"matchLabels": obj{"watched": later}}}}},
	}
	cmd := &exec.Cmd{Path: stack.Binary(), Args: []string{"liveroute", "source", string(encode(specs))}, Env: []string{"KUBECONFIG=" + e.cluster.Kubeconfig, "K_SINK=" + broker.URL()}}
	source := must(stack.Start(cmd))(t)
	e.own(source)
	e.eventually(func() error { return is("watches", strings.Count(source.Log(), "watching"), 2) })

	ready := e.add(obj{"path": "/watched", "target": e.pod("a").url, "data": "mine"})
	e.deletePod("a")
	e.eventually(func() error { return is("route.deleted events", len(e.sink.Events(events.TypeDeleted)), 1) })
	equal(t, "the route that it names", resultOf(t, e.sink.Events(events.TypeDeleted)[0]).Status.Revision, ready.Status.Revision)

	e.ok(e.cluster.CreateNamespace(t.Context(), later))
	must(e.cluster.Kubectl(t.Context(), "{apiVersion: v1, kind: Service, metadata: {name: ui, labels: {watched: "+later+"}, annotations: {secret: s}}, spec: {ports: [{port: 80}]}}", "-n", later, "apply", "-f", "-"))(t)
	e.eventually(func() error { return is("events", len(heard.Events(events.TypeAPIServer+"ref.add")), 1) })
	equal(t, "its data", string(heard.Events()[0].Data()), `{"apiVersion":"v1","kind":"Service","name":"ui","namespace":"`+later+`"}`)
}
