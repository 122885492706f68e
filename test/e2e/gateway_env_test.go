package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/test/stack"
)

var (
	httpRoutes = schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"}
	tlsRoutes  = httpRoutes.GroupVersion().WithResource("tlsroutes")
)

// The listeners of the usual Gateway.
const (
	webListener         = `{name: web, protocol: HTTP, port: 8000, allowedRoutes: {namespaces: {from: All}}}`
	passthroughListener = `{name: passthrough, protocol: TLS, port: 8443, tls: {mode: Passthrough}, allowedRoutes: {namespaces: {from: All}}}`
)

func (e *env) gateway(listeners string) { e.ok(e.cluster.ApplyGateway(e.Context(), e.ns, listeners)) }

// useGateway gives the test's class a Gateway, with the rights that the component gateway adds.
func (e *env) useGateway() {
	e.gateway(webListener + "," + passthroughListener)
	e.grantNeighbours()
	e.setup.roles = append(e.setup.roles, "liveroute-traefik")
	e.setup.traefik = append([]string{"--providers.kubernetesgateway.namespaces=" + e.ns}, e.setup.traefik...)
}

// startGatewayOnly starts a Traefik that reads none of its own CRDs, and so has its default certificate from a file.
func (e *env) startGatewayOnly() *stack.Traefik {
	certificate, key, err := stack.Certificate("default.example")
	e.ok(err)
	file := filepath.Join(e.scratch(), "tls.yaml")
	e.ok(os.WriteFile(file, fmt.Appendf(nil, `{tls: {stores: {default: {defaultCertificate: {certFile: %q, keyFile: %q}}}}}`, certificate, key), 0o600))
	return must(stack.StartTraefik(e.Context(), e.line, e.cluster.Kubeconfig, nil, append(e.setup.traefik, "--providers.file.filename="+file)...))(e)
}

// onGateway returns the env for a test of routes on a Gateway.
func onGateway(t *testing.T, s setup) *env {
	s.gateway = true
	return onTraefik3(t, s)
}

// onBothOutputs runs a test with IngressRoutes and on a Gateway.
func onBothOutputs(t *testing.T, s setup, test func(*env)) {
	t.Parallel()
	t.Run("IngressRoutes", func(t *testing.T) { test(onTraefik3(t, s)) })
	t.Run("Gateway", func(t *testing.T) { test(onGateway(t, s)) })
}
