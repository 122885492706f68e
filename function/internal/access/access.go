// Package access gets the command line to the function with nothing but a kubeconfig.
// It finds the Knative Service, asks Kubernetes for a token, and takes the way that Knative's ingress would.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
)

// Options say which function to reach, and as whom. Each may be empty.
type Options struct {
	Kubeconfig, Context string
	// Function is its Knative Service, as namespace/name.
	Function string
	Tenant   string
}

// ErrKubeconfig is in the error of Find if there is no kubeconfig that can be used.
var ErrKubeconfig = errors.New("no cluster")

// Function is a deployment of the function, in the user's cluster.
type Function struct {
	config  *rest.Config
	cluster dynamic.Interface
	service *servingv1.Service
	tenant  string
}

// Find returns the function that the options name, or else the one that the cluster has.
func Find(ctx context.Context, o Options) (*Function, error) {
	klog.SetLogger(logr.Discard()) // client-go would print the errors that it also returns
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = o.Kubeconfig, nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: o.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%w: there is no kubeconfig; name one with --kubeconfig, or the function's URL with LIVEROUTE_URL or --url", ErrKubeconfig)
	}
	f := &Function{config: config, tenant: cmp.Or(o.Tenant, settings.DefaultName)}
	if err == nil {
		config.UserAgent, config.WarningHandler, config.Timeout = "liveroute", rest.NoWarnings{}, 30*time.Second
		f.cluster, err = dynamic.NewForConfig(config)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrKubeconfig, err)
	}
	namespace, _, _ := loader.Namespace()
	f.service, err = f.findService(ctx, o.Function, namespace)
	return f, err
}

// URL returns the function's address in the cluster, which Transport leads to.
func (f *Function) URL() string { return "http://" + f.service.Name + "." + f.service.Namespace }

func (f *Function) String() string { return f.service.Namespace + "/" + f.service.Name }

// Token returns a token for the tenant that lasts an hour. Kubernetes decides whether the user may have it, and logs that.
func (f *Function) Token(ctx context.Context) (string, error) {
	account := settings.UserAccount(f.service.Name, f.tenant)
	request := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "metadata": map[string]any{"name": account},
		"spec": map[string]any{"audiences": []any{f.audience()}, "expirationSeconds": int64(3600)},
	}}
	accounts := f.cluster.Resource(schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}).Namespace(f.service.Namespace)
	granted, err := accounts.Create(ctx, request, metav1.CreateOptions{}, "token")
	if apierrors.IsNotFound(err) {
		return "", route.NotFound.Errorf("%s has no ServiceAccount %s for the tenant %s; name yours with --tenant, have the operator make it, or give --token", f, account, f.tenant)
	}
	if err != nil {
		return "", refusal("act as the tenant "+f.tenant, err)
	}
	token, _, err := unstructured.NestedString(granted.Object, "status", "token")
	return token, err
}

func (f *Function) audience() string {
	audience := settings.DefaultAudience
	for _, v := range f.service.Spec.Template.Spec.GetContainer().Env {
		if v.Name == "LIVEROUTE_OIDC_AUDIENCE" {
			audience = cmp.Or(v.Value, audience)
		}
	}
	return audience
}

const askOperator = "The operator can list you under users in the chart's values"

// refusal marks the API server's verdict on the user as lasting.
func refusal(what string, err error) error {
	switch {
	case apierrors.IsForbidden(err):
		return route.Forbidden.Errorf("you may not %s: %w. %s", what, err, askOperator)
	case apierrors.IsUnauthorized(err):
		return route.Unauthenticated.Errorf("the cluster does not accept your kubeconfig's credential: %w", err)
	default:
		return fmt.Errorf("cannot %s: %w", what, err)
	}
}
