package probe

import (
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
)

// Domain is that of the names that no client asks for.
const Domain = "liveroute.invalid"

// ServerName returns the name that asks a passthrough rule with a token.
func ServerName(token string) string { return token + "." + Domain }

// Prefix begins the paths that no client asks for.
const Prefix = "/.liveroute/"

// The doctor's canary is a route to an address that is set aside for documentation. Its
// path is fixed, so that the next canary replaces one that a crash left.
const (
	CanaryPath   = "/.liveroute-canary"
	CanaryTarget = "192.0.2.1"
)

// IsCanary reports whether a route in normal form is one of the doctor's. A caller may use such a path too.
func IsCanary(r route.Route) bool {
	return strings.HasPrefix(r.Path, CanaryPath) && slices.ContainsFunc(r.Backends(), func(d route.Destination) bool {
		target, err := route.ParseTarget("target", d.Target, r.Protocol)
		return err == nil && target.IP.String() == CanaryTarget
	})
}

// Nowhere is a multicast address set aside for documentation. Kubernetes takes it as an
// endpoint, and a TCP connection to it fails at once, without a packet being sent.
const Nowhere = "233.252.0.1"
