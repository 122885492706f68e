package sweep

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

var (
	now    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	podIPs = map[string]string{"a": "10.0.0.1", "b": "10.0.0.2", "c": "10.0.0.3"}
	anchor = metav1.OwnerReference{APIVersion: "v1", Kind: "Service", Name: "anchor", UID: "anchor"}
)

func (s *snapshot) runPod(name, uid, ip string) {
	pod := &kube.PodState{Labels: map[string]string{kube.PodLabel: uid}}
	pod.Name, pod.UID, pod.IPs = name, types.UID(uid), []string{ip}
	s.pods[name] = pod
}

// revisionTo returns a revision for pods with one-letter names.
func revisionTo(pods string) *record.Revision {
	rev := &record.Revision{ID: pods, Owner: &anchor, Route: route.Route{Class: "c", Namespace: "ns", Protocol: route.HTTP, Host: "x.example", Path: "/"}}
	for name := range strings.SplitSeq(pods, "") {
		rev.Backends = append(rev.Backends, record.Backend{PodIP: podIPs[name], Pod: &kube.Pod{Name: name, UID: types.UID(name)}})
		rev.Route.Destinations = append(rev.Route.Destinations, route.Destination{Target: name})
	}
	return rev
}

// snapshotWith returns a healthy namespace with one record. Its route leads to the pods a and b, and a staged change to c.
func snapshotWith(phase record.Phase) (*snapshot, *record.Record) {
	t := &settings.Tenant{Name: "t", Namespaces: []string{"ns"}, Classes: []string{"c"}}
	rec := &record.Record{Namespace: "ns", ID: revisionTo("a").Route.Identity().ID(), Tenant: t.Name}
	switch phase {
	case record.Active:
		rec.Active = revisionTo("ab")
	case record.Staging:
		rec.Active, rec.Staged = revisionTo("ab"), revisionTo("c")
	default:
		rec.Deleted = &record.Deletion{Last: route.Result{Route: revisionTo("ab").Route}, Keep: phase == record.Tombstone, Expires: now.Add(time.Minute)}
	}
	s := &snapshot{
		namespace: "ns", at: now, tenants: map[string]*settings.Tenant{t.Name: t}, everyone: true, records: []*record.Record{rec},
		settings: &settings.Settings{Classes: map[string]*settings.Class{"c": {}}}, claims: map[record.ClaimKey]*record.Claim{},
		pods: map[string]*kube.PodState{}, drifted: map[string]bool{}, restored: map[string]time.Time{},
		prepared: map[string]lookUp[record.Revision]{}, owners: map[metav1.OwnerReference]lookUp[metav1.OwnerReference]{},
	}
	for name, ip := range podIPs {
		s.runPod(name, name, ip)
	}
	return s, rec
}

func describe(r routing.Repair) string {
	if r.Want == nil {
		return "remove"
	}
	text := "to "
	for i, b := range r.Want.Backends {
		if text += string(b.Pod.UID); r.Want.Route.Destinations[i].Target != b.Pod.Name {
			text += " with the wrong destination"
		}
	}
	if r.Want.Owner.UID != anchor.UID {
		text += " under " + string(r.Want.Owner.UID)
	}
	return text
}

func summary(p plan) string {
	var words []string
	for _, f := range p.fixes {
		text := describe(f.Repair)
		if f.urgent {
			text += " now"
		}
		if f.otherwise != nil {
			text += " or " + describe(*f.otherwise)
		}
		words = append(words, text)
	}
	for _, u := range p.unclaimed {
		words = append(words, map[bool]string{false: "claim", true: "claim or remove"}[u.intruder])
	}
	if len(p.expired) > 0 {
		words = append(words, "erase")
	}
	if len(p.unknowns) > 0 {
		words = append(words, "incomplete")
	}
	if len(p.warnings) > 0 {
		words = append(words, "warn")
	}
	return strings.Join(words, ", ")
}

