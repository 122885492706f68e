package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Query narrows a listing.
type Query struct {
	Labels string
	Fields string
	// Metadata asks for the objects' metadata alone.
	Metadata bool
	// Cached allows a stale answer, which the API server gives faster.
	Cached bool
}

// pageSize bounds the memory that one answer takes.
const pageSize = "1000"

// List returns the objects of a namespace that q selects.
func List[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) ([]T, error) {
	var all []T
	err := eachPage(ctx, c, res, namespace, q, func(page []T) error {
		all = append(all, page...)
		return nil
	})
	return all, err
}

func eachPage[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, visit func([]T) error) error {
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
		if q.Metadata {
			req = req.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
		}
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []T             `json:"items"`
		}
		if err := do(ctx, req, "list "+res.Plural, nil, &page); err != nil {
			return err
		}
		next = page.Metadata.Continue
		if err := visit(page.Items); err != nil || next == "" {
			return err
		}
	}
}
