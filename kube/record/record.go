// Package record keeps routes in Kubernetes. A route's record is the one object that holds it, and decides what its
// children should be. The package stores whatever an Output renders, and knows no proxy.
package record

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Format is the version in which records are written. Those of every earlier one are read, and those of a later one left alone.
const Format = 4

// The labels and annotations that liveroute owns.
const (
	IDLabel      = kube.Prefix + "id"
	TenantLabel  = kube.Prefix + "tenant"
	ClaimLabel   = kube.Prefix + "claim"   // the host or port that the route needs
	SourceLabel  = kube.Prefix + "source"  // a hash of the route's origin and source
	DeletedLabel = kube.Prefix + "deleted" // on a marker
	Annotation   = kube.Prefix + "record"

	managed      = kube.ManagedByLabel + "=" + kube.Manager
	recordPrefix = "lr-"
)

// Record is the object, such as an IngressRoute, that holds a route. It is
// changed only by compare-and-swap, and decides what its children should be.
type Record struct {
	Namespace string `json:"-"`
	ID        string `json:"-"`

	Format int    `json:"format"`
	Tenant string `json:"tenant"`
	// Stamp is the time of the last change or event applied.
	Stamp time.Time `json:"stamp"`
	// Active has the traffic. Without it the record is the marker of a delete.
	Active *Revision `json:"active,omitempty"`
	// Staged takes over once every replica has its children.
	Staged *Revision `json:"staged,omitempty"`
	// Retired are children to remove once no replica uses them.
	Retired []ChildRef `json:"retired,omitempty"`
	// Deleted is set on a marker.
	Deleted *Deletion `json:"deleted,omitempty"`
	// Unannounced is only read. In the formats before 4, it is set while the sink is owed the route's route.ready.
	Unannounced bool `json:"unannounced,omitempty"`
	// Provisional is set while the last write may yet be taken back, over a rule that spans records. Nothing is announced meanwhile.
	Provisional bool `json:"provisional,omitempty"`
	// Detached keeps a new route from its requests until its children exist and any trial is over, where a proxy would answer with errors meanwhile.
	Detached bool `json:"detached,omitempty"`
	// OnTrial is set on a detached route whose trial rules the proxy has, so that each replica can show that it knows the children.
	OnTrial bool `json:"onTrial,omitempty"`
	// FromClass tells the class's labels and annotations from those that others added.
	FromClass metadataKeys `json:"fromClass,omitzero"`

	renderer    *Renderer
	stored      *stored // nil until the record exists
	dataDropped bool
	// leftBy is the class of an object that was left behind where this record would be.
	leftBy string
}

// Deletion is what a marker remembers.
type Deletion struct {
	// Last is the route that was deleted, so that a retry can announce it too.
	Last route.Result `json:"last"`
	// Keep is set once an event asked for the delete: the marker then stays until it expires.
	Keep    bool      `json:"keep,omitempty"`
	Expires time.Time `json:"expires"`
	// Source is the deleted revision's, so that its front door finds the marker.
	Source string `json:"source,omitempty"`
	// EventKey, if set, takes the revision's place in the id of route.deleted.
	EventKey string `json:"eventKey,omitempty"`
}

// Phase is where a record is in its life.
type Phase string

// The phases of a record.
const (
	Absent    Phase = "absent"    // there is no route, and no memory of one
	Active    Phase = "active"    // one revision has the traffic
	Staging   Phase = "staging"   // a second revision waits to take the traffic over
	Deleting  Phase = "deleting"  // the route is removed, but that is not yet announced
	Tombstone Phase = "tombstone" // an event deleted the route, and older events must not revive it
)

// Phase returns the record's phase.
func (r *Record) Phase() Phase {
	switch {
	case r.Staged != nil:
		return Staging
	case r.Active != nil:
		return Active
	case r.Deleted == nil:
		return Absent
	case r.Deleted.Keep:
		return Tombstone
	default:
		return Deleting
	}
}

// Routed reports whether a record in this phase holds a route.
func (p Phase) Routed() bool { return p == Active || p == Staging }

// stored is a record's object as the API server has it.
type stored struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec"`

	kind  kube.Resource
	kinds *Kinds
	// version is as versionOf gives it.
	version   string
	fromClass metadataKeys
}

// Name returns the name of the record's object.
func (r *Record) Name() string { return recordPrefix + r.ID }

// Exists reports whether the record was read from the cluster.
func (r *Record) Exists() bool { return r.stored != nil }

// Created returns when the record's object was made, to the second. It must exist.
func (r *Record) Created() time.Time { return r.stored.CreationTimestamp.Time }

// Reference names the record's object, which must exist.
func (r *Record) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: r.stored.kind.APIVersion, Kind: r.stored.kind.Kind, Namespace: r.Namespace, Name: r.Name(), UID: r.stored.UID}
}

// Terminating reports whether the record's deletion has begun.
func (r *Record) Terminating() bool { return r.stored != nil && r.stored.DeletionTimestamp != nil }

// Class returns the class of the record's route, or of one that it had or left behind, if that is known.
func (r *Record) Class() string {
	switch {
	case r.Active != nil:
		return r.Active.Route.Class
	case r.Deleted != nil:
		return r.Deleted.Last.Class
	}
	return r.leftBy
}

// Revisions returns the active revision and the staged one, where they exist.
func (r *Record) Revisions() []*Revision {
	return slices.DeleteFunc([]*Revision{r.Active, r.Staged}, func(rev *Revision) bool { return rev == nil })
}

