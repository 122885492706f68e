package proxy

import (
	"cmp"
	"context"
	"net"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/internal/lanes"
)

// LoadBalancerOf returns the address of a Service's load balancer, or nothing. The Service may be nil.
func LoadBalancerOf(service *corev1.Service) string {
	if service == nil || len(service.Status.LoadBalancer.Ingress) == 0 {
		return ""
	}
	ingress := service.Status.LoadBalancer.Ingress[0]
	return cmp.Or(ingress.IP, ingress.Hostname)
}

// HostPort returns the host of a URL. Either part may be empty.
func HostPort(host, port string) string { return strings.TrimSuffix(net.JoinHostPort(host, port), ":") }

// Remember spares most of a class's requests a reading. A reading that fails is
// repeated after a second. Its error shows only while there has been no success.
func Remember[T any](fresh time.Duration, read func(context.Context) (T, error)) func(context.Context) (T, error) {
	var mu sync.Mutex // guards the rest
	var value T
	var failure error
	var stale time.Time
	return func(ctx context.Context) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().Before(stale) {
			return value, failure
		}
		// What is remembered for all must not depend on one caller's queue, or on its hanging up.
		ctx, cancel := context.WithTimeout(lanes.Outside(context.WithoutCancel(ctx)), 3*time.Second)
		defer cancel()
		next, err := read(ctx)
		if err == nil {
			value, failure, stale = next, nil, time.Now().Add(fresh)
			return value, nil
		}
		if failure != nil || stale.IsZero() {
			failure = err
		}
		stale = time.Now().Add(time.Second)
		return value, failure
	}
}
