// Package serving runs Knative Serving's real controller, autoscaler, activator
// and queue-proxy without containers. A small loop stands in for the kubelet.
// There is no webhook and no ingress: requests go straight to the activator.
package serving

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// SystemNamespace is where Serving's own objects are.
const SystemNamespace = "knative-serving"

func module() string { return filepath.Join(stack.Root(), "test", "knative") }

func program(name string) string {
	return filepath.Join(programs.FromEnvironment().Cache, "knative", name)
}

// Build builds Serving's programs into the cache. It needs the network the first time.
func Build(ctx context.Context) error {
	_, err := stack.Go(ctx, module(), "build", "-o", program("")+"/", "tool")
	return err
}

// Manifests returns Serving's CRDs and configuration, to start a cluster with.
func Manifests(ctx context.Context) ([]string, error) {
	var documents []string
	for _, source := range [][2]string{
		{"knative.dev/serving", "config/core/100-namespace.yaml"},
		{"knative.dev/serving", "config/core/300-resources/*.yaml"},
		{"knative.dev/serving", "config/core/configmaps/*.yaml"},
		{"knative.dev/networking", "config/*.yaml"},
		{"knative.dev/caching", "config/*.yaml"},
	} {
		dir, err := stack.ModuleDir(ctx, module(), source[0])
		if err != nil {
			return nil, err
		}
		files, _ := filepath.Glob(filepath.Join(dir, source[1]))
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			documents = append(documents, string(text))
		}
	}
	return documents, nil
}

// Serving is a running Knative Serving.
type Serving struct {
	// Activator is the URL that requests go to, with the headers that Route gives.
	Activator string
	Kubelet   *Kubelet
	Processes []*stack.Process

	cluster *stack.Cluster
}

// With these, an idle revision reaches zero in seconds, and the activator stays
// in the path, so that no cluster IP has to work.
const settings = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: config-autoscaler, namespace: knative-serving}, data: {
  stable-window: 6s, scale-to-zero-grace-period: 1s, target-burst-capacity: "-1"}}
---
{apiVersion: v1, kind: Service, metadata: {name: activator-service, namespace: knative-serving}, spec: {ports: [{name: http, port: 80, targetPort: 8012}]}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: activator-service, namespace: knative-serving},
 subsets: [{addresses: [{ip: %s}], ports: [{name: http, port: 8012}]}]}`

// Start runs Serving on a cluster that was started with its Manifests. There can be one in a sandbox.
func Start(ctx context.Context, cluster *stack.Cluster) (*Serving, error) {
	s := &Serving{cluster: cluster, Kubelet: startKubelet(cluster)}
	hosts := map[string]*sandbox.Host{}
	for _, name := range []string{"autoscaler", "controller", "activator"} {
		host, err := sandbox.NewHost()
		if err != nil {
			return s, err
		}
		hosts[name] = host
	}
	s.Activator = "http://" + hosts["activator"].IP + ":8012"
	err := errors.Join(
		sandbox.AddName("autoscaler.knative-serving.svc.cluster.local", hosts["autoscaler"].IP),
		cluster.Apply(ctx, fmt.Sprintf(settings, hosts["activator"].IP)))
	if err != nil {
		return s, err
	}
	for name, host := range hosts {
		p, err := stack.StartOn(host, &exec.Cmd{Path: program(name), Args: []string{name}, Env: []string{
			"KUBECONFIG=" + cluster.Kubeconfig, "SYSTEM_NAMESPACE=" + SystemNamespace, "METRICS_DOMAIN=knative.dev/serving",
			"POD_NAME=" + name, "POD_IP=" + host.IP,
		}})
		if err != nil {
			return s, err
		}
		s.Processes = append(s.Processes, p)
	}
	return s, nil
}

// Stop ends Serving's programs and the pods.
func (s *Serving) Stop() {
	for _, p := range s.Processes {
		p.Kill()
	}
	s.Kubelet.stop()
}