// With returns the record with other revisions, either of which may be nil.
// Children that are no longer needed are retired.
func (r *Record) With(active, staged *Revision) *Record {
	next := *r
	next.Active, next.Staged, next.Retired, next.Deleted, next.Provisional = active, staged, nil, nil, false
	next.Detached, next.OnTrial = r.Detached && active != nil, r.OnTrial && active != nil
	needed := next.ChildRefs()
	next.Retired = slices.DeleteFunc(r.ChildRefs(), func(ref ChildRef) bool { return slices.Contains(needed, ref) })
	// Many changes in a row that all fail must not outgrow the annotation. The sweep finds the rest.
	next.Retired = next.Retired[:min(len(next.Retired), 5*route.MaxDestinations)]
	return &next
}

// Tries reports whether a revision is on the proxy, but is yet to get the traffic.
func (r *Record) Tries(rev *Revision) bool {
	return r.Staged.Is(rev) || (r.OnTrial && r.Active.Is(rev))
}

// MayLose reports whether a revision, which may be nil, can still be taken back.
func (r *Record) MayLose(rev *Revision) bool {
	return r.Provisional && rev != nil && cmp.Or(r.Staged, r.Active).Is(rev)
}

// Fault says what keeps the active revision from being ready, whatever the proxy does with it, or is nil.
func (r *Record) Fault() error {
	if r.MayLose(r.Active) {
		return errors.New("its add has yet to be checked against the routes that were added at the same time")
	}
	if r.Detached {
		return errors.New("its add has yet to attach it")
	}
	return r.Active.Withdrawal()
}

// Final returns the record as one that is no longer provisional.
func (r *Record) Final() *Record {
	final := *r
	final.Provisional = false
	return &final
}

// AttachesLast reports whether a new route with a revision has to begin as Detached.
func (r *Record) AttachesLast(rev *Revision) bool {
	return r.renderer.Kinds().ServesHalfRoutes && slices.ContainsFunc(rev.Backends, func(b Backend) bool { return b.Service == "" })
}

// IDOf returns the id of the route that an object of this name would hold.
func IDOf(name string) (string, bool) {
	id, ok := strings.CutPrefix(name, recordPrefix)
	return id, ok && route.ValidID(id)
}

// Decode reads a record from its object in JSON.
func (st *Store) Decode(object []byte) (*Record, error) {
	var s stored
	err := json.Unmarshal(object, &s)
	if s.kinds = st.KindsOf(s.TypeMeta); err != nil || s.kinds == nil {
		return nil, route.Invalid.Errorf("not a Kubernetes object that could hold a route")
	}
	if s.kind = s.kinds.HTTP; s.Kind != s.kind.Kind {
		s.kind = s.kinds.TCP
	}
	return st.record(&s)
}

// record reads the record in an object.
func (st *Store) record(s *stored) (*Record, error) {
	id, ok := IDOf(s.Name)
	if (!ok && !IsSentinel(id)) || s.Labels[kube.ManagedByLabel] != kube.Manager {
		return nil, route.Conflict.Errorf("%s/%s is not managed by liveroute, and is left alone; remove or rename it", s.Namespace, s.Name)
	}
	r := &Record{Namespace: s.Namespace, ID: id, stored: s}
	// A newer format may not fit these fields, but Unmarshal still fills in its number.
	err := json.Unmarshal([]byte(s.Annotations[Annotation]), r)
	if r.Format > Format {
		return nil, route.Conflict.Errorf("%s/%s has format %d, from a newer liveroute than this one; it is left alone", s.Namespace, s.Name, r.Format)
	}
	if err != nil || !r.sound() {
		return nil, route.Conflict.Errorf("%s/%s has a damaged %s annotation; delete the object and add the route again", s.Namespace, s.Name, Annotation)
	}
	s.fromClass = r.FromClass
	if r.Format < 4 && s.fromClass.Labels == nil && s.fromClass.Annotations == nil {
		s.fromClass = s.writtenByUs()
	}
	s.ManagedFields, s.version = nil, s.versionOf(&s.ObjectMeta)
	delete(s.Annotations, Annotation)
	if r.renderer = st.Renderers[r.Class()]; r.renderer == nil { // one that is good enough to delete it with
		r.renderer = &Renderer{Output: st.Outputs[slices.IndexFunc(st.Outputs, func(o Output) bool { return o.Kinds() == s.kinds })]}
	}
	return r, nil
}

func (r *Record) sound() bool {
	if r.Format < 1 || (r.Active == nil) != (r.Deleted != nil) || (r.Active == nil && r.Staged != nil) {
		return false
	}
	return !slices.ContainsFunc(r.Revisions(), func(rev *Revision) bool {
		return rev.Route.Protocol == "" || (rev.Route.Identity().ID() != r.ID && !IsSentinel(r.ID)) || rev.Route.Namespace != r.Namespace ||
			len(rev.Backends) == 0 || (rev.ErrorPage == nil) != (rev.Route.ErrorPage == nil)
	})
}

// Forget returns a marker without what it remembers, for another tenant to write over.
func (r *Record) Forget() *Record {
	return &Record{Namespace: r.Namespace, ID: r.ID, stored: r.stored, renderer: r.renderer}
}

const sentinelInfix = "-sentinel-"

// NewSentinelID returns the id of a sentinel: a short-lived record that leads nowhere.
// No route's id looks like it.
func NewSentinelID(protocol route.Protocol) string {
	return string(protocol[:1]) + sentinelInfix + strings.ToLower(rand.Text()[:12])
}

// IsSentinel reports whether an id is a sentinel's.
func IsSentinel(id string) bool { return id != "" && strings.HasPrefix(id[1:], sentinelInfix) }
