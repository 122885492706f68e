package kube

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
)

// Owner returns a reference to a route's owner, which must be alive.
// Kubernetes accepts a reference to anything, and then collects the route.
func (c *Client) Owner(ctx context.Context, namespace string, o route.Owner) (*metav1.OwnerReference, error) {
	kind, err := c.kind(ctx, o)
	if err != nil {
		return nil, err
	}
	if !kind.Namespaced {
		namespace = ""
	}
	meta, err := c.GetMeta(ctx, Resource{o.APIVersion, kind.Kind, kind.Name}, namespace, o.Name)
	switch name := kind.Kind + " " + o.Name; {
	case apierrors.IsForbidden(err):
		return nil, route.Forbidden.Errorf("owner: liveroute may not read %s; grant its ServiceAccount get on %s", name, kind.Name)
	case err != nil:
		return nil, err
	case meta == nil:
		return nil, route.Invalid.Errorf("owner: %s does not exist", name)
	case meta.DeletionTimestamp != nil:
		return nil, route.Invalid.Errorf("owner: %s is terminating", name)
	case o.UID != "" && o.UID != string(meta.UID):
		return nil, route.Invalid.Errorf("owner: %s has another uid than owner.uid, so the one meant is gone", name)
	}
	return &metav1.OwnerReference{APIVersion: o.APIVersion, Kind: kind.Kind, Name: o.Name, UID: meta.UID}, nil
}

// Served returns the resources that the cluster has in an API version.
func (c *Client) Served(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	_, err := found(do(ctx, c.rest.Get().AbsPath(groupPath(apiVersion)), "look up "+apiVersion, nil, &list))
	return list.APIResources, err
}

func (c *Client) kind(ctx context.Context, o route.Owner) (metav1.APIResource, error) {
	key := o.APIVersion + " " + strings.ToLower(o.Kind)
	if known, ok := c.kinds.Get(key); ok {
		return known, nil
	}
	served, err := c.Served(ctx, o.APIVersion)
	if err != nil {
		return metav1.APIResource{}, err
	}
	for _, res := range served {
		if strings.EqualFold(res.Kind, o.Kind) && !strings.Contains(res.Name, "/") {
			c.kinds.Set(key, res, time.Hour)
			return res, nil
		}
	}
	return metav1.APIResource{}, route.Invalid.Errorf("owner: the cluster has no kind %s in %s", o.Kind, o.APIVersion)
}
