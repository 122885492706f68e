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
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// lookUpClusterIPs leaves out a Service that cannot be read, and gives none for one that is gone.
func (p *pass) lookUpClusterIPs(ctx context.Context, routes []*kube.Record) map[string]string {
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
		service, err := p.Kube.Service(ctx, namespace, name)
		if p.tally.noteFailure(placeName(namespace), "Service "+name, err); err == nil {
			ips[full] = cmp.Or(service, &corev1.Service{}).Spec.ClusterIP
		}
	}
	return ips
}

// refit asks each class's proxy once whether the revisions still suit it.
func (p *pass) refit(ctx context.Context, routes []*kube.Record) map[string]lookUp[kube.Revision] {
	byClass, tenants := map[string][]*kube.Revision{}, map[route.Identity]*settings.Tenant{}
	for _, rec := range routes {
		byClass[rec.Active.Route.Class] = append(byClass[rec.Active.Route.Class], rec.Revisions()...)
		tenants[rec.Active.Route.Identity()] = p.Settings.Tenants[rec.Tenant]
	}
	refitted := map[string]lookUp[kube.Revision]{}
	for class, revisions := range byClass {
		copies := make([]*kube.Revision, len(revisions))
		for i, rev := range revisions {
			clone := *rev
			copies[i] = &clone
		}
		for i, err := range p.Classes.Get(class).Fitter(ctx)(copies...) {
			if rev := revisions[i]; err == nil && !rev.Vetted {
				err = p.vetHost(ctx, tenants[rev.Route.Identity()], copies[i])
			}
			if err != nil || !reflect.DeepEqual(copies[i], revisions[i]) {
				refitted[revisions[i].ID] = lookUp[kube.Revision]{copies[i], err}
			}
		}
	}
	return refitted
}

// vetHost withdraws a revision whose host is another tenant's, which only an earlier version can have written.
func (p *pass) vetHost(ctx context.Context, t *settings.Tenant, rev *kube.Revision) error {
	err := p.Routing.CheckPublicHost(ctx, t, rev.Route)
	if !route.Is(err, route.Conflict) {
		return err
	}
	return proxy.Place(rev, proxy.Placement{Harm: err})
}

// lookUpOwners finds owners by name, for the records that may be written. Written
// with the uid of an owner that is gone, a record would be collected unannounced.
func (p *pass) lookUpOwners(ctx context.Context, s *snapshot, routes []*kube.Record) map[metav1.OwnerReference]lookUp[metav1.OwnerReference] {
	owners := map[metav1.OwnerReference]lookUp[metav1.OwnerReference]{}
	var ask []metav1.OwnerReference
	for _, rec := range routes {
		for _, rev := range rec.Revisions() {
			if rev.Owner == nil || (!s.drifted[rec.ID] && rec.Phase() != kube.Staging) {
				continue
			}
			owner := *rev.Owner
			if _, known := owners[owner]; known {
				continue
			}
			owners[owner] = lookUp[metav1.OwnerReference]{}
			if isPod := owner.APIVersion == kube.Pods.APIVersion && owner.Kind == kube.Pods.Kind; isPod && s.pods[owner.Name] != nil {
				owners[owner] = lookUp[metav1.OwnerReference]{found: s.pods[owner.Name].Ref().Owner()}
			} else if !isPod || s.children == nil { // a snapshot of one pod lacks the others
				ask = append(ask, owner)
			}
		}
	}
	var mu sync.Mutex
	bounded.Each(ctx, shuffled(ask), func(ctx context.Context, owner metav1.OwnerReference) {
		found, err := p.Kube.Owner(ctx, s.namespace, route.Owner{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name})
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
