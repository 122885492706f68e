// Package serving installs Knative Serving from its Go module, with a Traefik as its ingress.
package serving

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/test/images"
	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

func module() string { return filepath.Join(stack.Root(), "test", "knative") }

func built() string { return filepath.Join(programs.FromEnvironment().Cache, "knative") }

// Build builds Serving's programs into the cache. It needs the network the first time.
func Build(ctx context.Context) error {
	return images.Build(ctx, runtime.GOARCH, module(), built()+"/", "tool")
}

// CRDs returns Serving's CRDs, and the settings that come with them. It needs the network the first time.
func CRDs(ctx context.Context) (all []string, err error) {
	all = []string{"{apiVersion: v1, kind: Namespace, metadata: {name: knative-serving}}"}
	for name, pattern := range map[string]string{
		"knative.dev/serving": "config/core/300-resources/*.yaml", "knative.dev/networking": "config/*.yaml", "knative.dev/caching": "config/*.yaml",
	} {
		documents, readErr := read(ctx, name, pattern)
		all, err = append(all, documents...), errors.Join(err, readErr)
	}
	return all, err
}

// read returns files of a module, but for autoscalers that would need a metrics server.
func read(ctx context.Context, name string, patterns ...string) (documents []string, err error) {
	if _, err := stack.Go(ctx, module(), "mod", "download", name); err != nil {
		return nil, err
	}
	dir, err := stack.ModuleDir(ctx, module(), name)
	for _, pattern := range patterns {
		files, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "-hpa.yaml") }) {
			text, readErr := os.ReadFile(filepath.Join(dir, file))
			documents, err = append(documents, string(text)), errors.Join(err, readErr)
		}
	}
	return documents, err
}

//go:embed ingress.yaml
var ingress string

// settings let an idle revision reach zero in seconds, and leave room for all pods on two cores.
var settings = map[string]string{
	"config-autoscaler": `{"scale-to-zero-grace-period": "1s"}`,
	"config-network":    `{"ingress-class": "traefik.ingress.networking.knative.dev"}`,
	"config-deployment": `{"registries-skipping-tag-resolving": "REGISTRY", "queue-sidecar-cpu-request": "5m"}`,
}

var cpuRequest = regexp.MustCompile(`(requests:\s+cpu:) \w+`)

// Install runs Serving on a cluster with a real node, which pulls from the registry.
func Install(ctx context.Context, cluster *stack.Cluster, registry string) error {
	traefik, err := programs.FromEnvironment().Path(ctx, programs.Traefik3)
	err = errors.Join(err, images.Push(ctx, runtime.GOARCH, traefik, registry+"/knative/ingress"))
	for _, name := range []string{"activator", "autoscaler", "controller", "queue", "webhook"} {
		err = errors.Join(err, images.Push(ctx, runtime.GOARCH, filepath.Join(built(), name), registry+"/knative/"+name))
	}
	crds, crdErr := CRDs(ctx)
	core, coreErr := read(ctx, "knative.dev/serving", "config/core/200-*.yaml", "config/core/200-roles/*.yaml",
		"config/core/configmaps/*.yaml", "config/core/deployments/*.yaml")
	webhooks, webhookErr := read(ctx, "knative.dev/serving", "config/core/webhooks/*.yaml")
	if err = errors.Join(err, crdErr, coreErr, webhookErr); err != nil {
		return err
	}
	fill := strings.NewReplacer("ko://knative.dev/serving/cmd/", registry+"/knative/", "REGISTRY", registry)
	manifests := cpuRequest.ReplaceAllString(fill.Replace(strings.Join(slices.Concat(crds, core, []string{ingress}), "\n---\n")), "$1 10m")
	if err := cluster.Apply(ctx, manifests); err != nil {
		return err
	}
	for name, data := range settings {
		if _, err := cluster.Kubectl(ctx, "", "-n", "knative-serving", "patch", "configmap", name, "-p", `{"data": `+fill.Replace(data)+"}"); err != nil {
			return err
		}
	}
	if err := cluster.Apply(ctx, webhooks...); err != nil {
		return err
	}
	_, err = cluster.Kubectl(ctx, "", "-n", "knative-serving", "wait", "--for=condition=Available", "--timeout=5m", "deployments", "--all")
	return err
}
