package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/function"
	"github.com/liveroute/liveroute/kube"
)

// sourceSpec is what matters of an ApiServerSource's spec.
type sourceSpec struct {
	Mode      string
	Resources []struct {
		metav1.TypeMeta
		Selector *metav1.LabelSelector
	}
}

func sourceCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "source SPECS",
		Short: "Send K_SINK what some ApiServerSources would, for all namespaces. SPECS has their specs by name, in JSON",
		Args:  exactly("SPECS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var specs map[string]sourceSpec
			if err := json.Unmarshal([]byte(args[0]), &specs); err != nil {
				return usagef("SPECS: %w", err)
			}
			env := environment()
			sink, err := events.NewSink(env["K_SINK"], env["K_CA_CERTS"], cmp.Or(env["LIVEROUTE_OIDC_TOKEN_FILE"], "/oidc/token"))
			if err != nil {
				return usagef("K_SINK: %w", err)
			}
			client, _, err := kube.Connect(env["KUBECONFIG"])
			if err != nil {
				return usageError{err}
			}
			return source{client, sink, function.NewLogger()}.run(cmd.Context(), specs)
		},
	}
}

type source struct {
	client *kube.Client
	sink   *events.Sink
	log    *zap.Logger
}

func (s source) run(ctx context.Context, specs map[string]sourceSpec) error {
	watches, ctx := errgroup.WithContext(ctx)
	for _, spec := range specs {
		for _, res := range spec.Resources {
			watches.Go(func() error {
				selector, err := metav1.LabelSelectorAsSelector(cmp.Or(res.Selector, &metav1.LabelSelector{}))
				if err != nil {
					return usagef("SPECS: the selector for %s: %w", res.Kind, err)
				}
				whole, watching := spec.Mode == "Resource", func() { s.log.Info("watching", zap.String("kind", res.Kind)) }
				return s.client.Watch(ctx, res.GroupVersionKind(), selector.String(), whole, watching, func(verb string, object *unstructured.Unstructured) {
					s.send(ctx, eventOf(verb, object, whole))
				})
			})
		}
	}
	return watches.Wait()
}

func eventOf(verb string, object *unstructured.Unstructured, whole bool) event.Event {
	mode, data := "resource.", object.Object
	if !whole {
		mode, data = "ref.", map[string]any{"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "namespace": object.GetNamespace(), "name": object.GetName()}
	}
	e := event.New()
	e.SetID(rand.Text())
	e.SetType(events.TypeAPIServer + mode + verb)
	e.SetSource("liveroute-source")
	e.SetTime(time.Now())
	e.SetExtension("kind", object.GetKind())
	e.SetExtension("namespace", object.GetNamespace())
	e.SetExtension("name", object.GetName())
	_ = e.SetData(event.ApplicationJSON, data) // it came as JSON
	return e
}

// send gives up after half a minute of pauses, and leaves that object to the sweep.
func (s source) send(ctx context.Context, e event.Event) {
	var last error
	_ = wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 8}, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		last = s.sink.Send(ctx, e)
		return last == nil, nil
	})
	if last != nil {
		s.log.Warn("an event is lost", zap.Any("object", e.Extensions()), zap.Error(last))
	}
}
