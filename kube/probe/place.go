package probe

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// Placement is where a revision can be served without changing what anyone else's route does.
type Placement struct {
	// Only, if set, are the entry points or listeners that it must keep to.
	Only []string
	// Harm, if set, is what it would do on the others, or why it can be on none.
	Harm error
}

// Place refuses a new revision that would do harm. One that is stored already is withdrawn from where it
// does, and not deleted, so that a later sweep can put it back.
func Place(rev *record.Revision, p Placement) error {
	if p.Harm != nil && rev.ID == "" {
		return p.Harm
	}
	if rev.Only, rev.Harm, rev.Vetted = p.Only, "", p.Harm == nil; p.Harm != nil {
		rev.Harm = p.Harm.Error()
	}
	return nil
}

// UnvettedError is why a revision could not be prepared that is yet to be checked for harm. It must not be written as it is.
type UnvettedError struct{ error }

func (e UnvettedError) Unwrap() error { return e.error }

// Vet returns what fit makes of a revision that is to be served under some settings.
func Vet(rev record.Revision, fit func(*record.Revision) error, settings ...any) (*record.Revision, error) {
	rev.VetFor(settings...)
	switch err := fit(&rev); {
	case err == nil:
		return &rev, nil
	case !rev.Vetted:
		return nil, UnvettedError{err}
	default:
		return nil, err
	}
}

// HarmUnknown is the refusal of a route whose neighbours cannot be seen.
func HarmUnknown(cause error) error {
	return route.Unavailable.Errorf("nothing was written, since the route might change what other routes do, and %w", cause)
}

// ListingNeighbours names the right that a listing of other people's routes was refused for.
func ListingNeighbours(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("needs the ClusterRole liveroute-neighbours in all namespaces, which the chart and the component neighbours bind: %w", err)
	}
	return err
}
