package kube

import (
	"context"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// FewReads is how many objects are read one by one, before a listing takes their place.
	FewReads = 8
	// listedForOne is how many objects in a listing cost the API server about as much as one that is read alone.
	listedForOne = 4
)

// listings are those that a client has made for its work on many routes.
type listings struct {
	routes int
	// everywhere is set if those are in so many namespaces that one listing of all is worth a try.
	everywhere bool
	byKey      sync.Map // to a *listing
}

type listing[T any] struct {
	asked atomic.Int32
	once  sync.Once
	value T
	whole bool
}

// ReadingAhead returns a client that reads the objects of many routes from one listing, in place of one by one.
// What that gives was read after this call, and may have changed since.
func (c *Client) ReadingAhead(routes, namespaces int) *Client {
	next := *c
	if next.ahead = nil; routes > FewReads {
		next.ahead = &listings{routes: routes, everywhere: namespaces > FewReads}
	}
	return &next
}

// Ahead returns what list made for a key, if the client reads ahead and a listing is worth it.
// list reports whether it read all objects, which it must not if there are more than limit.
func Ahead[T any](c *Client, key any, list func(limit int) (_ T, whole bool)) (none T, ok bool) {
	if c.ahead == nil {
		return none, false
	}
	stored, _ := c.ahead.byKey.LoadOrStore(key, new(listing[T]))
	l := stored.(*listing[T])
	if l.asked.Add(1) <= FewReads {
		return none, false
	}
	l.once.Do(func() {
		if value, whole := list(listedForOne * c.ahead.routes); whole {
			l.value, l.whole = value, true
		}
	})
	return l.value, l.whole
}

// listed is Ahead for the objects of a namespace that have a key. Nobody may change them. It may miss a pod that has no route yet.
func listed[T any](ctx context.Context, c *Client, res Resource, namespace, key string, keysOf func(T) (namespace string, keys []string)) ([]T, bool) {
	scopes := []string{namespace}
	if c.ahead != nil && c.ahead.everywhere {
		scopes = []string{metav1.NamespaceAll, namespace}
	}
	for _, scope := range scopes {
		index, ok := Ahead(c, [2]string{res.Kind, scope}, func(limit int) (map[[2]string][]T, bool) {
			index := map[[2]string][]T{}
			q := Query{Limit: limit}
			if scope != namespace { // it stands for a call in each namespace
				q.Limit, q.Labels = max(limit, PageSize), map[Resource]string{Pods: PodLabel}[res]
			}
			next, err := ScanPage(ctx, c, res, scope, q, func(object T) {
				namespace, keys := keysOf(object)
				for _, key := range keys {
					index[[2]string{namespace, key}] = append(index[[2]string{namespace, key}], object)
				}
			})
			return index, err == nil && next == ""
		})
		if ok {
			return index[[2]string{namespace, key}], true
		}
	}
	return nil, false
}

// getListed is Get for a client that may have read the object ahead. It returns nil if there is none.
func getListed[T metav1.Object](ctx context.Context, c *Client, res Resource, namespace, name string) (object T, _ error) {
	all, ok := listed(ctx, c, res, namespace, name, func(object T) (string, []string) {
		object.SetManagedFields(nil) // half its size
		return object.GetNamespace(), []string{object.GetName()}
	})
	if !ok {
		_, err := c.Get(ctx, res, namespace, name, &object)
		return object, err
	}
	if all != nil {
		object = all[0]
	}
	return object, nil
}
