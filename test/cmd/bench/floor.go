package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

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

// floorObjects are the least that serves a route on both Traefik lines, in the order that is quickest.
func (s *site) floorObjects() []byHand { return append([]byHand{s.record}, childrenByHand...) }

var childrenByHand = []byHand{
	{"/api/v1/namespaces/%s/endpoints", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s],
		"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}},
		"subsets": [{"addresses": [{"ip": "%[3]s"}], "ports": [{"name": "http", "port": %[4]d}]}]}`},
	{"/apis/discovery.k8s.io/v1/namespaces/%s/endpointslices", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s],
		"labels": {"kubernetes.io/service-name": "%[1]s"}}, "addressType": "IPv4",
		"endpoints": [{"addresses": ["%[3]s"], "conditions": {"ready": true}}], "ports": [{"name": "http", "port": %[4]d}]}`},
	{"/api/v1/namespaces/%s/services", `{"metadata": {"name": "%[1]s", "ownerReferences": [%[2]s]},
		"spec": {"clusterIP": "None", "ports": [{"name": "http", "port": %[4]d}]}}`},
}

// floor writes a route's four objects by hand, and waits for the first proxied byte.
func (s *site) floor(ctx context.Context, name string) {
	s.writeByHand(ctx, name, s.ip)
	awaitPage(ctx, s.page(name))
}

// carefulFloor is floor with the reads that any true answer needs: which pod has the address,
// and whether the route and that pod are still the same once Traefik serves it.
func (s *site) carefulFloor(ctx context.Context, name string) {
	pods := "/api/v1/namespaces/" + s.ns + "/pods"
	must(s.rest.Get().AbsPath(pods).Param("fieldSelector", "status.podIP="+s.ip).DoRaw(ctx))
	s.floor(ctx, name)
	var wg sync.WaitGroup
	wg.Go(func() { must(s.rest.Get().AbsPath(pods, "backend").DoRaw(ctx)) })
	must(s.rest.Get().AbsPath(fmt.Sprintf(s.record.path, s.ns), name).DoRaw(ctx))
	wg.Wait()
}

func (s *site) writeByHand(ctx context.Context, name, ip string) {
	var owner string
	for _, object := range s.floorObjects() {
		body := fmt.Appendf(nil, object.body, name, owner, ip, backendPort)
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
	for _, object := range slices.Backward(s.floorObjects()) {
		// Deleting the Service takes its Endpoints too.
		if err := s.rest.Delete().AbsPath(fmt.Sprintf(object.path, s.ns), name).Do(ctx).Error(); !apierrors.IsNotFound(err) {
			check(err)
		}
	}
}
