package routing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik"
)

var (
	stamped = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	earlier = stamped.Add(-time.Minute)
	later   = stamped.Add(time.Minute)
	tenant  = &settings.Tenant{Name: "t", Namespaces: []string{"ns"}, Classes: []string{"c"}, Sink: &events.Sink{}}
	phases  = [5]record.Phase{record.Absent, record.Active, record.Staging, record.Deleting, record.Tombstone}
)

// wanted returns a revision with one child, named by its target. Its source is the same.
func wanted(target string) *record.Revision {
	r := route.Route{Class: "c", Namespace: "ns", Protocol: route.HTTP, Path: "/x", Target: target}
	return &record.Revision{Route: r, Source: target, Backends: []record.Backend{{External: target, Port: 80, Weight: 1}}}
}

func named(target string) *record.Revision {
	rev := wanted(target)
	rev.ID, rev.Backends[0].Suffix = target, target
	return rev
}

// recordIn returns a record in a phase. Its active revision, or its last, is a, and its staged one b.
func recordIn(phase record.Phase) *record.Record {
	rec := (&record.Record{Namespace: "ns", ID: wanted("a").Route.Identity().ID()}).For(&record.Renderer{Output: &traefik.Config{}})
	if phase == record.Absent {
		return rec
	}
	rec.Tenant, rec.Stamp = tenant.Name, stamped
	rec = rec.With(named("a"), nil)
	if phase == record.Staging {
		rec = rec.With(rec.Active, named("b"))
	} else if !phase.Routed() {
		rec = rec.With(nil, nil)
		rec.Deleted = &record.Deletion{Last: route.Result{Route: wanted("a").Route}, Keep: phase == record.Tombstone}
	}
	return rec
}

// summary puts a plan in words. A new revision has a prime.
func summary(p plan, err error) string {
	var words []string
	if err != nil {
		words = append(words, string(route.AsProblem(err).Reason))
	}
	if p.onlyWithdraws {
		words = append(words, string(route.NotFound))
	}
	if p.save {
		state := string(p.record.Phase())
		for _, rev := range p.record.Revisions() {
			if state += " " + rev.Route.Target; rev.ID != rev.Route.Target {
				state += "'"
			}
		}
		words = append(words, state)
	} else if err == nil {
		words = append(words, "as is")
	}
	for _, ref := range p.discard {
		words = append(words, "discard "+ref.Name[len(ref.Name)-1:])
	}
	if p.build {
		words = append(words, "build")
	}
	if p.record != nil && p.record.Provisional {
		words = append(words, "provisional")
	}
	return strings.Join(words, ", ")
}

const lost = "Superseded"