func TestPlanInEveryPhase(t *testing.T) {
	type edit func(*snapshot, *record.Record)
	gone := func(pods string) edit {
		return func(s *snapshot, _ *record.Record) {
			for name := range strings.SplitSeq(pods, "") {
				delete(s.pods, name)
			}
		}
	}
	owner := func(found *metav1.OwnerReference, err error) edit {
		return func(s *snapshot, rec *record.Record) {
			s.drifted[rec.ID], s.owners[anchor] = true, lookUp[metav1.OwnerReference]{found, err}
		}
	}
	restored := func(ago time.Duration, then edit) edit {
		return func(s *snapshot, rec *record.Record) {
			s.drifted[rec.ID], s.restored[rec.ID] = true, now.Add(-ago)
			then(s, rec)
		}
	}
	claimedBy := func(tenant string) edit {
		return func(s *snapshot, rec *record.Record) {
			key := record.ClaimKey{Class: "c", Host: "x.example"}
			if s.settings.Claims, s.drifted[rec.ID] = true, true; tenant != "" {
				s.claims[key] = &record.Claim{ClaimKey: key, Tenant: tenant, Namespaces: []string{"ns"}}
			}
		}
	}
	for name, tc := range map[string]struct {
		edit edit
		want [4]string // active, staging, deleting, tombstone
	}{
		"healthy":    {func(*snapshot, *record.Record) {}, [4]string{"", "to c", "remove", ""}},
		"an hour on": {func(s *snapshot, _ *record.Record) { s.at = now.Add(time.Hour) }, [4]string{"", "to c", "remove", "erase"}},
		"drifted":    {owner(&anchor, nil), [4]string{"to ab", "to c", "remove", ""}},

		"is provisional":        {func(_ *snapshot, rec *record.Record) { rec.Provisional = true }, [4]string{"to ab", "to c", "remove", ""}},
		"has retired children":  {func(_ *snapshot, rec *record.Record) { rec.Retired = []record.ChildRef{{}} }, [4]string{"to ab", "to c", "remove", ""}},
		"one pod is gone":       {gone("a"), [4]string{"to b now or to b", "to c now or to b", "remove", ""}},
		"both pods are gone":    {gone("ab"), [4]string{"remove now", "to c now or remove", "remove", ""}},
		"the next pod is gone":  {gone("c"), [4]string{"", "to ab", "remove", ""}},
		"all the pods are gone": {gone("abc"), [4]string{"remove now", "remove now", "remove", ""}},
		"a pod has finished": {func(s *snapshot, _ *record.Record) { s.pods["b"].Finished = true },
			[4]string{"to a now or to a", "to c now or to a", "remove", ""}},
		"a pod has another IP": {func(s *snapshot, _ *record.Record) { s.runPod("a", "a", "10.9.9.9") },
			[4]string{"", "to c", "remove", ""}},
		"a pod has lost its label": {func(s *snapshot, _ *record.Record) { s.pods["a"].Labels = nil }, [4]string{"to ab", "to c", "remove", ""}},
		"it is withdrawn": {func(s *snapshot, _ *record.Record) {
			harmful := revisionTo("ab")
			harmful.Harm = "it takes a neighbour's host"
			s.prepared["ab"] = lookUp[record.Revision]{found: harmful}
		}, [4]string{"to ab, warn", "to c", "remove", ""}},
		"another pod has the name and the IP": {func(s *snapshot, _ *record.Record) { s.runPod("a", "A", podIPs["a"]) },
			[4]string{"to b now or to b", "to c now or to b", "remove", ""}},
		"restored with new uids": {func(s *snapshot, rec *record.Record) {
			restored(0, owner(&metav1.OwnerReference{UID: "new"}, nil))(s, rec)
			for name, ip := range podIPs {
				s.runPod(name, strings.ToUpper(name), ip)
			}
		}, [4]string{"to AB under new", "to C under new", "remove", ""}},
		"restored before its owner":  {restored(time.Minute, owner(nil, nil)), [4]string{"warn", "warn", "remove", ""}},
		"restored before its pods":   {restored(time.Minute, gone("ac")), [4]string{"warn", "warn", "remove", ""}},
		"restored without its owner": {restored(restoreTime+time.Second, owner(nil, nil)), [4]string{"remove now", "remove now", "remove", ""}},
		"drifted, and a namesake has come": {func(s *snapshot, rec *record.Record) {
			s.drifted[rec.ID] = true
			s.runPod("a", "A", podIPs["a"])
		}, [4]string{"to b now or to b", "to c now or to b", "remove", ""}},
		"only its next revision has a living owner": {func(s *snapshot, rec *record.Record) {
			if s.owners[anchor] = (lookUp[metav1.OwnerReference]{}); rec.Staged != nil {
				rec.Staged.Owner = &metav1.OwnerReference{UID: "new"}
			}
		}, [4]string{"remove now", "to c under new", "remove", ""}},
		"its owner cannot be read": {owner(nil, errors.New("forbidden")), [4]string{"incomplete", "incomplete", "remove", ""}},
		"the proxy needs it otherwise": {func(s *snapshot, _ *record.Record) {
			s.prepared["ab"] = lookUp[record.Revision]{found: revisionTo("ab")}
		},
			[4]string{"to ab", "to c", "remove", ""}},
		"the proxy is silent": {func(s *snapshot, _ *record.Record) {
			s.prepared["ab"] = lookUp[record.Revision]{revisionTo("a"), errors.New("silent")}
		},
			[4]string{"incomplete", "to c, incomplete", "remove", ""}},
		"a pod is gone, and new settings cannot be vetted": {func(s *snapshot, rec *record.Record) {
			gone("a")(s, rec)
			_, unvetted := probe.Vet(*revisionTo("ab"), func(*record.Revision) error { return errors.New("silent") })
			s.prepared["ab"], s.prepared["c"] = lookUp[record.Revision]{err: unvetted}, lookUp[record.Revision]{err: unvetted}
			for _, rev := range rec.Revisions() {
				rev.Vetted = true
			}
		}, [4]string{"incomplete", "incomplete", "remove", ""}},
		"the proxy refuses it": {func(s *snapshot, rec *record.Record) {
			s.prepared["ab"], s.drifted[rec.ID] = lookUp[record.Revision]{err: route.Invalid.Errorf("no")}, true
		},
			[4]string{"warn", "to c, warn", "remove", ""}},
		"its claim is held":      {claimedBy("t"), [4]string{"to ab", "to c", "remove", ""}},
		"its claim is missing":   {claimedBy(""), [4]string{"to ab, claim", "to c, claim", "remove", ""}},
		"its claim is another's": {claimedBy("rival"), [4]string{"claim or remove", "claim or remove", "remove", ""}},
		"the claims cannot be read": {func(s *snapshot, rec *record.Record) {
			s.settings.Claims, s.claims, s.drifted[rec.ID] = true, nil, true
		},
			[4]string{"", "", "remove", ""}},
		"its class is gone": {func(s *snapshot, _ *record.Record) { s.settings.Classes, s.at = nil, now.Add(time.Hour) },
			[4]string{"warn", "warn", "erase", "erase"}},
		"its tenant is gone":     {func(s *snapshot, _ *record.Record) { s.tenants = nil }, [4]string{"warn", "warn", "warn", "warn"}},
		"another tenant's sweep": {func(s *snapshot, _ *record.Record) { s.tenants, s.everyone, s.pods = nil, false, nil }, [4]string{}},
	} {
		for i, phase := range []record.Phase{record.Active, record.Staging, record.Deleting, record.Tombstone} {
			s, rec := snapshotWith(phase)
			tc.edit(s, rec)
			if got := summary(planNamespace(s)); got != tc.want[i] {
				t.Errorf("%s, %s: got %q, want %q", name, phase, got, tc.want[i])
			}
		}
	}
}

