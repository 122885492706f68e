package kube

import (
	"cmp"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
)

// Connect returns a client for the cluster that kubeconfig names, found as
// kubectl finds it, or else for the one the process runs in. It also returns the
// namespace that goes with it, which is never empty. It makes no call.
func Connect(kubeconfig string) (*Client, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	if kubeconfig != "" {
		rules.Precedence = filepath.SplitList(kubeconfig)
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	namespace, _, _ := loader.Namespace()
	namespace = cmp.Or(namespace, "default")
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, namespace, fmt.Errorf("no cluster: run in a pod, or set KUBECONFIG to a file that exists")
	}
	if err != nil {
		return nil, namespace, fmt.Errorf("KUBECONFIG: %w", err)
	}
	client, err := NewClient(config)
	return client, namespace, err
}
