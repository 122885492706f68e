package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// Watch tells of each change to the objects of a kind that have some labels, in all namespaces, until ctx ends. verb is add, update
// or delete. It passes over what is there at first, and then calls watching. Without whole, it keeps only the objects' names.
func (c *Client) Watch(ctx context.Context, kind schema.GroupVersionKind, labels string, whole bool, watching func(), tell func(verb string, object *unstructured.Unstructured)) error {
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return err
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	objects := client.Resource(resource)
	changed := func(verb string, object any) {
		if missed, is := object.(cache.DeletedFinalStateUnknown); is {
			object = missed.Obj
		}
		tell(verb, object.(*unstructured.Unstructured))
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &unstructured.Unstructured{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = labels
				return objects.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = labels
				return objects.Watch(ctx, options)
			},
		},
		Transform: func(object any) (any, error) {
			if u, is := object.(*unstructured.Unstructured); is && !whole {
				u.Object = map[string]any{"apiVersion": u.GetAPIVersion(), "kind": u.GetKind(),
					"metadata": map[string]any{"namespace": u.GetNamespace(), "name": u.GetName(), "resourceVersion": u.GetResourceVersion()}}
			} else if is {
				u.SetManagedFields(nil)
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(object any, wasThere bool) {
				if !wasThere {
					changed("add", object)
				}
			},
			UpdateFunc: func(before, object any) {
				if before.(metav1.Object).GetResourceVersion() != object.(metav1.Object).GetResourceVersion() {
					changed("update", object)
				}
			},
			DeleteFunc: func(object any) { changed("delete", object) },
		},
	})
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			watching()
		}
	}()
	informer.RunWithContext(ctx)
	return nil
}
