package replicas

import (
	"cmp"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"knative.dev/pkg/ptr"
)

// Pod is a replica as its Service knows it.
type Pod struct {
	Name string // may be empty
	IP   string
	// Ports holds the numbers on the pod, by the names of the Service's ports.
	Ports map[string]int
}

func (p Pod) String() string {
	if p.Name == "" {
		return p.IP
	}
	return p.Name + " (" + p.IP + ")"
}

// PodsIn returns the ready pods in a Service's EndpointSlices, each once.
func PodsIn(all []discoveryv1.EndpointSlice) (pods []Pod) {
	// A dual-stack pod is in two slices. Always take the same one of its addresses.
	slices.SortFunc(all, func(a, b discoveryv1.EndpointSlice) int { return cmp.Compare(a.AddressType, b.AddressType) })
	for _, slice := range all {
		ports := map[string]int{}
		for _, port := range slice.Ports {
			ports[ptr.StringValue(port.Name)] = int(ptr.Int32Value(port.Port))
		}
		for _, e := range slice.Endpoints {
			if ready := e.Conditions.Ready; (ready != nil && !*ready) || len(e.Addresses) == 0 {
				continue
			}
			pod := Pod{IP: e.Addresses[0], Ports: ports}
			if e.TargetRef != nil {
				pod.Name = e.TargetRef.Name
			}
			if !slices.ContainsFunc(pods, func(p Pod) bool { return p.Name == pod.Name && (p.Name != "" || p.IP == pod.IP) }) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}
