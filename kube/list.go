package kube

import (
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

	"github.com/liveroute/liveroute/internal/lanes"
)

// Query narrows a listing.
type Query struct {
	Labels string
	Fields string
	// Cached allows a stale answer, which the API server gives faster.
	Cached bool
}

// pageSize bounds what one answer costs the API server.
const pageSize = 1000

// List returns the objects of a namespace that q selects. T may have just the fields that matter.
func List[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) (all []T, _ error) {
	err := scanAll(ctx, c, res, namespace, q, func(item T) { all = append(all, item) })
	return all, err
}

// listShared is List for what many requests may want at once. Nobody may change the objects.
func listShared[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query) ([]T, error) {
	all, err := lanes.Shared(ctx, c, "list "+res.Plural, [2]any{namespace, q}, func(ctx context.Context) ([]T, error) {
		return List[T](ctx, c, res, namespace, q)
	})
	return slices.Clone(all), err
}

// ListReadable is List for a custom resource, which may hold what does not fit its Go type. It leaves such
// objects out, so that one of someone else's cannot fail a listing of all namespaces. empty returns one to read into.
func ListReadable[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, empty func() T) (all []T, _ error) {
	err := scanReadable(ctx, c, res, namespace, q, func(object T) { all = append(all, object) }, empty)
	return all, err
}

func scanReadable[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, visit func(T), empty func() T) error {
	return scanAll(ctx, c, res, namespace, q, func(item json.RawMessage) {
		if object := empty(); json.Unmarshal(item, object) == nil {
			visit(object)
		}
	})
}

// scanAs is scanAll for one of Kubernetes' own list types. Its objects must be small, since it reads whole pages, as protobuf.
func (c *Client) scanAs(ctx context.Context, empty runtime.Object, res Resource, namespace string, q Query, visit func(metav1.Object)) error {
	return eachPage(func(from string) (string, error) {
		page := empty.DeepCopyObject()
		req := c.listRequest(res, namespace, q, pageSize, from).SetHeader("Accept", runtime.ContentTypeProtobuf+", "+runtime.ContentTypeJSON)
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

// eachPage has read read each page, and return where the next begins.
func eachPage(read func(from string) (next string, _ error)) (err error) {
	for next := ""; ; {
		if next, err = read(next); err != nil || next == "" {
			return err
		}
	}
}

func (c *Client) listRequest(res Resource, namespace string, q Query, limit int, from string) *rest.Request {
	req := c.request("GET", res, namespace, "").Param("limit", strconv.Itoa(limit))
	for name, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": from} {
		if value != "" {
			req = req.Param(name, value)
		}
	}
	if q.Cached && from == "" {
		req = req.Param("resourceVersion", "0")
	}
	return req
}

// scanAll is scan for every page of a listing.
func scanAll[T any](ctx context.Context, c *Client, res Resource, namespace string, q Query, visit func(T)) error {
	return eachPage(func(from string) (string, error) {
		return scan(ctx, res, c.listRequest(res, namespace, q, pageSize, from), visit)
	})
}

// scan reads a page in JSON with one object in memory at a time, and returns where the next page begins.
func scan[T any](ctx context.Context, res Resource, req *rest.Request, visit func(T)) (next string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot list %s: %w", res.Plural, err)
		}
	}()
	done, err := lanes.Call(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	body, err := req.Stream(ctx)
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

// carryOn returns where the API server offers to go on with a listing that it no longer has as it was, or nothing.
func carryOn(err error) string {
	var status apierrors.APIStatus
	if apierrors.IsResourceExpired(err) && errors.As(err, &status) {
		return status.Status().Continue
	}
	return ""
}
