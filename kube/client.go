// Package kube is the client of the API server, and reads the kinds that Kubernetes itself has. It knows no proxy.
package kube

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
)

// Resource is a kind of object, as the API server's URLs name it.
type Resource struct {
	APIVersion string
	Kind       string
	Plural     string
}

// The marks of what liveroute writes.
const (
	Prefix         = "liveroute.dev/"
	ManagedByLabel = "app.kubernetes.io/managed-by"
	Manager        = "liveroute"
)

// The resources that routes lead to.
var (
	Services       = Resource{"v1", "Service", "services"}
	Endpoints      = Resource{"v1", "Endpoints", "endpoints"}
	EndpointSlices = Resource{"discovery.k8s.io/v1", "EndpointSlice", "endpointslices"}
	Pods           = Resource{"v1", "Pod", "pods"}
)

// TypeMeta returns what an object of the kind begins with.
func (r Resource) TypeMeta() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: r.APIVersion, Kind: r.Kind}
}

func groupPath(apiVersion string) string {
	if path.Dir(apiVersion) == "." {
		return "/api/" + apiVersion
	}
	return "/apis/" + apiVersion
}

// Client talks to the API server. It holds no cache of objects, so that any
// number of instances agree, and none has to warm up.
type Client struct {
	// Readings are those that its users share.
	Readings *fair.Readings
	config   *rest.Config
	rest     *rest.RESTClient
	kinds    *fair.Cache[string, metav1.APIResource]
	// ahead is nil unless ReadingAhead has set it.
	ahead *listings
}

// NewClient returns a client for a cluster. It makes no call.
func NewClient(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "liveroute"
	config.QPS = -1                           // the API server's own fairness limits us
	config.WarningHandler = rest.NoWarnings{} // every use of Endpoints draws one
	config.DisableCompression = true
	client, err := rest.UnversionedRESTClientFor(config)
	return &Client{Readings: new(fair.Readings), config: config, rest: client, kinds: new(fair.Cache[string, metav1.APIResource])}, err
}

func (c *Client) request(verb string, res Resource, namespace, name string) *rest.Request {
	req := c.rest.Verb(verb).AbsPath(groupPath(res.APIVersion)).NamespaceIfScoped(namespace, namespace != "").Resource(res.Plural)
	if name != "" {
		req = req.Name(name)
	}
	return req.SetHeader("Content-Type", "application/json")
}

// do sends body, unless it is nil, and decodes the answer into out, unless that is nil.
func do(ctx context.Context, req *rest.Request, what string, body, out any) error {
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		// Looking for unknown fields, only to warn of them, would cost the API server a second pass.
		req = req.Body(data).Param("fieldValidation", "Ignore")
	}
	result, err := send(ctx, req)
	if err != nil {
		return fmt.Errorf("cannot %s: %w", what, err)
	}
	if out == nil {
		return nil
	}
	data, _ := result.Raw()
	return json.Unmarshal(data, out)
}

func send(ctx context.Context, req *rest.Request) (rest.Result, error) {
	done, err := fair.Call(ctx)
	if err != nil {
		return rest.Result{}, err
	}
	defer done()
	result := req.Do(ctx)
	return result, result.Error()
}

// Get reads an object into out, and reports whether it exists.
func (c *Client) Get(ctx context.Context, res Resource, namespace, name string, out any) (bool, error) {
	return found(do(ctx, c.request("GET", res, namespace, name), "get "+res.Kind+" "+name, nil, out))
}

// GetMeta is Get for an object's metadata alone.
func (c *Client) GetMeta(ctx context.Context, res Resource, namespace, name string) (*metav1.ObjectMeta, error) {
	var object metav1.PartialObjectMetadata
	req := c.request("GET", res, namespace, name).SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	if ok, err := found(do(ctx, req, "get "+res.Kind+" "+name, nil, &object)); !ok {
		return nil, err
	}
	return &object.ObjectMeta, nil
}

func found(err error) (bool, error) {
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Create sends a new object, and reads what was stored into out, unless that is nil.
func (c *Client) Create(ctx context.Context, res Resource, namespace string, object, out any) error {
	return refusal(do(ctx, c.request("POST", res, namespace, ""), "create "+res.Plural, object, out))
}

// Keeps reports whether the CRD of a kind has a field at any depth, by a dry run of an object whose spec has it.
func (c *Client) Keeps(ctx context.Context, res Resource, namespace string, spec map[string]any, field string) (bool, error) {
	var stored struct{ Spec json.RawMessage }
	object := map[string]any{"apiVersion": res.APIVersion, "kind": res.Kind, "metadata": map[string]any{"generateName": "liveroute-"}, "spec": spec}
	err := do(ctx, c.request("POST", res, namespace, "").Param("dryRun", "All"), "create "+res.Plural, object, &stored)
	return strings.Contains(string(stored.Spec), `"`+field+`":`), err
}

// CreateChild is Create for the many objects whose stored form is of no
// interest. Kubernetes' own kinds cost the API server less as protobuf.
//
// No error is lasting: the record is written by now, and a retry carries on
// once the operator has lifted the policy that refuses a child.
func (c *Client) CreateChild(ctx context.Context, res Resource, object metav1.Object) error {
	req := c.request("POST", res, object.GetNamespace(), "")
	builtIn, is := object.(runtime.Object)
	if !is {
		return do(ctx, req, "create "+res.Plural, object, nil)
	}
	body, err := runtime.Encode(protobuf.NewSerializer(nil, nil), builtIn)
	if err != nil {
		return err
	}
	req = req.Body(body).SetHeader("Content-Type", runtime.ContentTypeProtobuf).SetHeader("Accept", runtime.ContentTypeProtobuf)
	return do(ctx, req, "create "+res.Plural, nil, nil)
}

// Update replaces an object. Its error is a conflict if that has changed since it was read.
func (c *Client) Update(ctx context.Context, res Resource, object metav1.Object, out any) error {
	req := c.request("PUT", res, object.GetNamespace(), object.GetName())
	return refusal(do(ctx, req, "update "+res.Kind+" "+object.GetName(), object, out))
}

// refusal marks the API server's verdict on an object's content as lasting.
func refusal(err error) error {
	if apierrors.IsInvalid(err) {
		return route.Invalid.Errorf("%w", err)
	}
	return err
}

// Remove deletes the object that was read, and not a later one of its name.
// With exact set, it must not have changed since.
func (c *Client) Remove(ctx context.Context, res Resource, object metav1.Object, exact bool) error {
	uid, version, policy := object.GetUID(), object.GetResourceVersion(), metav1.DeletePropagationBackground
	options := metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: &policy,
	}
	if exact {
		options.Preconditions.ResourceVersion = &version
	}
	req := c.request("DELETE", res, object.GetNamespace(), object.GetName())
	_, err := found(do(ctx, req, "delete "+res.Kind+" "+object.GetName(), options, nil))
	return err
}

// Digest fits any text into a label's value or an object's name.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// PlaceMatches reports whether a place, which is a namespace or a pattern of them, by its spelling alone, covers a namespace.
func PlaceMatches(place, namespace string) bool {
	ok, _ := path.Match(place, namespace) // the settings let no broken pattern through
	return ok
}
