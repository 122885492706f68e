package access

import (
	"context"
	"net/http"
	"strings"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"knative.dev/pkg/apis"
	"knative.dev/pkg/ptr"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// tunnel sends requests to an endpoint of the revision's own Service. That is Knative's activator, which
// wakes the function, or else the function's queue-proxy. Either way Knative sees them, and keeps it awake.
type tunnel struct {
	*Function
	life context.Context

	mu  sync.Mutex // guards way
	way *way
}

// way is one forwarded port.
type way struct{ address, revision string }

// Transport opens a way to the function that lasts until ctx ends. If its pod goes, a retry opens another.
func (f *Function) Transport(ctx context.Context) (http.RoundTripper, error) {
	t := &tunnel{Function: f, life: ctx}
	_, err := t.open(nil)
	return t, err
}

var direct = &http.Transport{}

func (t *tunnel) RoundTrip(req *http.Request) (*http.Response, error) {
	w, err := t.open(nil)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.URL.Host = w.address
	req.Header.Set("Knative-Serving-Namespace", t.service.Namespace)
	req.Header.Set("Knative-Serving-Revision", w.revision)
	resp, err := direct.RoundTrip(req)
	if err != nil && req.Context().Err() == nil {
		_, _ = t.open(w)
	}
	return resp, err
}

// open returns the way to the function, which is a new one if there is none or only the broken one.
func (t *tunnel) open(broken *way) (*way, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.way != nil && t.way != broken {
		return t.way, nil
	}
	t.way = nil
	revision, err := t.revision(t.life)
	if err != nil {
		return nil, err
	}
	address, err := t.forwardTo(t.life, revision)
	if err == nil {
		t.way = &way{address, revision}
	}
	return t.way, err
}

// revision returns the one that gets the most traffic now.
func (f *Function) revision(ctx context.Context) (string, error) {
	service, err := f.readService(ctx, f.String())
	if err != nil {
		return "", err
	}
	var most servingv1.TrafficTarget
	for _, target := range service.Status.Traffic {
		if ptr.Int64Value(target.Percent) > ptr.Int64Value(most.Percent) {
			most = target
		}
	}
	if most.RevisionName == "" {
		return "", route.Unavailable.Errorf("the function %s is not Ready: %s", f, service.Status.GetCondition(apis.ConditionReady).GetMessage())
	}
	return most.RevisionName, nil
}

func (f *Function) forwardTo(ctx context.Context, revision string) (string, error) {
	slices := f.cluster.Resource(discoveryv1.SchemeGroupVersion.WithResource("endpointslices")).Namespace(f.service.Namespace)
	found, err := slices.List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + revision})
	if err != nil {
		return "", refusal("look up the function's endpoints", err)
	}
	var list discoveryv1.EndpointSliceList
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.UnstructuredContent(), &list); err != nil {
		return "", err
	}
	err = route.Unavailable.Errorf("the revision %s has no endpoint; see that Knative's activator runs", revision)
	for _, slice := range list.Items {
		for _, e := range slice.Endpoints {
			if e.TargetRef == nil || (e.Conditions.Ready != nil && !*e.Conditions.Ready) {
				continue
			}
			var address string
			if address, err = kube.Forward(ctx, f.config, e.TargetRef.Namespace, e.TargetRef.Name, httpPort(slice)); err == nil {
				return address, nil
			}
			// client-go keeps only the text of the API server's answer.
			if strings.Contains(err.Error(), "is forbidden") {
				return "", route.Forbidden.Errorf("%w. %s", err, askOperator)
			}
		}
	}
	return "", err
}

func httpPort(slice discoveryv1.EndpointSlice) int {
	for _, port := range slice.Ports {
		if ptr.StringValue(port.Name) == "http" {
			return int(ptr.Int32Value(port.Port))
		}
	}
	return 0
}
