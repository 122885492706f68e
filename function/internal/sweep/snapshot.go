package sweep

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// snapshot is a namespace as a sweep read it.
type snapshot struct {
	namespace string
	at        time.Time
	settings  *settings.Settings
	// tenants are those to sweep here, and everyone tells whether the sweep is for all.
	tenants  map[string]*settings.Tenant
	everyone bool

	claims     map[record.ClaimKey]*record.Claim // nil if they could not be read
	children   record.Inventory
	records    []*record.Record
	unreadable []record.Unreadable
	pods       map[string]*kube.PodState // by name
	services   []*corev1.Service         // those that liveroute did not write
	// clusterIPs holds, by namespace/name, those of the Services in other namespaces that error pages lead to.
	clusterIPs map[string]string

	// drifted holds the ids of routes whose objects are not as their class renders them.
	drifted map[string]bool
	// restored holds the creation time of each drifted route that came from a backup, and so names old uids.
	restored map[string]time.Time
	// prepared holds, by revision id, the revisions that no longer suit the proxy.
	prepared map[string]lookUp[record.Revision]
	// owners holds what now bears the name of the owner of each route that is drifted or staging.
	owners map[metav1.OwnerReference]lookUp[metav1.OwnerReference]
}

// intact returns the routes that were compared with their class, and had not drifted.
func (s *snapshot) intact() []*record.Record {
	return slices.DeleteFunc(slices.Clone(s.records), func(rec *record.Record) bool {
		drifted, compared := s.drifted[rec.ID]
		return drifted || !compared || rec.Terminating()
	})
}

// lookUp is the answer to a question that may fail by itself.
type lookUp[T any] struct {
	found *T
	err   error
}

func (p *pass) emptySnapshot(namespace string) *snapshot {
	s := &snapshot{
		namespace: namespace, at: time.Now(), settings: p.Settings, claims: p.claimed,
		tenants: map[string]*settings.Tenant{}, everyone: len(p.tenants()) == len(p.Settings.Tenants),
		pods: map[string]*kube.PodState{}, drifted: map[string]bool{}, restored: map[string]time.Time{},
	}
	for _, t := range p.tenants() {
		if t.Reaches(namespace) {
			s.tenants[t.Name] = t
		}
	}
	return s
}

// snapshots reads the namespaces of a scope, with no more calls for many than for one.
func (p *pass) snapshots(ctx context.Context, scope string) ([]*snapshot, error) {
	all, err := p.read(ctx, scope)
	if err != nil {
		return nil, err
	}
	routes := map[*snapshot][]*record.Record{}
	for _, s := range all {
		for _, rec := range s.records {
			if s.tenants[rec.Tenant] != nil && rec.Phase().Routed() && p.Settings.Classes[rec.Active.Route.Class] != nil {
				routes[s] = append(routes[s], rec)
				s.drifted[rec.ID] = !s.children.Intact(rec)
				if s.drifted[rec.ID] && s.children.Restored(rec) {
					s.restored[rec.ID] = rec.Created()
				}
			}
		}
	}
	// None of these may keep a dead pod's route from being removed.
	ctx, cancel := fair.Within(ctx, fair.Share(0.25))
	defer cancel()
	everyRoute := slices.Concat(slices.Collect(maps.Values(routes))...)
	var prepared map[string]lookUp[record.Revision]
	var wg sync.WaitGroup
	wg.Go(func() { prepared = p.prepareAgain(ctx, everyRoute) })
	clusterIPs := p.lookUpClusterIPs(ctx, everyRoute)
	fair.All(ctx, all, func(ctx context.Context, s *snapshot) { s.owners = p.lookUpOwners(ctx, s, routes[s]) })
	wg.Wait()
	for _, s := range all {
		s.prepared, s.clusterIPs = prepared, clusterIPs
	}
	return all, nil
}

// read lists in an order that matters. A child that a later record does not
// name is a stray, and a pod that a later listing lacks is gone.
func (p *pass) read(ctx context.Context, scope string) (all []*snapshot, _ error) {
	began, tenants, byNamespace := time.Now(), p.tenants(), map[string]*snapshot{}
	// What lies in others' namespaces goes to a snapshot that is dropped.
	of := func(namespace string) *snapshot {
		if byNamespace[namespace] == nil {
			s := p.emptySnapshot(namespace)
			s.at, s.children, byNamespace[namespace] = began, record.Inventory{}, s
			if slices.ContainsFunc(tenants, func(t *settings.Tenant) bool { return t.InScope(scope, namespace) }) {
				all = append(all, s)
			}
		}
		return byNamespace[namespace]
	}
	children, err := p.Store.Inventory(ctx, scope)
	if err != nil {
		return nil, err
	}
	for id, ofRoute := range children {
		for _, child := range ofRoute {
			s := of(child.Object.GetNamespace())
			s.children[id] = append(s.children[id], child)
		}
	}
	var table catalog.Table
	unreadable, err := p.Store.EachRecord(ctx, scope, record.Selection{Whole: true}, table.Add)
	if err != nil {
		return nil, err
	}
	for _, rec := range table.Records {
		of(rec.Namespace).records = append(of(rec.Namespace).records, rec)
	}
	for _, u := range unreadable {
		of(u.Namespace).unreadable = append(of(u.Namespace).unreadable, u)
	}
	pods, err := p.Store.Pods(ctx, scope)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		of(pod.Namespace).pods[pod.Name] = pod
	}
	services, err := p.Store.ForeignServices(ctx, scope)
	for _, service := range services {
		of(service.Namespace).services = append(of(service.Namespace).services, service)
	}
	return all, err
}
