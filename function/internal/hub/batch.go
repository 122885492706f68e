package hub

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/fair"
)

// Entries reads the route.HubRoutes of a batch. Their caller is no Hub, so it hears of each refusal.
func (d Door) Entries(ctx context.Context, call *web.Call, all []json.RawMessage) []routing.Entry {
	entries, pages := make([]routing.Entry, len(all)), d.pageFinder()
	_ = fair.Each(ctx, all, func(ctx context.Context, i int, raw json.RawMessage) error {
		var in route.HubRoute
		if json.Unmarshal(raw, &in) != nil || !strings.HasPrefix(in.Key, "/") {
			entries[i].Err = route.Invalid.Errorf(`it must be like {"key": "/user/ada", "entry": {"target": "http://10.42.0.7:8888"}}`)
			return nil
		}
		req := d.request(call, in.Key)
		r, err := d.routeOf(ctx, req, pages, in.Entry)
		if err == nil {
			_, err = r.Normalize(req.Tenant.Defaults())
		}
		entries[i] = routing.Entry{Request: req, Add: &r, Err: inHubsTerms(err)}
		return nil
	})
	return entries
}
