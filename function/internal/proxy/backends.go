package proxy

import (
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// ChangeBackends gives a revision changed copies of its backends, the error page's too. target is as the caller wrote it.
func ChangeBackends(rev *kube.Revision, change func(b *kube.Backend, target string)) {
	destinations := slices.DeleteFunc(slices.Clone(rev.Route.Backends()), func(d route.Destination) bool { return d.Share() == 0 })
	rev.Backends = slices.Clone(rev.Backends)
	for i := range min(len(rev.Backends), len(destinations)) {
		change(&rev.Backends[i], destinations[i].Target)
	}
	if rev.ErrorPage != nil {
		page := *rev.ErrorPage
		change(&page, rev.Route.ErrorPage.Target)
		rev.ErrorPage = &page
	}
}