func TestPlanAddInEveryPhase(t *testing.T) {
	now := order{arrived: later, firstStamp: stamped}
	event := func(at time.Time) func(*addRequest, *observation) {
		return func(a *addRequest, _ *observation) { a.isEvent, a.order = true, order{eventTime: at} }
	}
	const fresh = "active a', build"
	for name, tc := range map[string]struct {
		target string
		vary   func(*addRequest, *observation)
		want   [5]string // in the order of phases
	}{
		"the active target": {"a", nil, [5]string{fresh, "as is", "active a, discard b", fresh, fresh}},
		"the staged target": {"b", nil, [5]string{"active b', build", "staging a b', build", "as is", "active b', build", "active b', build"}},
		"a third target":    {"c", nil, [5]string{"active c', build", "staging a c', build", "staging a c', discard b, build", "active c', build", "active c', build"}},
		"other data, which needs no children": {"a", func(a *addRequest, _ *observation) { a.want.Route.Data = []byte("1") },
			[5]string{fresh, "active a'", "active a', discard b", fresh, fresh}},
		"a newer event moves the stamp": {"a", event(later), [5]string{fresh, "active a", "active a, discard b", fresh, fresh}},
		"a repeated event":              {"a", event(stamped), [5]string{fresh, "as is", "active a, discard b", lost, lost}},
		"an older event":                {"a", event(earlier), [5]string{fresh, lost, lost, lost, lost}},
		"an event that is older than a request in the journal": {"a", func(a *addRequest, _ *observation) { a.order = order{eventTime: stamped, journalStamp: later} },
			[5]string{lost, lost, lost, lost, lost}},
		"an event that ties with one there": {"a", func(a *addRequest, _ *observation) { a.order = order{eventTime: later, journalStamp: later} },
			[5]string{lost, "as is", "active a, discard b", lost, lost}},
		"another caller": {"a", func(a *addRequest, _ *observation) { a.want.Change.ChangedBy = "other" }, [5]string{fresh, "as is", "active a, discard b", fresh, fresh}},
		"overtaken while it ran, it may only follow": {"a", func(a *addRequest, _ *observation) { a.order = order{arrived: earlier} },
			[5]string{fresh, "as is", lost, lost, lost}},
		"a stamp from a fast clock that was there before": {"a", func(a *addRequest, _ *observation) { a.order.arrived = earlier },
			[5]string{fresh, "as is", "active a, discard b", fresh, fresh}},
		"after its turn, it may only follow": {"b", func(a *addRequest, _ *observation) { a.wroteOrJoined = true },
			[5]string{lost, lost, "as is", lost, lost}},
		"a provisional record is made final": {"a", func(_ *addRequest, seen *observation) { seen.record.Provisional = true },
			[5]string{fresh, "active a", "active a, discard b", fresh, fresh}},
		"also by one that may only follow": {"b", func(a *addRequest, seen *observation) { a.wroteOrJoined, seen.record.Provisional = true, true },
			[5]string{lost, lost, "staging a b", lost, lost}},
		"children that are yet to be written": {"a", func(_ *addRequest, seen *observation) { seen.active = record.Incomplete },
			[5]string{fresh, "as is, build", "active a, discard b, build", fresh, fresh}},
		"children that were edited": {"a", func(_ *addRequest, seen *observation) { seen.active = record.Altered },
			[5]string{fresh, "staging a a', build", "staging a a', discard b, build", fresh, fresh}},
		"staged children that were edited": {"b", func(_ *addRequest, seen *observation) { seen.staged = record.Altered },
			[5]string{"active b', build", "staging a b', build", "staging a b', discard b, build", "active b', build", "active b', build"}},
		"a class that has changed": {"a", func(_ *addRequest, seen *observation) { seen.upToDate = false },
			[5]string{fresh, "active a'", "active a', discard b", fresh, fresh}},
		"a class that has changed the children too": {"a", func(_ *addRequest, seen *observation) { seen.upToDate, seen.active = false, record.Altered },
			[5]string{fresh, "staging a a', build", "staging a a', discard b, build", fresh, fresh}},
		"no replica has the active revision": {"c", func(_ *addRequest, seen *observation) { seen.activeUnserved = seen.record.Staged != nil },
			[5]string{"active c', build", "staging a c', build", "active c', discard a, discard b, build", "active c', build", "active c', build"}},
		"a closed route that lacks children": {"b", func(_ *addRequest, seen *observation) {
			if seen.record.Phase().Routed() {
				seen.active, seen.record.Active.Route.Allow = record.Incomplete, &route.Allow{SignedIn: true}
			}
		}, [5]string{"active b', build", "active b', build", "active b", "active b', build", "active b', build"}},
		"only in place of the active revision": {"c", func(a *addRequest, _ *observation) { a.Replaces = "a" },
			[5]string{lost, "staging a c', build", lost, lost, lost}},
		"only in place of the active revision, and begun before": {"b", func(a *addRequest, _ *observation) { a.Replaces = "a" },
			[5]string{lost, "staging a b', build", "as is", lost, lost}},
		"only in place of a revision that is gone": {"c", func(a *addRequest, _ *observation) { a.Replaces = "z" }, [5]string{lost, lost, lost, lost, lost}},
		"without staging": {"b", func(a *addRequest, _ *observation) { a.skipStaging = true },
			[5]string{"active b', build", "active b', build", "active b", "active b', build", "active b', build"}},
	} {
		for i, phase := range phases {
			a := addRequest{Request: Request{Tenant: tenant}, want: wanted(tc.target), order: now}
			seen := observation{record: recordIn(phase), upToDate: phase.Routed()}
			if tc.vary != nil {
				tc.vary(&a, &seen)
			}
			if got := summary(planAdd(a, seen)); got != tc.want[i] {
				t.Errorf("%s, %s: got %q, want %q", name, phase, got, tc.want[i])
			}
		}
	}
}

