package serving

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/liveroute/liveroute/test/stack"
)

// Route waits until a Knative Service has a ready revision, and returns the
// headers that lead the activator to it, as names and values in turn.
func (s *Serving) Route(ctx context.Context, namespace, name string) ([]string, error) {
	configurations := schema.GroupVersionResource{Group: "serving.knative.dev", Version: "v1", Resource: "configurations"}
	var revision string
	err := stack.Poll(ctx, 3*time.Minute, func() error {
		object, err := s.cluster.Dynamic.Resource(configurations).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if revision, _, _ = unstructured.NestedString(object.Object, "status", "latestReadyRevisionName"); revision == "" {
			return fmt.Errorf("no revision is ready: %v; the kubelet says: %w", object.Object["status"], s.Kubelet.Err())
		}
		return nil
	})
	return []string{"Knative-Serving-Namespace", namespace, "Knative-Serving-Revision", revision}, err
}

// AwaitZero waits until a Knative Service has no pod.
func (s *Serving) AwaitZero(ctx context.Context, namespace, name string) error {
	return stack.Poll(ctx, 4*time.Minute, func() error {
		pods, err := s.cluster.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "serving.knative.dev/service=" + name})
		if err == nil && len(pods.Items) > 0 {
			err = fmt.Errorf("%s still has %d pods", name, len(pods.Items))
		}
		return err
	})
}
