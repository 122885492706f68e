package kube

import (
	"slices"

	"github.com/liveroute/liveroute/events/route"
)

// Output is the API whose objects hold a class's records.
type Output string

// The outputs.
const (
	TraefikCRDs Output = ""
	GatewayAPI  Output = "gateway"
)

// Kind returns the kind of object that holds the records of a protocol.
func (o Output) Kind(protocol route.Protocol) Resource {
	kinds := o.kinds()
	if protocol == route.HTTP {
		return kinds[0]
	}
	return kinds[1]
}

func (o Output) kinds() []Resource {
	if o == GatewayAPI {
		return []Resource{HTTPRoutes, TLSRoutes}
	}
	return []Resource{IngressRoutes, IngressRouteTCPs}
}

// childKinds returns the kinds that its records can own.
func (o Output) childKinds() []Resource {
	if o == GatewayAPI {
		return []Resource{Services, Endpoints, EndpointSlices, TLSRoutes}
	}
	return []Resource{Services, Endpoints, EndpointSlices, Middlewares, ServersTransports, TraefikServices}
}

func outputOf(kind Resource) Output {
	if kind.APIVersion == HTTPRoutes.APIVersion {
		return GatewayAPI
	}
	return TraefikCRDs
}

// RecordKinds returns the kinds that hold records, of every output.
func RecordKinds() []Resource { return slices.Concat(TraefikCRDs.kinds(), GatewayAPI.kinds()) }

// Outputs says where records are to be found.
type Outputs interface {
	// OutputsIn returns those in use in a namespace or, without one, wherever a pattern reaches.
	OutputsIn(namespace string) []Output
	// OutputOf returns a class's output, if the class is known.
	OutputOf(class string) (Output, bool)
}

// Use has the client read the given outputs, in place of Traefik's CRDs alone. Call it before any other method.
func (c *Client) Use(outputs Outputs) { c.outputs = outputs }

func (c *Client) outputsIn(namespace string) []Output {
	if c.outputs == nil {
		return []Output{TraefikCRDs}
	}
	return c.outputs.OutputsIn(namespace)
}

// leftBehind reports whether a record's class has since been given another output. Such a record counts
// as absent, so that the route can be added anew while the old object still serves.
func (c *Client) leftBehind(r *Record) bool {
	if c.outputs == nil || !r.Exists() {
		return false
	}
	output, known := c.outputs.OutputOf(r.Class())
	return known && output != outputOf(r.stored.kind)
}
