package access

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"

	"github.com/liveroute/liveroute/events/route"
)

const (
	selector = "app.kubernetes.io/name=liveroute"
	// usual is where the manual puts the function.
	usual = "liveroute/liveroute"
)

var knativeServices = servingv1.SchemeGroupVersion.WithResource("services")

func (f *Function) findService(ctx context.Context, name, ownNamespace string) (*servingv1.Service, error) {
	if name == "" {
		labelled, err := f.labelled(ctx, ownNamespace)
		if err != nil {
			return nil, err
		}
		if name, err = choose(labelled, ownNamespace); err != nil {
			return nil, err
		}
	}
	return f.readService(ctx, name)
}

// labelled returns the functions that the user can see, as namespace/name.
func (f *Function) labelled(ctx context.Context, ownNamespace string) (names []string, _ error) {
	for _, namespace := range []string{metav1.NamespaceAll, ownNamespace} {
		list, err := f.cluster.Resource(knativeServices).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		switch {
		case apierrors.IsForbidden(err):
			continue
		case apierrors.IsNotFound(err):
			return nil, route.NotFound.Errorf("the cluster at %s has no Knative Serving; choose another with --context, or give --url", f.config.Host)
		case err != nil:
			return nil, refusal("look for the function", err)
		}
		for _, item := range list.Items {
			names = append(names, item.GetNamespace()+"/"+item.GetName())
		}
		break
	}
	return names, nil
}

// choose picks the one function that there is, or the one in the context's namespace. It never guesses between several.
func choose(names []string, ownNamespace string) (string, error) {
	own := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, ownNamespace+"/") })
	switch {
	case len(own) == 1:
		return own[0], nil
	case len(names) == 1:
		return names[0], nil
	case len(names) == 0:
		return usual, nil
	}
	return "", route.Invalid.Errorf("the cluster has several functions (%s); choose one with --function", strings.Join(names, ", "))
}

func (f *Function) readService(ctx context.Context, namespaced string) (*servingv1.Service, error) {
	namespace, name, _ := strings.Cut(namespaced, "/")
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return nil, route.Invalid.Errorf("--function must be namespace/name, as in %s", usual)
	}
	object, err := f.cluster.Resource(knativeServices).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, route.NotFound.Errorf("the cluster at %s has no Knative Service %s; name the function with --function, or another cluster with --context", f.config.Host, namespaced)
	}
	if err != nil {
		return nil, refusal("read the function "+namespaced, err)
	}
	var service servingv1.Service
	return &service, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &service)
}
