package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/liveroute/liveroute/test/stack"
)

// Neighbours are other people's routes on the same Traefik.

// neighbourly has a Traefik read Ingresses too, and from version 3 HTTPRoutes.
func (e *env) neighbourly() []string {
	flags := []string{"--providers.kubernetesingress.namespaces=" + e.ns}
	if e.line.Version == traefik3.Version {
		flags = append(flags, "--providers.kubernetesgateway.namespaces="+e.ns)
	}
	return flags
}

// neighbour is one object that leads to the Service theirs.
type neighbour struct {
	name, manifest string
}

// theirs starts the backend and the Service of all neighbours.
func (e *env) theirs() {
	e.pod("theirs")
	e.service("theirs")
}

func ingressRoute(name, rule string, priority int) neighbour {
	return neighbour{name, fmt.Sprintf(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: %s},
  spec: {entryPoints: [web], routes: [{kind: Rule, match: %q, priority: %d, services: [{name: theirs, port: 80}]}]}}`, name, rule, priority)}
}

func ingress(name, host, path string, https bool) neighbour {
	annotations := `{traefik.ingress.kubernetes.io/router.entrypoints: web}`
	if https {
		annotations = `{traefik.ingress.kubernetes.io/router.entrypoints: websecure, traefik.ingress.kubernetes.io/router.tls: "true"}`
	}
	return neighbour{name, fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: %s},
  spec: {rules: [{host: %q, http: {paths: [{path: %q, pathType: Prefix, backend: {service: {name: theirs, port: {number: 80}}}}]}}]}}`, name, annotations, host, path)}
}

// site is an HTTPRoute for a whole host. Traefik 2.11 cannot read those, so there it is an IngressRoute of the same priority.
func (e *env) site(name, host string) neighbour {
	if e.line.Version == traefik2.Version {
		return ingressRoute(name, "Host(`"+host+"`) && PathPrefix(`/`)", len(host)+2)
	}
	if !e.setup.gateway {
		e.gateway(webListener)
	}
	return httpRoute(name, host, "/")
}

func httpRoute(name, host, path string, conditions ...string) neighbour {
	return neighbour{name, fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %s},
  spec: {parentRefs: [{name: edge}], hostnames: [%s], rules: [{matches: [{path: {value: %q}, %s}], backendRefs: [{name: theirs, port: 80}]}]}}`, name, host, path, strings.Join(conditions, ", "))}
}

// moveIn writes neighbours, and waits until every replica has them.
func (e *env) moveIn(neighbours ...neighbour) { e.move("apply", neighbours) }

// moveOut deletes neighbours, and waits until no replica has them.
func (e *env) moveOut(neighbours ...neighbour) { e.move("delete", neighbours) }

func (e *env) move(verb string, neighbours []neighbour) {
	e.Helper()
	var manifests string
	for _, n := range neighbours {
		manifests += "---\n" + n.manifest + "\n"
	}
	if manifests == "" {
		return
	}
	must(e.cluster.Kubectl(e.Context(), manifests, verb, "-n", e.ns, "-f", "-"))(e)
	for _, t := range e.traefiks {
		for _, n := range neighbours {
			e.eventually(func() error {
				var found []struct{ Name, Status string }
				page, err := stack.Fetch(e.Context(), "http://"+t.API+"/api/http/routers?search="+n.name, "")
				if err == nil {
					err = json.Unmarshal([]byte(page.Body), &found)
				}
				if err != nil {
					return err
				}
				return is("whether a replica has "+n.name, strings.Contains(fmt.Sprint(found), "enabled"), verb == "apply")
			})
		}
	}
}
