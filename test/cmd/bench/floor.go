package main

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// byHand is an object of the floor. Its body takes the name, its owner's reference, the IP and the port.
type byHand struct{ path, body string }

var (
	ingressRouteByHand = byHand{"/apis/traefik.io/v1alpha1/namespaces/%s/ingressroutes", `{"apiVersion": "traefik.io/v1alpha1", "kind": "IngressRoute",
		"metadata": {"name": "%[1]s"}, "spec": {"entryPoints": ["web"], "routes": [{"kind": "Rule",
		"match": "Path(\"/user/%[1]s\") || PathPrefix(\"/user/%[1]s/\")", "services": [{"name": "%[1]s", "port": %[4]d}]}]}}`}
	httpRouteByHand = byHand{"/apis/gateway.networking.k8s.io/v1/namespaces/%s/httproutes", `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute",
		"metadata": {"name": "%[1]s"}, "spec": {"parentRefs": [{"name": "edge"}],
		"rules": [{"matches": [{"path": {"value": "/user/%[1]s"}}], "backendRefs": [{"name": "%[1]s", "port": %[4]d}]}]}}`}
)

// selectorByHand takes the pod's name, which is its label app, in place of the IP.
var selectorByHand = byHand{"/api/v1/namespaces/%s/services", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s]},
	"spec": {"clusterIP": "None", "selector": {"app": "%[3]s"}, "ports": [{"name": "http", "port": %[4]d}]}}`}

// addressByHand is the least that leads to a plain address on both Traefik lines, in the order that is quickest.
var addressByHand = []byHand{
	{"/api/v1/namespaces/%s/endpoints", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s],
		"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}},
		"subsets": [{"addresses": [{"ip": "%[3]s"}], "ports": [{"name": "http", "port": %[4]d}]}]}`},
	{"/apis/discovery.k8s.io/v1/namespaces/%s/endpointslices", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s],
		"labels": {"kubernetes.io/service-name": "%[1]s"}}, "addressType": "IPv4",
		"endpoints": [{"addresses": ["%[3]s"], "conditions": {"ready": true}}], "ports": [{"name": "http", "port": %[4]d}]}`},
	{"/api/v1/namespaces/%s/services", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s]},
		"spec": {"clusterIP": "None", "ports": [{"name": "http", "port": %[4]d}]}}`},
}

// floor writes a route to the pod backend by hand, and waits for the first proxied byte.
func (s *site) floor(ctx context.Context, name string) { s.floorTo(ctx, name, "backend") }

func (s *site) floorTo(ctx context.Context, name, pod string) {
	s.writeByHand(ctx, name, pod, selectorByHand)
	awaitPage(ctx, s.page(name))
}

// fillByHand is fill for the floor's routes.
func (s *site) fillByHand(ctx context.Context, n int) {
	inFlight(n-s.size, 16, func() { s.writeByHand(ctx, unique("old"), "backend", selectorByHand) })
	s.size = n
}

func (s *site) writeByHand(ctx context.Context, name, to string, children ...byHand) {
	var owner string
	for _, object := range append([]byHand{s.record}, children...) {
		body := fmt.Appendf(nil, object.body, name, owner, to, backendPort)
		answer := must(s.rest.Post().AbsPath(fmt.Sprintf(object.path, s.ns)).
			SetHeader("Content-Type", "application/json").Body(body).DoRaw(ctx))
		if owner == "" {
			var created metav1.PartialObjectMetadata
			check(json.Unmarshal(answer, &created))
			owner = fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "name": %q, "uid": %q}`, created.APIVersion, created.Kind, name, created.UID)
		}
	}
}

func (s *site) removeFloor(ctx context.Context, name string) {
	for _, object := range []byHand{selectorByHand, s.record} {
		if err := s.rest.Delete().AbsPath(fmt.Sprintf(object.path, s.ns), name).Do(ctx).Error(); !apierrors.IsNotFound(err) {
			check(err)
		}
	}
}
