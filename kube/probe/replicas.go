package probe

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"knative.dev/pkg/ptr"

	"github.com/liveroute/liveroute/kube"
)

// Replica is one running pod of a proxy.
type Replica struct {
	Name string // may be empty
	IP   string
	// IsPod is set if its endpoint says so.
	IsPod bool
	// Ports holds the numbers on the pod, by the names of the Service's ports.
	Ports map[string]int
	// API is the URL at which it answers questions about itself, if it is to be asked any.
	API string
	// Draining is set if it is being deleted, but still passes its readiness probe.
	Draining bool
}

func (r Replica) String() string {
	where := r.IP
	if api, err := url.Parse(r.API); r.API != "" && err == nil {
		api.User = nil
		where = api.String()
	}
	if r.Name == "" {
		return where
	}
	return r.Name + " (" + where + ")"
}

// ReplicasBehind returns the pods behind a Service that are ready, or still serve while they
// are being deleted, each once. Having none is an error.
func ReplicasBehind(ctx context.Context, client *kube.Client, namespace, service string) ([]Replica, error) {
	all, err := client.SlicesOf(ctx, namespace, service)
	pods := stillListening(ctx, PodsIn(all))
	if err == nil && len(pods) == 0 {
		err = fmt.Errorf("the Service %s/%s has no ready endpoints", namespace, service)
	}
	return pods, err
}

// PodsIn returns the ready and the draining pods in a Service's EndpointSlices, each once.
func PodsIn(all []*discoveryv1.EndpointSlice) (pods []Replica) {
	// A dual-stack pod is in two slices. Always take the same one of its addresses.
	slices.SortFunc(all, func(a, b *discoveryv1.EndpointSlice) int { return cmp.Compare(a.AddressType, b.AddressType) })
	for _, slice := range all {
		ports := map[string]int{}
		for _, port := range slice.Ports {
			ports[ptr.StringValue(port.Name)] = int(ptr.Int32Value(port.Port))
		}
		for _, e := range slice.Endpoints {
			ready := e.Conditions.Ready == nil || *e.Conditions.Ready
			draining := !ready && ptr.BoolValue(e.Conditions.Serving) && ptr.BoolValue(e.Conditions.Terminating)
			if (!ready && !draining) || len(e.Addresses) == 0 {
				continue
			}
			pod := Replica{IP: e.Addresses[0], Ports: ports, Draining: draining}
			if e.TargetRef != nil {
				pod.Name, pod.IsPod = e.TargetRef.Name, e.TargetRef.Kind == kube.Pods.Kind
			}
			if !slices.ContainsFunc(pods, func(p Replica) bool { return p.Name == pod.Name && (p.Name != "" || p.IP == pod.IP) }) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// stillListening leaves out the draining pods that have stopped listening. The others still get
// requests, from clients that are connected and from load balancers that lag.
func stillListening(ctx context.Context, pods []Replica) (serving []Replica) {
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	listens := make([]atomic.Bool, len(pods))
	var dials sync.WaitGroup
	for i, pod := range pods {
		for _, port := range pod.Ports {
			if pod.Draining {
				dials.Go(func() {
					if conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(pod.IP, strconv.Itoa(port))); err == nil {
						listens[i].Store(true)
						_ = conn.Close()
					}
				})
			}
		}
	}
	dials.Wait()
	for i, pod := range pods {
		if !pod.Draining || listens[i].Load() {
			serving = append(serving, pod)
		}
	}
	return serving
}
