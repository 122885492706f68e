package kube

import (
	"github.com/traefik/traefik/v3/pkg/config/dynamic"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
)

// hasSplit reports whether a TraefikService chooses among the revision's destinations. Only that can remember a client's choice.
func (r *Revision) hasSplit() bool { return r.Route.Sticky && len(r.Backends) > 1 }

func (r *Record) splitName(rev *Revision) string { return r.Name() + "-" + rev.ID + "-split" }

// split names its cookie for the route, so that a client keeps its destination when the weights change.
func (r *Record) split(rev *Revision) traefikv1.TraefikServiceSpec {
	weighted := &traefikv1.WeightedRoundRobin{Sticky: stickyBy(r.Name())}
	for _, b := range rev.Backends {
		weighted.Services = append(weighted.Services, r.member(rev, b))
	}
	return traefikv1.TraefikServiceSpec{Weighted: weighted}
}

func stickyBy(cookie string) *dynamic.Sticky {
	return &dynamic.Sticky{Cookie: &dynamic.Cookie{Name: cookie, HTTPOnly: true}}
}