func TestStraysOfAnUnreadableRecordAreSpared(t *testing.T) {
	s, _ := snapshotWith(record.Active)
	stray := []record.Child{{ChildRef: record.ChildRef{Kind: "Service", Name: "stray"}, Object: &corev1.Service{}}}
	s.children, s.unreadable = record.Inventory{"nobody's": stray, "newer": stray}, []record.Unreadable{{ID: "newer", Tenant: "t", Err: errors.New("format 2")}}
	if p := planNamespace(s); fmt.Sprint(p.strays, len(p.warnings)) != "map[nobody's:[{Service stray}]] 1" {
		t.Errorf("got %v and %v", p.strays, p.warnings)
	}
}

func TestSecondCopies(t *testing.T) {
	active := revisionTo("a")
	records := []*record.Record{
		{Namespace: "one", ID: "x", Tenant: "t", Active: active},
		{Namespace: "marker", ID: "x", Tenant: "t", Deleted: &record.Deletion{}},
		{Namespace: "others", ID: "x", Tenant: "other", Active: active},
		{Namespace: "two", ID: "x", Tenant: "t", Active: active},
	}
	if got := secondCopies(records); len(got) != 1 || got[0].Namespace != "two" {
		t.Errorf("got %v", got)
	}
}

func TestWhatTheSettingsNoLongerAllow(t *testing.T) {
	tenant := &settings.Tenant{
		Classes: []string{"c"}, Hosts: []string{"x.example"},
		TargetCIDRs: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, TargetDomains: []string{"db.example"},
	}
	for want, edit := range map[string]func(*record.Revision){
		"<nil>": func(rev *record.Revision) {
			rev.Backends = append(rev.Backends, record.Backend{IP: "192.0.2.1"}, record.Backend{External: "db.example"})
		},
		"TARGET_CIDRS":   func(rev *record.Revision) { rev.Backends[0] = record.Backend{IP: podIPs["a"]} },
		"TARGET_DOMAINS": func(rev *record.Revision) { rev.ErrorPage = &record.Backend{External: "other.example"} },
		"its host":       func(rev *record.Revision) { rev.Route.Host = "y.example" },
		"its class":      func(rev *record.Revision) { rev.Route.Class = "d" },
	} {
		rev := revisionTo("a")
		edit(rev)
		if got := fmt.Sprint(checkStillAllowed(tenant, rev)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnePlacesWarningsCannotCrowdOutAnothers(t *testing.T) {
	var tally tally
	for i := range 500 {
		tally.noteFailure("namespace a", fmt.Sprint("route-", i), fmt.Errorf("cause %d", i%50))
	}
	tally.noteFailure("namespace b", "y", route.Conflict.Errorf("lasting"))
	tally.noteFailure("namespace b", "x", route.Conflict.Errorf("lasting"))
	tally.noteFailure("namespace b", "z", kube.ErrConflict)
	report := tally.report()
	if got := fmt.Sprint(report.Complete, report.Warnings[mostCauses:]); got != "false [namespace a: and 30 more namespace b: x, y: lasting]" {
		t.Errorf("got %s", got)
	}
}

func TestChangeWaitsBehindARouteThatStillWorks(t *testing.T) {
	for gone, mayBePending := range map[string]bool{"": false, "a": false, "ab": true} {
		s, _ := snapshotWith(record.Staging)
		for _, name := range gone {
			delete(s.pods, string(name))
		}
		if got := planNamespace(s).fixes[0].AllowPending; got != mayBePending {
			t.Errorf("without the pods %q, the change may be pending: %t", gone, got)
		}
	}
}

func TestAnAbandonedCanaryIsErased(t *testing.T) {
	for age, want := range map[time.Duration]int{time.Second: 0, time.Minute: 1} {
		s, rec := snapshotWith(record.Active)
		s.settings.Timeout, rec.Stamp = 25*time.Second, now.Add(-age)
		rec.Active.Route.Path, rec.Active.Route.Target = probe.CanaryPath+"-login", probe.CanaryTarget
		if got := len(planNamespace(s).expired); got != want {
			t.Errorf("after %s: %d are erased", age, got)
		}
	}
}
