package lifecycle

import (
	"cmp"
	"context"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/function/internal/sweep"
	"github.com/liveroute/liveroute/kube"
)

// The annotations by which a Service or a DaskCluster says who may enter.
const (
	allowAnnotation  = kube.Prefix + "allow" // anyone, or signed-in
	usersAnnotation  = allowAnnotation + "-users"
	groupsAnnotation = allowAnnotation + "-groups"
)

// aboutEntry also matches what seems meant as one of them, so that a slip leaves no route open.
var aboutEntry = regexp.MustCompile(`(?i)^live-?route[^/]*/(all?ow|.*(user|group)s?$)`)

// entry is who may enter an object's routes. Its zero value lets anyone in.
type entry struct {
	Allow *route.Allow
	// Implied is set if the object does not say.
	Implied bool
	// Fault, if set, is why it cannot be told.
	Fault string
}

// entryOf reads an object's annotations. usual is for one that does not say, in a class with a login.
func entryOf(t *settings.Tenant, annotations map[string]string, usual route.Allow) entry {
	var keys []string
	for key := range annotations {
		if aboutEntry.MatchString(key) && !strings.HasPrefix(key, urlAnnotation) {
			keys = append(keys, key)
		}
	}
	key := strings.Join(keys, " ")
	value, asked := strings.TrimSpace(annotations[key]), usual
	names := slices.DeleteFunc(strings.Split(strings.ReplaceAll(value, "\n", ","), ","), func(name string) bool { return strings.TrimSpace(name) == "" })
	switch {
	case key == "" && !t.HasLogin:
		return entry{Implied: true}
	case key == "":
	case key == usersAnnotation:
		asked = route.Allow{Users: names}
	case key == groupsAnnotation:
		asked = route.Allow{Groups: names}
	case key == allowAnnotation && strings.EqualFold(value, "signed-in"):
		asked = route.Allow{SignedIn: true}
	case key == allowAnnotation && strings.EqualFold(value, "anyone"):
		return entry{}
	default:
		return entry{Fault: "give exactly one of " + usersAnnotation + ", " + groupsAnnotation + ", and " + allowAnnotation + " with the value signed-in or anyone"}
	}
	allow, err := asked.Normalize()
	if err != nil {
		return entry{Fault: strings.TrimPrefix(key+": "+err.Error(), ": ")}
	}
	return entry{Allow: allow, Implied: key == ""}
}

// isOpen reports whether anyone may enter.
func (e entry) isOpen() bool { return e.Allow == nil && e.Fault == "" }

// exposes reports whether a route may let in someone who is not to enter.
func (e entry) exposes(r route.Route) bool {
	return r.Protocol == route.HTTP && !e.isOpen() && (e.Fault != "" || !reflect.DeepEqual(r.Allow, e.Allow))
}

// wouldOpen reports whether only the loss of the class's login would open one of an object's routes.
func (e entry) wouldOpen(routes []route.Route) bool {
	return e.Implied && e.isOpen() && slices.ContainsFunc(routes, func(r route.Route) bool { return r.Allow != nil })
}

const staysClosed = "the class has no login any more, so the routes stay closed; to open them, set " + allowAnnotation + " to anyone"

// removeExposed takes away those of an object's routes that are not closed as it asks, and reports whether there were any.
func (d *Door) removeExposed(ctx context.Context, req routing.Request, namespace string, e entry, done *sweep.Changes) (found bool, _ error) {
	if e.isOpen() {
		return false, nil
	}
	routes, err := d.Routing.Catalog.OwnRoutes(ctx, req.Requester(), namespace)
	req.End = routing.End{Reason: route.AnnotationChanged}
	for _, r := range routes {
		if e.exposes(r) {
			found, err = true, cmp.Or(err, d.remove(ctx, req, r, done))
		}
	}
	return found, err
}
