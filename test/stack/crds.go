package stack

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// TraefikCRDs returns the CRDs of the Traefik module that liveroute is built with.
func TraefikCRDs(ctx context.Context) (string, error) {
	dir, err := ModuleDir(ctx, Root(), "github.com/traefik/traefik/v3")
	if err != nil {
		return "", err
	}
	crds, err := os.ReadFile(filepath.Join(dir, "docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml"))
	return string(crds), err
}

// GatewayCRDs returns those of Gateway API's standard channel. The first call on a machine needs the network.
func GatewayCRDs(ctx context.Context) (crds []string, err error) {
	const module = "sigs.k8s.io/gateway-api"
	pinned := filepath.Join(Root(), "test", "gatewayapi")
	if _, err := Go(ctx, pinned, "mod", "download", module); err != nil {
		return nil, err
	}
	dir, err := ModuleDir(ctx, pinned, module)
	for _, kind := range []string{"backendtlspolicies", "gatewayclasses", "gateways", "grpcroutes", "httproutes", "referencegrants", "tlsroutes"} {
		var crd []byte
		if err == nil {
			crd, err = os.ReadFile(filepath.Join(dir, "config/crd/standard", "gateway.networking.k8s.io_"+kind+".yaml"))
		}
		crds = append(crds, string(crd))
	}
	return crds, err
}

// ApplyGateway writes the Gateway edge, for any Traefik that watches its namespace.
// Traefik takes a listener's port for that of one of its entry points.
func (c *Cluster) ApplyGateway(ctx context.Context, namespace, listeners string) error {
	// Each Traefik writes the status of every GatewayClass, so all share one.
	return c.Apply(ctx, `{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik}, spec: {controllerName: traefik.io/gateway-controller}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: `+namespace+`}, spec: {gatewayClassName: traefik, listeners: [`+listeners+`]}}`)
}

// HasTraefikCRDs reports whether the cluster was started with them.
func (c *Cluster) HasTraefikCRDs() bool { return !c.options.WithoutTraefikCRDs }

func (c *Cluster) installCRDs(ctx context.Context, all []string) error {
	crds, err := TraefikCRDs(ctx)
	if err != nil {
		return err
	}
	if c.HasTraefikCRDs() { // Traefik 2.11 waits forever unless its former group is there too
		all = append(all, crds, strings.ReplaceAll(crds, "traefik.io", "traefik.containo.us"))
	}
	if err := c.Apply(ctx, all...); err != nil {
		return err
	}
	return Poll(ctx, time.Minute, func() error { // kubectl gives up on a CRD that has no conditions yet
		_, err := c.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd", "--all")
		return err
	})
}
