package route

import "time"

// Change says who made a route's last change, and when.
type Change struct {
	// ChangedBy is the caller, as far as its credential shows: a ServiceAccount's user name, the kind of token and its tenant, or anonymous.
	ChangedBy string    `json:"changedBy,omitempty"`
	ChangedAt time.Time `json:"changedAt,omitzero"`
	// Credential is what the API server knows of a ServiceAccount's token: its pod, and its id in the audit log.
	Credential string `json:"credential,omitempty"`
	// ClaimedSource is the source of the request's event, which nothing vouches for.
	ClaimedSource string `json:"claimedSource,omitempty"`
}

// Ending is why a route was deleted.
type Ending string

// The endings.
const (
	Requested         Ending = "Requested"
	OwnerDeleted      Ending = "OwnerDeleted"
	ObjectDeleted     Ending = "ObjectDeleted" // someone deleted the route's own object
	PodFinished       Ending = "PodFinished"
	BackendGone       Ending = "BackendGone" // its last pod, which was not its owner, is deleted or has lost its address
	ClusterStopped    Ending = "ClusterStopped"
	AnnotationChanged Ending = "AnnotationChanged"
	HostTaken         Ending = "HostTaken" // a crash had left it on another tenant's host
)
