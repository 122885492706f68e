// Package probe finds out whether a client's request reaches a route on every replica of a proxy. It has the one
// loop that asks and waits, and the means to ask as a client would. It knows no proxy: a Proxy says what to ask.
package probe

import (
	"context"
	"errors"
	"net/url"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// Proxy says what to ask of one class's replicas, and what their answers mean. It never loops or waits.
type Proxy interface {
	// Replicas looks up those that take requests now.
	Replicas(ctx context.Context) ([]Replica, error)
	// Prepare is for about as many revisions as it is told. It may begin to ask at once, while its caller is still busy with them.
	Prepare(ctx context.Context, revisions int) Preparer
	// Checks returns the maker of one confirmation's checks. Each has a memory of its own.
	Checks(c *Confirmation) func(Expectation, *Memory) Check
	// BaseURL returns the URL, but for a route's own host and path, at which the outside reaches it.
	// The address may be missing. known is false if something could not be read just now.
	BaseURL(ctx context.Context, r route.Route) (base url.URL, known bool)
	// Foreign reads the first route of an object that someone else wrote, or returns nil if there is no such object.
	Foreign(ctx context.Context, object ObjectName) (*Foreign, error)
	// Diagnose notes what would keep a tenant's routes from being confirmed, and reports whether one is worth a try.
	Diagnose(ctx context.Context, d *Diagnosis, t Tenant) (_ Advice, ok bool)
}

// Class is what every proxy is told of the class that it serves.
type Class struct {
	Name string
	// The endpoints of this Service are the replicas. A proxy may have another way to name them.
	ServiceNamespace, ServiceName string
	PublicURL                     *url.URL
	// LoginURL, if set, is the base URL of its oauth2-proxy.
	LoginURL string
	// Places are the namespaces of the class's tenants, and their patterns. Reaches tells whether one of them may use a namespace.
	Places  []string
	Reaches func(namespace string) bool
}

// Preparer returns a revision as it suits the replicas that run now, and the other routes that those have.
// One that has an ID is serving, and must go on doing so.
type Preparer func(record.Revision) (*record.Revision, error)

// Check begins to examine one replica, for one round.
type Check func(Replica) Poll

// Poll gives no error once its replica passes, and otherwise the reason, as words to
// follow the replica's name. A thorough one is the last of its round, and may look harder.
type Poll func(ctx context.Context, thorough bool) (Seen, error)

// Polling returns a check that keeps nothing from one poll to the next.
func Polling(poll func(ctx context.Context, r Replica, thorough bool) (Seen, error)) Check {
	return func(r Replica) Poll {
		return func(ctx context.Context, thorough bool) (Seen, error) { return poll(ctx, r, thorough) }
	}
}

// Failing returns a check that no replica passes.
func Failing(err error) Check {
	return Polling(func(context.Context, Replica, bool) (Seen, error) { return Seen{}, err })
}

// ErrNoEvidence is the fault of an expectation that a proxy has no way to show.
var ErrNoEvidence = errors.New("cannot show by traffic what it does not serve")

// Meter reads how far the replicas have counted the requests that backends answered.
// With an error, the Reading is that of the other replicas.
type Meter func(ctx context.Context) (Reading, error)

// Reading returns a mark for each of a route's counters. A mark that was not there before stands for a request.
type Reading func(*record.Record) []Mark

// Mark is how one counter of one replica stands.
type Mark struct{ Replica, Value string }
