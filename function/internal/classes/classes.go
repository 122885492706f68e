// Package classes joins each configured class to its proxy, and knows where
// the outside world reaches it.
package classes

import (
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Class is one deployment of a proxy.
type Class struct {
	*settings.Class
	proxy.Renderer
	proxy.Confirmer
	// Meter is nil unless the class keeps its routes' activity.
	Meter proxy.Meter

	kube         *kube.Client
	loadBalancer loadBalancer
}

// Set is all the classes.
type Set struct {
	byName   map[string]*Class
	fallback proxy.Renderer
}

// NewSet returns the configured classes, each with the proxy that choose gives it.
func NewSet(client *kube.Client, s *settings.Settings, choose func(*settings.Class) (proxy.Renderer, proxy.Confirmer, proxy.Meter)) *Set {
	set := &Set{byName: map[string]*Class{}}
	set.fallback, _, _ = choose(&settings.Class{})
	for name, c := range s.Classes {
		renderer, confirmer, meter := choose(c)
		set.byName[name] = &Class{Class: c, Renderer: renderer, Confirmer: confirmer, Meter: meter, kube: client}
	}
	return set
}

// Get returns a class, or nil if it is not configured. Routes can outlast their class.
func (s *Set) Get(name string) *Class { return s.byName[name] }

// Renderer returns a class's renderer. Without the class, it is one that is good enough to delete with.
func (s *Set) Renderer(name string) proxy.Renderer {
	if c := s.byName[name]; c != nil {
		return c.Renderer
	}
	return s.fallback
}

// Intact reports whether a record and the children of its active revision are as the class renders them.
func (c *Class) Intact(rec *kube.Record, children kube.Inventory) bool {
	return c.UpToDate(rec) && children.Holds(rec.ID, c.Children(rec, rec.Active))
}
