package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/liveroute/liveroute/kube/fair"
)

// Query narrows a listing.
type Query struct {
	Labels string
	Fields string
	// Cached allows a stale answer, which the API server gives faster.
	Cached bool
	// MetadataOnly leaves out each object's spec and status.
	MetadataOnly bool
	// Limit, if set, is the size of a page, and From where the page before it ended.
	Limit int
	From  string
}

// PageSize bounds what one answer costs the API server.
const PageSize = 1000

// List returns the objects of a namespace that q selects. T may have just the fields that matter.
func List[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) (all []T, _ error) {
	err := Scan(ctx, c, res, namespace, q, func(item T) { all = append(all, item) })
	return all, err
}

// listShared is List for what many requests may want at once. Nobody may change the objects.
func listShared[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) ([]T, error) {
	all, err := fair.Shared(ctx, c.Readings, "list "+res.Plural, [2]any{namespace, q}, func(ctx context.Context) ([]T, error) {
		return List[T](ctx, c, res, namespace, q)
	})
	return slices.Clone(all), err
}

// ListReadable is List for a custom resource, which may hold what does not fit its Go type. It leaves such
// objects out, so that one of someone else's cannot fail a listing of all namespaces.
func ListReadable[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) (all []*T, _ error) {
	err := Scan(ctx, c, res, namespace, q, func(item json.RawMessage) {
		if object := new(T); json.Unmarshal(item, object) == nil {
			all = append(all, object)
		}
	})
	return all, err
}

// ScanBuiltIn is Scan for one of Kubernetes' own list types. Its objects must be small, since it reads whole pages, as protobuf.
func (c *Client) ScanBuiltIn(ctx context.Context, empty runtime.Object, res Resource, namespace string, q Query, visit func(metav1.Object)) error {
	return EachPage(func(from string) (string, error) {
		page := empty.DeepCopyObject()
		q.From = from
		req := c.listRequest(res, namespace, q).SetHeader("Accept", runtime.ContentTypeProtobuf+", "+runtime.ContentTypeJSON)
		result, err := send(ctx, req)
		if err == nil {
			err = result.Into(page)
		}
		if err != nil {
			return "", fmt.Errorf("cannot list %s: %w", res.Plural, err)
		}
		return page.(metav1.ListInterface).GetContinue(), meta.EachListItem(page, func(item runtime.Object) error {
			visit(item.(metav1.Object))
			return nil
		})
	})
}

// EachPage has read read each page, and return where the next begins.
func EachPage(read func(from string) (next string, _ error)) (err error) {
	for next := ""; ; {
		if next, err = read(next); err != nil || next == "" {
			return err
		}
	}
}

func (c *Client) listRequest(res Resource, namespace string, q Query) *rest.Request {
	req := c.request("GET", res, namespace, "").Param("limit", strconv.Itoa(cmp.Or(q.Limit, PageSize)))
	for name, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": q.From} {
		if value != "" {
			req = req.Param(name, value)
		}
	}
	if q.MetadataOnly {
		req = req.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	}
	if q.Cached && q.From == "" {
		req = req.Param("resourceVersion", "0")
	}
	return req
}

// Scan is ScanPage for every page of a listing.
func Scan[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, visit func(T)) error {
	return EachPage(func(from string) (string, error) {
		q.From = from
		return ScanPage(ctx, c, res, namespace, q, visit)
	})
}

// ScanPage reads a page in JSON with one object in memory at a time, and returns where the next page begins.
func ScanPage[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, visit func(T)) (next string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot list %s: %w", res.Plural, err)
		}
	}()
	done, err := fair.Call(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	body, err := c.listRequest(res, namespace, q).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	var list metav1.ListMeta
	values := json.NewDecoder(body)
	err = within(values, func() error {
		switch name, err := values.Token(); {
		case err != nil:
			return err
		case name == "metadata":
			return values.Decode(&list)
		case name != "items":
			return values.Decode(new(json.RawMessage))
		}
		return within(values, func() error {
			var item T
			err := values.Decode(&item)
			if err == nil {
				visit(item)
			}
			return err
		})
	})
	if err == nil {
		_, _ = io.Copy(io.Discard, body) // so that the connection is kept
	}
	return list.Continue, err
}

// within has read read each member of the object or list that comes next, which may be null.
func within(values *json.Decoder, read func() error) error {
	opening, err := values.Token()
	if opening == nil {
		return err
	}
	for err == nil && values.More() {
		err = read()
	}
	if err == nil {
		_, err = values.Token()
	}
	return err
}

// CarryOn returns where the API server offers to go on with a listing that it no longer has as it was, or nothing.
func CarryOn(err error) string {
	var status apierrors.APIStatus
	if apierrors.IsResourceExpired(err) && errors.As(err, &status) {
		return status.Status().Continue
	}
	return ""
}
