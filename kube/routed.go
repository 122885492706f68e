package kube

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// RoutedLabel is on the pods that routes lead to, so that a source of pod events can select those alone.
// Its value stands for the state of the pod that the routes were last found to fit.
const RoutedLabel = Prefix + "routed"

// deniedFor is how long the lack of the right to label pods is remembered. That right is how an operator turns labelling on.
const deniedFor = time.Minute

func (p *PodState) fingerprint() string {
	return digest(string(p.Metadata.UID), fmt.Sprint(p.Finished(), p.Status.PodIPs))
}

// Labelled reports whether p exists and bears RoutedLabel.
func (p *PodState) Labelled() bool { return p != nil && p.Labels[RoutedLabel] != "" }

// Settled reports whether p exists, and has neither moved nor finished since its routes were found to fit it.
func (p *PodState) Settled() bool { return p != nil && p.Labels[RoutedLabel] == p.fingerprint() }

// LabelRouted labels a pod that has routes, if the function may. fit tells whether they suit the pod as it was read.
func (c *Client) LabelRouted(ctx context.Context, namespace string, pod *PodState, fit bool) error {
	value := "unsettled"
	if fit {
		value = pod.fingerprint()
	}
	if pod.Labels[RoutedLabel] == value {
		return nil
	}
	return c.label(ctx, namespace, pod, map[string]any{"uid": pod.Metadata.UID, "labels": map[string]any{RoutedLabel: value}})
}

// UnlabelRouted takes the label off a pod, unless that has changed since it was read.
func (c *Client) UnlabelRouted(ctx context.Context, namespace string, pod *PodState) error {
	return c.label(ctx, namespace, pod, map[string]any{"resourceVersion": pod.version, "labels": map[string]any{RoutedLabel: nil}})
}

func (c *Client) label(ctx context.Context, namespace string, pod *PodState, metadata map[string]any) error {
	if at, ok := c.mayNotLabel.Load(namespace); ok && time.Since(at.(time.Time)) < deniedFor {
		return nil
	}
	req := c.request("PATCH", Pods, namespace, pod.Metadata.Name).SetHeader("Content-Type", "application/merge-patch+json")
	_, err := found(do(ctx, req, "label pod "+pod.Metadata.Name, map[string]any{"metadata": metadata}, nil))
	if apierrors.IsForbidden(err) {
		c.mayNotLabel.Store(namespace, time.Now())
		return nil
	}
	return err
}
