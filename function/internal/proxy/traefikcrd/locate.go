package traefikcrd

import (
	"context"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// newLocator finds a class's routes at its public URL, or else at the load balancer of Traefik's Service.
func newLocator(client *kube.Client, c *settings.Class) proxy.Locator {
	service := proxy.Remember(30*time.Second, func(ctx context.Context) (*corev1.Service, error) {
		return client.Service(ctx, c.ServiceNamespace, c.ServiceName)
	})
	return func(ctx context.Context, r route.Route) (url.URL, bool) {
		if c.PublicURL != nil {
			return *c.PublicURL, true
		}
		base := url.URL{Scheme: "http"}
		if c.ServesHTTPS() {
			base.Scheme = "https"
		}
		if r.Host != "" || c.ServiceName == "" {
			return base, true
		}
		found, err := service(ctx)
		base.Host = proxy.HostPort(proxy.LoadBalancerOf(found), "")
		return base, err == nil
	}
}
