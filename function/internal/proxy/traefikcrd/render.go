// Package traefikcrd is the proxy Traefik with its CRD provider: it renders
// IngressRoutes, knows Traefik's quirks, and confirms through Traefik's API, by traffic, or both.
package traefikcrd

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/kube"
)

// Renderer is the proxy.Renderer for one class.
type Renderer struct{ Edge kube.Edge }

// Object returns the record's IngressRoute or IngressRouteTCP.
func (r Renderer) Object(rec *kube.Record) (metav1.Object, error) {
	object, err := rec.Object(r.Edge)
	if err == nil {
		proxy.Signpost(object, rec)
	}
	return object, err
}

// Children returns a revision's Services, endpoints, Middlewares and ServersTransports.
func (r Renderer) Children(rec *kube.Record, rev *kube.Revision) []kube.Child {
	return rec.Children(rev, r.Edge)
}

// UpToDate reports whether the stored object is what the record and the class call for.
func (r Renderer) UpToDate(rec *kube.Record) bool { return rec.Current(r.Edge) }

// Rival keeps HTTPS and passthrough apart on an entry point, where Traefik
// gives all of a host's TLS connections to the HTTPS router.
func (r Renderer) Rival(rt route.Route) route.Protocol {
	shared := slices.ContainsFunc(r.Edge.EntryPoints, func(name string) bool { return slices.Contains(r.Edge.PassthroughEntryPoints, name) })
	switch {
	case rt.Host == "" || r.Edge.TLS == nil || !shared:
		return ""
	case rt.Protocol == route.HTTP:
		return route.Passthrough
	default:
		return route.HTTP
	}
}

// Adapt works around Traefik's names for weighted Services, and its error pages.
func (Renderer) Adapt(want *kube.Revision, around proxy.Surroundings) error {
	if err := checkMemberNames(want, around); err != nil {
		return err
	}
	return adaptErrorPage(want.ErrorPage, around.ErrorPageService)
}

// adaptErrorPage has Traefik dial the Service's own address, since it disables
// a router whose error page has no endpoints.
func adaptErrorPage(page *kube.Backend, service *corev1.Service) error {
	switch {
	case page == nil || page.Service == "":
	case service == nil || service.Spec.ClusterIP == corev1.ClusterIPNone:
		return route.Invalid.Errorf("errorPage.target: Service %s has no cluster IP, so the route would fail whenever it has no endpoints", page.Service)
	default:
		page.ClusterIP = service.Spec.Type != corev1.ServiceTypeExternalName
	}
	return nil
}
