package sweep

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// lookUpClusterIPs leaves out a Service that cannot be read, and gives none for one that is gone.
func (p *pass) lookUpClusterIPs(ctx context.Context, routes []*record.Record) map[string]string {
	var names []string
	for _, rec := range routes {
		for _, rev := range rec.Revisions() {
			if rev.ErrorPage != nil && rev.ErrorPage.ClusterIPOf != "" {
				names = append(names, rev.ErrorPage.ClusterIPOf)
			}
		}
	}
	ips := map[string]string{}
	for _, full := range distinct(names) {
		namespace, name, _ := strings.Cut(full, "/")
		service, err := p.Store.Service(ctx, namespace, name)
		if p.tally.noteFailure(scopeName(namespace), "Service "+name, err); err == nil {
			ips[full] = cmp.Or(service, &corev1.Service{}).Spec.ClusterIP
		}
	}
	return ips
}

// prepareAgain asks each class's proxy once whether the revisions still suit it.
func (p *pass) prepareAgain(ctx context.Context, routes []*record.Record) map[string]lookUp[record.Revision] {
	byClass, tenants := map[string][]*record.Revision{}, map[route.Identity]*settings.Tenant{}
	for _, rec := range routes {
		byClass[rec.Active.Route.Class] = append(byClass[rec.Active.Route.Class], rec.Revisions()...)
		tenants[rec.Active.Route.Identity()] = p.Settings.Tenants[rec.Tenant]
	}
	prepared := map[string]lookUp[record.Revision]{}
	for class, revisions := range byClass {
		prepare := p.Settings.Classes[class].Prepare(ctx, len(revisions))
		for _, rev := range revisions {
			now, err := prepare(*rev)
			if err == nil && !rev.Vetted {
				err = p.vetHost(ctx, tenants[rev.Route.Identity()], now)
			}
			if err != nil || !reflect.DeepEqual(now, rev) {
				prepared[rev.ID] = lookUp[record.Revision]{now, err}
			}
		}
	}
	return prepared
}

// vetHost withdraws a revision whose host is another tenant's, which only an earlier version can have written.
func (p *pass) vetHost(ctx context.Context, t *settings.Tenant, rev *record.Revision) error {
	err := p.Routing.CheckPublicHost(ctx, t, rev.Route)
	if !route.Is(err, route.Conflict) {
		return err
	}
	return probe.Place(rev, probe.Placement{Harm: err})
}

// lookUpOwners finds owners by name, for the records that may be written. Written
// with the uid of an owner that is gone, a record would be collected unannounced.
func (p *pass) lookUpOwners(ctx context.Context, s *snapshot, routes []*record.Record) map[metav1.OwnerReference]lookUp[metav1.OwnerReference] {
	owners := map[metav1.OwnerReference]lookUp[metav1.OwnerReference]{}
	var ask []metav1.OwnerReference
	for _, rec := range routes {
		for _, rev := range rec.Revisions() {
			if rev.Owner == nil || (!s.drifted[rec.ID] && rec.Phase() != record.Staging) {
				continue
			}
			owner := *rev.Owner
			if _, known := owners[owner]; known {
				continue
			}
			owners[owner] = lookUp[metav1.OwnerReference]{}
			if isPod := owner.APIVersion == kube.Pods.APIVersion && owner.Kind == kube.Pods.Kind; isPod && s.pods[owner.Name] != nil {
				owners[owner] = lookUp[metav1.OwnerReference]{found: s.pods[owner.Name].Owner()}
			} else if !isPod || s.children == nil { // a snapshot of one pod lacks the others
				ask = append(ask, owner)
			}
		}
	}
	var mu sync.Mutex
	fair.All(ctx, shuffled(ask), func(ctx context.Context, owner metav1.OwnerReference) {
		found, err := p.Store.Owner(ctx, s.namespace, route.Owner{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name})
		if route.Is(err, route.Invalid) { // it is gone
			err = nil
		} else if err != nil {
			err = fmt.Errorf("its owner cannot be read: %w", err)
		}
		mu.Lock()
		defer mu.Unlock()
		owners[owner] = lookUp[metav1.OwnerReference]{found, err}
	})
	return owners
}
