package kube

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// Query narrows a listing.
type Query struct {
	Labels string
	Fields string
	// Cached allows a stale answer, which the API server gives faster.
	Cached bool
}

// pageSize bounds the memory that one answer takes.
const pageSize = "1000"

// List returns the objects of a namespace that q selects. T may have just the fields that matter.
func List[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) ([]T, error) {
	var all []T
	err := c.eachPage(res, namespace, q, func(req *rest.Request) (string, error) {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []T             `json:"items"`
		}
		err := do(ctx, req, "list "+res.Plural, nil, &page)
		all = append(all, page.Items...)
		return page.Metadata.Continue, err
	})
	return all, err
}

// ListReadable is List for a custom resource, which may hold what does not fit its Go type. It leaves such
// objects out, so that one of someone else's cannot fail a listing of all namespaces. empty returns one to read into.
func ListReadable[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, empty func() T) (all []T, err error) {
	items, err := List[json.RawMessage](ctx, c, res, namespace, q)
	for _, item := range items {
		if object := empty(); json.Unmarshal(item, object) == nil {
			all = append(all, object)
		}
	}
	return all, err
}

// listAs is List for the listings that grow with the table. It reads pages of
// one of Kubernetes' list types, as protobuf where the API server has that.
func (c *Client) listAs(ctx context.Context, empty runtime.Object, res Resource, namespace string, q Query) ([]metav1.Object, error) {
	accept := runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	if _, partial := empty.(*metav1.PartialObjectMetadataList); partial {
		accept = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	}
	var all []metav1.Object
	err := c.eachPage(res, namespace, q, func(req *rest.Request) (string, error) {
		page := empty.DeepCopyObject()
		if err := req.SetHeader("Accept", accept).Do(ctx).Into(page); err != nil {
			return "", fmt.Errorf("cannot list %s: %w", res.Plural, err)
		}
		return page.(metav1.ListInterface).GetContinue(), meta.EachListItem(page, func(item runtime.Object) error {
			object := item.(metav1.Object)
			object.SetManagedFields(nil) // half its size, and of no use here
			all = append(all, object)
			return nil
		})
	})
	return all, err
}

// eachPage has read send the request for each page, and return the token for the next.
func (c *Client) eachPage(res Resource, namespace string, q Query, read func(*rest.Request) (string, error)) (err error) {
	for next := ""; ; {
		req := c.request("GET", res, namespace, "").Param("limit", pageSize)
		for name, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": next} {
			if value != "" {
				req = req.Param(name, value)
			}
		}
		if q.Cached && next == "" {
			req = req.Param("resourceVersion", "0")
		}
		if next, err = read(req); err != nil || next == "" {
			return err
		}
	}
}
