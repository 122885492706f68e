package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Events is the resource of Kubernetes' own events.
var Events = Resource{"v1", "Event", "events"}

// Warn leaves a Warning event about an object, where `kubectl describe` shows it. The same message is left at most once in ten minutes.
func (c *Client) Warn(ctx context.Context, about corev1.ObjectReference, reason, message string) error {
	now := metav1.Now()
	name := Manager + "." + Digest(reason, message, now.Truncate(10*time.Minute).UTC().String())
	err := c.Create(ctx, Events, about.Namespace, &corev1.Event{
		TypeMeta:       Events.TypeMeta(),
		ObjectMeta:     metav1.ObjectMeta{Name: name},
		InvolvedObject: about,
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: Manager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, nil)
	if IsConflict(err) {
		return nil
	}
	return err
}
