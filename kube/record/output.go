package record

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Output is what is written for a proxy, under one class's settings. It does no I/O.
type Output interface {
	Kinds() *Kinds
	// Validate refuses a revision that the proxy cannot express.
	Validate(want *Revision, around Surroundings) error
	// Rival returns the protocol whose routes cannot share a host with r, or nothing.
	Rival(r route.Route) route.Protocol
	// Clash returns the test of whether another route's revision and want would change
	// what each other does. It is nil if want cannot clash with any.
	Clash(want *Revision) func(other *Revision) error
	// Spec returns the spec of the object that holds a record, and annotations for it. One that is empty must not be there.
	Spec(rec *Record) (spec any, annotations map[string]string)
	// Children returns those of a revision's children that are of the proxy's own kinds.
	Children(rec *Record, rev *Revision) []CustomChild
	// Matches reports whether a stored spec is the wanted one, but for what a CRD fills in or drops.
	Matches(stored json.RawMessage, want any) bool
}

// Kinds are those of the objects that an output writes. It has the same for every class.
type Kinds struct {
	// Name stands for the output in a revision.
	Name string
	// HTTP holds the records of http routes, and TCP all others.
	HTTP, TCP kube.Resource
	// Children are those of its own that a record can have.
	Children []kube.Resource
	// OnlyShared are kinds of which no object is a route's own.
	OnlyShared []kube.Resource
	// MayBeMissing is set if clusters have only some of these, and HasStatus if a controller writes to them.
	MayBeMissing, HasStatus bool
	// NeedsAppProtocol is set if the proxy learns from a Service how to speak to its backend.
	NeedsAppProtocol bool
	// ServesHalfRoutes is set if the proxy answers with errors for a route whose Service is yet to come, and may drop a rule that rewrites paths.
	ServesHalfRoutes bool
}

// Of returns the kind that holds the records of a protocol.
func (k *Kinds) Of(protocol route.Protocol) kube.Resource {
	if protocol == route.HTTP {
		return k.HTTP
	}
	return k.TCP
}

// Records returns the kinds that hold records.
func (k *Kinds) Records() []kube.Resource { return []kube.Resource{k.HTTP, k.TCP} }

var builtInChildren = []kube.Resource{kube.Services, kube.Endpoints, kube.EndpointSlices}

func (k *Kinds) allChildren() []kube.Resource { return slices.Concat(builtInChildren, k.Children) }

// Rights returns what the function needs in a namespace that holds such routes.
func (k *Kinds) Rights() []kube.Right {
	rights := kube.Rights(kube.Pods, "get", "list", "patch")
	for _, res := range k.Records() {
		rights = append(rights, kube.Rights(res, "get", "list", "create", "update", "delete")...)
	}
	for _, res := range slices.SortedFunc(slices.Values(slices.Concat(k.allChildren(), k.OnlyShared)), func(a, b kube.Resource) int { return cmp.Compare(a.Kind, b.Kind) }) {
		if !slices.Contains(k.Records(), res) {
			rights = append(rights, kube.Rights(res, "get", "list", "create", "delete")...)
		}
	}
	return rights
}

// unlessMissing takes a kind that the cluster may lack for one without objects.
func (k *Kinds) unlessMissing(err error) error {
	if k.MayBeMissing && apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Surroundings is what Validate may need to know of the cluster.
type Surroundings struct {
	// Services are those of the namespace that the destinations name.
	Services []*corev1.Service
	// ErrorPageService is the Service that the error page names, if that exists.
	ErrorPageService *corev1.Service
	// OthersNamespaces are those in which other tenants have routes on the same proxy.
	OthersNamespaces []string
	// OthersReach, if set, also tells of those that they have by a pattern.
	OthersReach func(namespace string) bool
}

// CustomChild is a child as an Output gives it.
type CustomChild struct {
	Kind kube.Resource
	Name string
	Spec any
	// Passive is set if it has no effect until another object refers to it.
	Passive bool
	// DiesWith, if set, owns it in the record's place.
	DiesWith *kube.Pod
	// Shared is set if other records of the namespace need the very same object, so that none owns it.
	Shared bool
}

// Matches is an Output's method of that name for one type of spec. Each of settle may take out what a CRD has changed.
func Matches[Spec any](stored json.RawMessage, want Spec, settle ...func(have *Spec)) bool {
	var have Spec
	if json.Unmarshal(stored, &have) != nil {
		return false
	}
	for _, change := range settle {
		change(&have)
	}
	return equality.Semantic.DeepEqual(have, want)
}