func TestChildrenWithTrafficAreRetiredAndNotDiscarded(t *testing.T) {
	p, _ := planAdd(addRequest{Request: Request{Tenant: tenant}, want: wanted("c"), skipStaging: true, order: orderOfLastWrite(recordIn(record.Staging))},
		observation{record: recordIn(record.Staging), upToDate: true})
	if got, want := fmt.Sprint(p.record.Retired, p.record.Stamp), fmt.Sprint(recordIn(record.Active).ChildRefs(), stamped); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPlanDeleteInEveryPhase(t *testing.T) {
	event := func(at time.Time) func(*deleteRequest, *catalog.Found) {
		return func(d *deleteRequest, _ *catalog.Found) {
			d.isEvent, d.EventTime, d.order = true, at, order{eventTime: at}
		}
	}
	only := func(source string) func(*deleteRequest, *catalog.Found) {
		return func(d *deleteRequest, _ *catalog.Found) { d.deleteOnlyOwn, d.Source = true, source }
	}
	const same, marked, kept = "as is", "deleting", "tombstone"
	for name, tc := range map[string]struct {
		vary func(*deleteRequest, *catalog.Found)
		want [5]string // in the order of phases
	}{
		"plain":                               {func(*deleteRequest, *catalog.Found) {}, [5]string{same, marked, marked, same, same}},
		"a newer event":                       {event(later), [5]string{kept, kept, kept, kept, kept}},
		"an event that ties wins":             {event(stamped), [5]string{kept, kept, kept, kept, same}},
		"an older event":                      {event(earlier), [5]string{kept, lost, lost, lost, lost}},
		"older than a request in the journal": {func(d *deleteRequest, _ *catalog.Found) { d.order = order{eventTime: stamped, journalStamp: later} }, [5]string{lost, lost, lost, lost, lost}},
		"overtaken while it ran":              {func(d *deleteRequest, _ *catalog.Found) { d.order = order{arrived: earlier} }, [5]string{same, lost, lost, same, same}},
		"its own route":                       {only("a"), [5]string{same, marked, marked, same, same}},
		"its own unfinished change":           {only("b"), [5]string{same, "NotFound", "NotFound, active a, discard b", same, same}},
		"another door's route":                {only("c"), [5]string{same, "NotFound", "NotFound", same, same}},
		"another namespace": {func(d *deleteRequest, _ *catalog.Found) { d.about.Namespace = "other" },
			[5]string{"Conflict", "Conflict", "Conflict", "Conflict", "Conflict"}},
		"another tenant's record, by event": {func(d *deleteRequest, f *catalog.Found) {
			event(later)(d, f)
			phase := f.Phase()
			*f = catalog.Found{Record: recordIn(record.Absent), OthersRoute: phase.Routed(), OthersMarker: !phase.Routed() && phase != record.Absent}
		}, [5]string{kept, same, same, same, same}},
	} {
		for i, phase := range phases {
			d, f := deleteRequest{Request: Request{Tenant: tenant}, order: order{arrived: later, firstStamp: stamped}}, catalog.Found{Record: recordIn(phase)}
			tc.vary(&d, &f)
			if got := summary(planDelete(d, f, route.Result{}, later)); got != tc.want[i] {
				t.Errorf("%s, %s: got %q, want %q", name, phase, got, tc.want[i])
			}
		}
	}
}

func TestMarkerRemembersWhatItsEventWillSay(t *testing.T) {
	rec := recordIn(record.Staging)
	first := planMarker(deleteRequest{Request: Request{Tenant: tenant, End: End{route.ClusterStopped, "end"}}}, rec, route.Result{ID: "current"}, later).record
	second := planMarker(deleteRequest{Request: Request{Tenant: tenant, Policy: ForEvent}, about: route.Result{ID: "named"}}, first, route.Result{}, later).record
	for _, marker := range []*record.Record{first, second} {
		d := marker.Deleted
		if got := fmt.Sprintf("%s %s %s %d %s", d.Last.ID, d.Source, d.EventKey, len(marker.Retired), d.Last.Status.Reason); got != "current a end 2 ClusterStopped" {
			t.Errorf("%s: got %s", marker.Phase(), got)
		}
	}
}

func TestStampNeverGoesBackForARequestWithoutATime(t *testing.T) {
	for _, tc := range []struct {
		order order
		want  time.Time
	}{
		{order{eventTime: later}, later},
		{order{arrived: later}, later},
		{order{arrived: earlier}, stamped.Add(time.Nanosecond)},
		{orderOfLastWrite(recordIn(record.Active)), stamped},
	} {
		if got := tc.order.stamp(recordIn(record.Active)); !got.Equal(tc.want) {
			t.Errorf("%+v: got %s, want %s", tc.order, got, tc.want)
		}
	}
}

func TestAdmit(t *testing.T) {
	limited := &settings.Tenant{Namespaces: []string{"ns"}, Classes: []string{"own", "shared"}, Hosts: []string{"*.a.example"}}
	open := &settings.Tenant{Namespaces: []string{"ns"}, Classes: []string{"own", "shared"}}
	all := &settings.Settings{Classes: map[string]*settings.Class{
		"own":    {Tenants: []*settings.Tenant{open}, TCPPorts: []int{5432}},
		"shared": {Tenants: []*settings.Tenant{open, limited}},
	}}
	for name, tc := range map[string]struct {
		req  Request
		r    route.Route
		want route.Reason
	}{
		"no host, alone":            {Request{Tenant: open}, route.Route{Class: "own"}, ""},
		"no host, among others":     {Request{Tenant: open}, route.Route{Class: "shared"}, route.Invalid},
		"no host, with a list":      {Request{Tenant: limited}, route.Route{Class: "own"}, route.Invalid},
		"a listed host":             {Request{Tenant: limited}, route.Route{Class: "own", Host: "x.a.example"}, ""},
		"another host":              {Request{Tenant: limited}, route.Route{Class: "own", Host: "b.example"}, route.Forbidden},
		"a host that a door made":   {Request{Tenant: limited, Policy: ForCanary}, route.Route{Class: "own", Protocol: route.HTTP, Host: "b.example"}, ""},
		"but not for any protocol":  {Request{Tenant: limited, Policy: ForCluster}, route.Route{Class: "own", Protocol: route.HTTP, Host: "b.example"}, route.Forbidden},
		"an open port":              {Request{Tenant: limited}, route.Route{Class: "own", Protocol: route.TCP, Port: 5432}, ""},
		"a closed port":             {Request{Tenant: open}, route.Route{Class: "shared", Protocol: route.TCP, Port: 5432}, route.Forbidden},
		"another tenant's place":    {Request{Tenant: open, Policy: ForCanary}, route.Route{Class: "own", Namespace: "other"}, route.Forbidden},
		"a class that is not there": {Request{Tenant: open}, route.Route{Class: "none"}, route.Forbidden},
	} {
		if err := admit(tc.req, all, tc.r); (err == nil) != (tc.want == "") || (err != nil && !route.Is(err, tc.want)) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}
