package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

const (
	backendHeader = "X-Backend"
	backendPort   = 8888
)

// backend is a server that answers with its name and the request it got.
type backend struct {
	name, ip, url string
	server        *stack.Server
}

func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(backendHeader, name)
		w.Header().Set("Content-Type", "text/plain")
		_, _ = fmt.Fprintf(w, "%s %s %s\n", name, r.Proto, r.RequestURI)
		_ = r.Header.Write(w)
	}
}

func (e *env) backend(name, ip string, port int) backend {
	server := e.serve(net.JoinHostPort(ip, strconv.Itoa(port)), echo(name))
	return backend{name: name, ip: ip, url: server.URL(), server: server}
}

// pod starts a backend, and a pod that holds its address. Its label app is its name.
func (e *env) pod(name string) backend { return e.podIn(e.ns, name, name) }

func (e *env) podIn(namespace, name, app string) backend {
	b := e.backend(name, sandbox.NewIP(), backendPort)
	must(e.cluster.CreatePod(e.Context(), namespace, name, map[string]string{"app": app}, b.ip))(e)
	return b
}

func (e *env) deletePod(name string) {
	e.ok(e.cluster.Client.CoreV1().Pods(e.ns).Delete(e.Context(), name, metav1.DeleteOptions{}))
}

// finishPod reports a pod as having run to its end.
func (e *env) finishPod(name string) {
	const status = `{"status":{"phase":"Succeeded","conditions":[{"type":"Ready","status":"False"}]}}`
	must(e.cluster.Client.CoreV1().Pods(e.ns).Patch(e.Context(), name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status"))(e)
}

// service creates a Service on port 80 for the pods whose label app is its name.
func (e *env) service(name string, edit ...func(*corev1.Service)) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": name},
			Ports:    []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(backendPort)}},
		},
	}
	for _, f := range edit {
		f(service)
	}
	return must(e.cluster.Client.CoreV1().Services(e.ns).Create(e.Context(), service, metav1.CreateOptions{}))(e)
}

var (
	ingressRoutes  = stack.TraefikResource("ingressroutes")
	services       = schema.GroupVersionResource{Version: "v1", Resource: "services"}
	endpoints      = schema.GroupVersionResource{Version: "v1", Resource: "endpoints"}
	endpointSlices = schema.GroupVersionResource{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}
	pods           = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	ourKinds       = []schema.GroupVersionResource{
		ingressRoutes, stack.TraefikResource("ingressroutetcps"), services, endpoints, endpointSlices,
		stack.TraefikResource("middlewares"), stack.TraefikResource("serverstransports"), stack.TraefikResource("traefikservices"),
	}
)

// objects returns what liveroute has written in the namespace, of the given kinds or else of all.
func (e *env) objects(kinds ...schema.GroupVersionResource) []unstructured.Unstructured {
	if len(kinds) == 0 {
		kinds = ourKinds
		if e.setup.gateway {
			kinds = []schema.GroupVersionResource{httpRoutes, tlsRoutes, services, endpoints, endpointSlices}
		}
	}
	var all []unstructured.Unstructured
	for _, kind := range kinds {
		options := metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=liveroute,!liveroute.dev/shared," + notKubernetesOwn}
		all = append(all, must(e.cluster.Dynamic.Resource(kind).Namespace(e.ns).List(e.Context(), options))(e).Items...)
	}
	return all
}

// notKubernetesOwn leaves out the slices that Kubernetes makes for a selector, to which it copies the Service's labels.
const notKubernetesOwn = "endpointslice.kubernetes.io/managed-by!=endpointslice-controller.k8s.io"

// oneRoute is what kinds gives for a single route to a pod.
const oneRoute = "IngressRoute Service Endpoints"

func (e *env) kinds() string {
	var kinds []string
	for _, object := range e.objects() {
		kinds = append(kinds, object.GetKind())
	}
	return strings.Join(kinds, " ")
}

func (e *env) awaitKinds(want string) {
	e.Helper()
	e.eventually(func() error { return is("objects", e.kinds(), want) })
}

// versions changes whenever one of liveroute's objects does.
func (e *env) versions() string {
	var versions []string
	for _, object := range e.objects() {
		version := object.GetResourceVersion()
		if strings.HasPrefix(object.GetAPIVersion(), httpRoutes.Group) { // whose controller writes the status in its own time
			version = fmt.Sprintf("%s-%d-%x", object.GetUID(), object.GetGeneration(), sha256.Sum224(encode(object.GetAnnotations())))
		}
		if object.GetKind() == "Endpoints" && object.GetLabels()["endpointslice.kubernetes.io/skip-mirror"] == "" { // which Kubernetes fills in
			version = string(object.GetUID())
		}
		versions = append(versions, object.GetName()+"@"+version)
	}
	slices.Sort(versions)
	return strings.Join(versions, " ")
}

func (e *env) object(kind schema.GroupVersionResource, name string) *unstructured.Unstructured {
	return must(e.cluster.Dynamic.Resource(kind).Namespace(e.ns).Get(e.Context(), name, metav1.GetOptions{}))(e)
}

func (e *env) remove(kind schema.GroupVersionResource, name string) {
	e.ok(e.cluster.Dynamic.Resource(kind).Namespace(e.ns).Delete(e.Context(), name, metav1.DeleteOptions{}))
}

func (e *env) patch(kind schema.GroupVersionResource, name string, patch any) {
	must(e.cluster.Dynamic.Resource(kind).Namespace(e.ns).Patch(e.Context(), name, types.MergePatchType, encode(patch), metav1.PatchOptions{}))(e)
}

// apply applies YAML in the namespace.
func (e *env) apply(format string, args ...any) {
	e.Helper()
	must(e.cluster.Kubectl(e.Context(), "---\n"+fmt.Sprintf(format, args...), "apply", "--validate=false", "-n", e.ns, "-f", "-"))(e)
}

// foreignRoute writes someone else's IngressRoute to a Service's port 80.
func (e *env) foreignRoute(name, rule, service string) {
	e.apply(`{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: %s},
  spec: {entryPoints: [web], routes: [{kind: Rule, match: %q, services: [{name: %s, port: 80}]}]}}`, name, rule, service)
}

// awaitRight waits until the API server's view of RBAC gives the function a right on RESOURCE[.GROUP], or no longer does.
func (e *env) awaitRight(namespace, verb, resource string, allowed bool) {
	resource, group, _ := strings.Cut(resource, ".")
	e.eventually(func() error {
		review, err := e.cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(e.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + e.ns + ":liveroute",
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: group, Resource: resource},
			},
		}, metav1.CreateOptions{})
		if err == nil && review.Status.Allowed != allowed {
			err = fmt.Errorf("the right to %s %s is not yet %t", verb, resource, allowed)
		}
		return err
	})
}
