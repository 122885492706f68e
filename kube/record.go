package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/trial"
)

// Format is the version in which records are written. Those of every earlier one are read, and those of a later one left alone.
const Format = 4

// The labels and annotations that liveroute owns.
const (
	Prefix           = "liveroute.dev/"
	ManagedByLabel   = "app.kubernetes.io/managed-by"
	Manager          = "liveroute"
	IDLabel          = Prefix + "id"
	TenantLabel      = Prefix + "tenant"
	ClaimLabel       = Prefix + "claim"   // the host or port that the route needs
	SourceLabel      = Prefix + "source"  // a hash of the route's origin and source
	DeletedLabel     = Prefix + "deleted" // on a marker
	RecordAnnotation = Prefix + "record"

	managed      = ManagedByLabel + "=" + Manager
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
	// Unannounced is set while the sink is owed the route's route.ready.
	Unannounced bool `json:"unannounced,omitempty"`
	// FromClass tells the class's labels and annotations from those that others added.
	FromClass metadataKeys `json:"fromClass,omitzero"`

	stored   *stored // nil until the record exists
	abridged bool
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

	kind Resource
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

// Terminating reports whether the record's deletion has begun.
func (r *Record) Terminating() bool { return r.stored != nil && r.stored.DeletionTimestamp != nil }

// Resource returns the kind of the record's object.
func (r *Record) Resource() Resource { return r.Output().Kind(route.ProtocolOf(r.ID)) }

// Output returns the API that the record is written for.
func (r *Record) Output() Output {
	switch {
	case r.Active != nil:
		return r.Active.Output
	case r.Exists():
		return outputOf(r.stored.kind)
	}
	return TraefikCRDs
}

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
	next.Active, next.Staged, next.Retired, next.Deleted = active, staged, nil, nil
	needed := next.ChildRefs()
	next.Retired = slices.DeleteFunc(r.ChildRefs(), func(ref ChildRef) bool { return slices.Contains(needed, ref) })
	// Many changes in a row that all fail must not outgrow the annotation. The sweep finds the rest.
	next.Retired = next.Retired[:min(len(next.Retired), 5*route.MaxDestinations)]
	return &next
}

// RecordID returns the id of the route that an object of this name would hold.
func RecordID(name string) (string, bool) {
	id, ok := strings.CutPrefix(name, recordPrefix)
	return id, ok && route.ValidID(id)
}

// DecodeRecord reads a record from its object in JSON.
func DecodeRecord(object []byte) (*Record, error) {
	var s stored
	if err := json.Unmarshal(object, &s); err != nil {
		return nil, route.Invalid.Errorf("not a Kubernetes object")
	}
	if id, ok := RecordID(s.Name); ok {
		s.kind = outputOf(Resource{APIVersion: s.APIVersion}).Kind(route.ProtocolOf(id))
	}
	return s.record()
}

func (s *stored) record() (*Record, error) {
	id, ok := RecordID(s.Name)
	if (!ok && !trial.IsSentinel(id)) || s.Labels[ManagedByLabel] != Manager {
		return nil, route.Conflict.Errorf("%s/%s is not managed by liveroute, and is left alone; remove or rename it", s.Namespace, s.Name)
	}
	r := &Record{Namespace: s.Namespace, ID: id, stored: s}
	// A newer format may not fit these fields, but Unmarshal still fills in its number.
	err := json.Unmarshal([]byte(s.Annotations[RecordAnnotation]), r)
	if r.Format > Format {
		return nil, route.Conflict.Errorf("%s/%s has format %d, from a newer liveroute than this one; it is left alone", s.Namespace, s.Name, r.Format)
	}
	if err != nil || !r.sound() {
		return nil, route.Conflict.Errorf("%s/%s has a damaged %s annotation; delete the object and add the route again", s.Namespace, s.Name, RecordAnnotation)
	}
	s.fromClass = r.FromClass
	if s.fromClass.Labels == nil && s.fromClass.Annotations == nil {
		s.fromClass = s.writtenByUs()
	}
	s.ManagedFields, s.version = nil, versionOf(s.kind, &s.ObjectMeta)
	delete(s.Annotations, RecordAnnotation)
	return r, nil
}

func (r *Record) sound() bool {
	if r.Format < 1 || (r.Active == nil) != (r.Deleted != nil) || (r.Active == nil && r.Staged != nil) {
		return false
	}
	return !slices.ContainsFunc(r.Revisions(), func(rev *Revision) bool {
		return rev.Route.Protocol == "" || (rev.Route.Identity().ID() != r.ID && !trial.IsSentinel(r.ID)) || rev.Route.Namespace != r.Namespace ||
			len(rev.Backends) == 0 || (rev.ErrorPage == nil) != (rev.Route.ErrorPage == nil)
	})
}

// digest fits any text into a label's value or an object's name.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// Forget returns a marker without what it remembers, for another tenant to write over.
func (r *Record) Forget() *Record {
	return &Record{Namespace: r.Namespace, ID: r.ID, stored: r.stored}
}
