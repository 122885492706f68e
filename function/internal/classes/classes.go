// Package classes joins each configured class to its proxy, and knows where
// the outside world reaches it.
package classes

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Class is one deployment of a proxy.
type Class struct {
	*settings.Class
	proxy.Proxy
}

// Set is all the classes.
type Set struct {
	byName   map[string]*Class
	fallback proxy.Renderer
}

// NewSet returns the configured classes, each with the proxy that choose gives it.
func NewSet(s *settings.Settings, choose func(*settings.Class) proxy.Proxy) *Set {
	bare := func(gateway *settings.Gateway) proxy.Renderer {
		return choose(&settings.Class{Gateway: gateway}).Renderer
	}
	set := &Set{byName: map[string]*Class{}, fallback: classless{bare(nil), bare(&settings.Gateway{})}}
	for name, c := range s.Classes {
		set.byName[name] = &Class{c, choose(c)}
	}
	return set
}

// classless keeps the record of a class that is gone in the kind of object that it has.
type classless struct {
	proxy.Renderer
	forGateway proxy.Renderer
}

func (c classless) Object(rec *kube.Record) (metav1.Object, error) {
	if rec.Output() == kube.GatewayAPI {
		return c.forGateway.Object(rec)
	}
	return c.Renderer.Object(rec)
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
